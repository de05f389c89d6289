import pytest

from replaymap.ingest.build.source import SOURCES
from tests.ingest.build import mirrors
from tests.support.mirror import Files


@pytest.fixture(scope="session")
def sources(data):
    return mirrors.world(data)


@pytest.fixture
def files(sources):
    return Files(sources)


@pytest.fixture
def mirror(upstream, files):
    """A server of `files`, with the `flags` that name it for every source."""
    server = upstream(files)
    server.upstreams = dict.fromkeys(SOURCES, server.url)
    server.flags = [f"--upstream={name}={server.url}" for name in SOURCES]
    return server
