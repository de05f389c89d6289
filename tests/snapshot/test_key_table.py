from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import replaymap
from replaymap.core.imagery import VectorTile
from replaymap.core.records import Place, Removal
from replaymap.snapshot import edit, hash_map, key_table, row_codec
from replaymap.snapshot.commit import commit


@pytest.mark.parametrize("count", [3, 500])
def test_a_table_that_is_compressed_and_sorted_in_ranges_has_the_same_rows(
    tmp_path, monkeypatch, count
):
    places = [Place("t", str(n), f"Bakery {n}", n / 10, 2, "shop=bakery") for n in range(count)]
    tiles = [VectorTile("t", f"9/{n}/0", content=bytes([n % 256]) * 50) for n in range(count)]
    changes = [*places, *tiles, Place("t", "1", "Renamed"), Removal(Place, "t:2")]
    monkeypatch.setattr(edit, "FILE_ROWS", count // 3)
    commit(tmp_path / "s", changes)

    def read(cache):
        monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / cache))
        snapshot = replaymap.open(tmp_path / "s")
        listed = list(snapshot.places), list(snapshot.tiles)
        with ThreadPoolExecutor(4) as threads:
            found = list(threads.map(snapshot.places.get, [place.key for place in places]))
        size = sum(path.stat().st_size for path in (tmp_path / cache).glob("*/places*/rows"))
        return (listed, found), size

    plain, plain_size = read("plain")
    monkeypatch.setattr(row_codec, "COMPRESSED_FROM_ROWS", 1)
    monkeypatch.setattr(key_table, "SORTED_AT_ONCE", 16)
    small, small_size = read("small")
    assert small == plain
    assert [place and place.name for place in small[1][:3]] == ["Bakery 0", "Renamed", None]
    assert small_size < plain_size


def test_the_hash_map_keeps_the_latest_number_in_memory_and_on_disk(monkeypatch):
    monkeypatch.setattr(hash_map, "MERGED_AT_ONCE", 64)
    rng, found, expected = np.random.default_rng(0), hash_map.HashMap(), {}
    hashes = rng.integers(2**64, size=1000, dtype=np.uint64)
    for number in range(30):
        found.set(some := rng.choice(hashes, number * 3), number)
        expected |= dict.fromkeys(some.tolist(), number)
    assert found.get(hashes).tolist() == [expected.get(one, -1) for one in hashes.tolist()]
