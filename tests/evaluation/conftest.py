import shutil

import pytest

from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.task_files import save_tasks
from replaymap.core.records import Place
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.geo.point import Point
from replaymap.snapshot.commit import commit

SHOPS = {
    "Aurora Books": Point(60.170, 24.940),
    "Birch Bakery": Point(60.180, 24.950),
    "Cedar Cycles": Point(48.850, 2.350),
}


@pytest.fixture(scope="session")
def shops(tmp_path_factory):
    """A snapshot of three shops."""
    folder = tmp_path_factory.mktemp("shops") / "snapshot"
    places = [
        Place("osm", f"N{number}", name, point.lat, point.lon, "shop=yes", rank=30)
        for number, (name, point) in enumerate(SHOPS.items(), 1)
    ]
    commit(folder, places)
    return folder


@pytest.fixture(scope="session")
def plan():
    """The baseline finds the first three tasks. The snapshot has nothing for the fourth."""
    labels = SHOPS | {"Dahlia Diner": Point(35.68, 139.69)}
    tasks = [
        Task(id=name[0].lower(), clue=name, point=point, extra={"north": str(point.lat > 60)})
        for name, point in labels.items()
    ]
    return Plan(tasks, load_system("minimal"))


@pytest.fixture
def task_file(plan, tmp_path):
    save_tasks(plan.tasks, tmp_path / "tasks.jsonl")
    return tmp_path / "tasks.jsonl"


@pytest.fixture(scope="session")
def pristine_run(shops, plan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine") / "run"
    evaluate(shops, plan, "baseline", folder)
    return folder


@pytest.fixture
def run(pristine_run, tmp_path):
    """A finished run that a test may damage."""
    return shutil.copytree(pristine_run, tmp_path / "run")
