"""Every kind of index: damaged, half-built, or wanted by eight processes at once."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import replaymap
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Request
from replaymap.core.queries import (
    FindPanorama,
    MapView,
    Nearby,
    Reverse,
    Search,
    StreetView,
    WebSearch,
)
from replaymap.files import write_array, write_npy
from replaymap.geo.point import Point
from tests.faults.conftest import SEARCH
from tests.support.faults import at_once, full_disk, kills

HERE = Point(0, 0)
QUERIES = (
    Search("birch boks", forgiving=True),
    Nearby(HERE, 99),
    Reverse(HERE),
    WebSearch("birch"),
    MapView(HERE, 17, 32, 32),
    StreetView(FindPanorama(near=HERE), width=8, height=8),
)


def answers(town):
    backend = ReplayBackend(town.snap)
    backend.prepare()
    return [backend.send(Request(f"{SEARCH}elm")), *map(backend.simulator.answer, QUERIES)]


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path))
    return tmp_path / "indexes"


@pytest.fixture
def right(town, indexes):
    found = answers(town)
    assert all(found)
    return found


@pytest.mark.parametrize("damage", ["cut", "overwritten", "gone"])
def test_any_damaged_file_of_any_index_is_built_again(town, indexes, right, damage):
    paths = sorted(indexes.glob("*/*"))
    assert len({path.parent for path in paths}) > 10
    # In each round, one file of every index.
    while by_index := {path.parent: path for path in paths}:
        for path in by_index.values():
            paths.remove(path)
            if not path.exists():  # tantivy names its files afresh in each build.
                [path] = path.parent.glob(f"*{path.suffix}")
            content = path.read_bytes()
            path.unlink()  # Earlier rounds may have it mapped still.
            if damage != "gone":
                path.write_bytes(content[:-1] if damage == "cut" else b"\xff" * len(content))
        assert answers(town) == right, by_index


def test_no_index_is_left_half_built_by_kill_9(town, indexes, right):
    deaths = 0
    for _ in kills(lambda: answers(town), lambda: shutil.rmtree(indexes), stride=17):
        assert answers(town) == right
        deaths += 1
    assert deaths > 5


@pytest.mark.parametrize("room_bytes", [0, 30, 100, 200, 400, 800])
def test_no_index_is_left_half_built_by_a_full_disk(town, indexes, right, room_bytes):
    shutil.rmtree(indexes)
    with full_disk(room_bytes), pytest.raises(OSError, match="too large"):
        answers(town)
    assert answers(town) == right


@pytest.mark.parametrize("write", [write_array, write_npy])
def test_an_array_that_is_a_byte_short_of_room_is_an_error(tmp_path, write):
    array, path = np.arange(12.0).reshape(3, 4).T, tmp_path / "array"
    write(path, array)
    assert path.read_bytes().endswith(array.tobytes("F" if write is write_npy else "C"))
    with full_disk(path.stat().st_size - 1), pytest.raises(OSError, match="too large"):
        write(path, array)


def test_no_index_is_written_by_numpy_which_hides_a_full_disk():
    sources = Path(replaymap.__file__).parent.rglob("*.py")
    users = [path.name for path in sources if re.search(r"\.tofile\(|np\.save", path.read_text())]
    assert users == ["files.py"]


def test_eight_processes_answer_from_a_cold_snapshot_at_once(town, indexes, right):
    def check():
        assert answers(town) == right

    shutil.rmtree(indexes)
    assert at_once(*[check] * 8) == [0] * 8
