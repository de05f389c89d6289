import os

import pytest

import replaymap
from replaymap.datasets.synthetic import make_tasks
from tests.integrations.ray_cluster import LOOPBACK_ONLY

# Ray reads these as it is imported, whichever test does that first.
os.environ.update(LOOPBACK_ONLY)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A task with a photo, in Helsinki."""
    folder = tmp_path_factory.mktemp("shop")
    return make_tasks(replaymap.open("demo"), "shops", "test", 1, folder)[0]
