import pytest

import replaymap
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit
from tests.simulate.places.world import PAGES, PLACES


@pytest.fixture(scope="session")
def snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("places") / "snapshot"
    commit(path, [*PLACES, *PAGES])
    return replaymap.open(path)


@pytest.fixture(scope="session")
def answer(snapshot):
    return Simulator(snapshot).answer


@pytest.fixture(scope="session")
def ids(answer):
    return lambda query: [place.id for place in answer(query).places]
