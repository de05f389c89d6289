import PIL.Image
import pytest

from replaymap.agent.rollout import Rollout
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.backends.replay import ReplayBackend
from replaymap.datasets.synthetic import make_tasks
from replaymap.geo.point import Point


@pytest.fixture(scope="session")
def backend():
    return ReplayBackend("demo")


@pytest.fixture(scope="session")
def spawn(backend, tmp_path_factory):
    return make_tasks(backend.snapshot, "spawns", "test", 1, tmp_path_factory.mktemp("spawn"))[0]


@pytest.fixture(scope="session")
def photo_task(tmp_path_factory):
    """In Helsinki. The photo is 4000 by 2000, and blue but for a red top-left quarter."""
    path = tmp_path_factory.mktemp("photo") / "secret-name.jpg"
    photo = PIL.Image.new("RGB", (4000, 2000), "blue")
    photo.paste("red", (0, 0, 2000, 1000))
    photo.save(path)
    point = Point(60.1682, 24.9421)
    return Task(id="secret-id", image=str(path), point=point, city="Helsinki", country="Finland")


@pytest.fixture
def start(backend, photo_task):
    def start(system, task=photo_task, **options):
        return Rollout(load_system(system, options), task, backend)

    return start
