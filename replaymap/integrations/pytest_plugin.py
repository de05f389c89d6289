"""The `replaymap` marker and the `replay_backend` fixture.

pytest loads this in every run wherever replaymap is installed, so it imports nothing until asked.
"""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from replaymap.backends.base import Backend


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("replaymap_snapshot", "the snapshot of tests whose marker names none")
    parser.getgroup("replaymap").addoption(
        "--replaymap-record",
        action="store_true",
        help="ask live for what a test's snapshot has not recorded, and keep it",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "replaymap(snapshot=None, strict=False, misses=None, pass_hosts=(), upstreams=None, "
        "rate=None): answer this test's HTTP requests from a snapshot",
    )


@pytest.fixture(autouse=True)
def _replaymap_marker(request: pytest.FixtureRequest) -> None:
    if request.node.get_closest_marker("replaymap"):
        request.getfixturevalue("replay_backend")


@pytest.fixture
def replay_backend(request: pytest.FixtureRequest) -> Iterator["Backend"]:
    """Answers the test's HTTP requests from a snapshot, and gives the backend that does it."""
    from replaymap import ReplaymapError, replay

    marker = request.node.get_closest_marker("replaymap") or pytest.mark.replaymap.mark
    with contextlib.ExitStack() as stack:
        try:
            options = _options(request.config, *marker.args, **marker.kwargs)
            backend = stack.enter_context(replay(**options))
        except ReplaymapError as error:
            raise pytest.fail.Exception(f"replaymap: {error}", pytrace=False) from None
        yield backend


def _options(config: pytest.Config, snapshot: Any = None, **options: Any) -> dict[str, Any]:
    """The arguments of `replay`. Only the command line can turn recording on."""
    if not (snapshot := snapshot or config.getini("replaymap_snapshot")):
        pytest.fail("replaymap: name a snapshot in the marker or in replaymap_snapshot", False)
    if "record" in options:
        pytest.fail("replaymap: a marker can't go live: run pytest --replaymap-record", False)
    is_embedded = isinstance(snapshot, str) and snapshot.partition("@")[0] == "demo"
    record = config.getoption("replaymap_record") and not is_embedded
    unused = ("strict", "misses") if record else ("upstreams", "rate")
    return {name: value for name, value in options.items() if name not in unused} | {
        "snapshot": snapshot if is_embedded else config.rootpath / snapshot,
        "record": record,
    }
