import pytest

import replaymap
from replaymap.agent.synthetic import make_tasks


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A task with a photo, in Helsinki."""
    folder = tmp_path_factory.mktemp("shop")
    return make_tasks(replaymap.open("demo"), "shops", "test", 1, folder)[0]
