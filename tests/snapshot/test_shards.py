import hashlib
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replaymap
from replaymap import parallel
from replaymap.core.imagery import Link, Panorama
from replaymap.core.records import Exchange, Place
from replaymap.geo.point import Box
from replaymap.snapshot.batches import batch_of, digest_of, hashed_forms, records_of
from replaymap.snapshot.commit import commit
from replaymap.snapshot.schemas import known_fields
from replaymap.snapshot.shards import encode_shard
from replaymap.snapshot.verify import verify

# MessagePack changes its form at each of these lengths.
texts = st.text(max_size=3) | st.sampled_from([31, 32, 255, 256, 65_535, 65_536]).map("x".__mul__)
maps = st.dictionaries(texts, texts, max_size=2) | st.just(dict.fromkeys("abcdefghijklmnop", ""))
floats = st.floats(allow_nan=False)
integers = st.integers(-(2**63), 2**63 - 1) | st.integers(-200, 300)
places = st.builds(
    Place,
    texts,
    texts,
    name=texts,
    lat=st.none() | floats,
    names=maps,
    rank=st.none() | integers,
    closed=st.none() | st.booleans(),
    extent=st.none() | st.builds(Box, floats, floats, floats, floats),
    geometry=texts.map(str.encode),
)
links = st.lists(st.builds(Link, texts, floats, st.booleans()), max_size=17).map(tuple)
panoramas = st.builds(Panorama, texts, texts, lat=floats, lon=floats, links=links)


@settings(max_examples=40)
@given(st.lists(places, min_size=2, max_size=4) | st.lists(panoramas, min_size=2, max_size=3))
def test_a_batch_packs_to_the_bytes_that_msgspec_writes_for_each_row(rows):
    kind, rows, batch = type(rows[0]), rows[1:], batch_of(type(rows[0]), rows).slice(1)
    forms = [msgspec.msgpack.encode(sorted(known_fields(row).items())) for row in rows]
    assert hashed_forms(kind, batch) == forms
    assert digest_of(forms) == sum(int.from_bytes(hashlib.shake_128(f).digest(256)) for f in forms)
    assert list(records_of(kind, batch)) == rows


def test_a_required_field_may_be_empty():
    row = Exchange("web", "", url="", status=0)
    assert list(records_of(Exchange, batch_of(Exchange, [row]))) == [row]


few = st.builds(
    lambda n, name, phone: Place("osm", str(n), name, tags={"phone": phone} if phone else {}),
    st.integers(0, 9),
    st.sampled_from("ab"),
    st.sampled_from(["", "1"]),
)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(few, max_size=3), st.lists(st.lists(few, max_size=3), max_size=3), st.booleans())
def test_shards_give_the_version_of_their_rows_however_they_are_cut(stored, cuts, replace):
    shards = [encode_shard(Place, batch_of(Place, rows)) for rows in cuts]
    with tempfile.TemporaryDirectory() as root:
        versions = set()
        for name, changes in (("a", shards), ("b", [row for rows in cuts for row in rows])):
            commit(Path(root, name), stored)
            versions.add(commit(Path(root, name), changes, replace=replace).version)
        assert len(versions) == 1
        assert verify(Path(root, "a")) == []


@pytest.mark.slow
def test_workers_build_the_same_tables_and_report_a_damaged_file(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "PARALLEL_ROWS", 1)
    monkeypatch.setenv("REPLAYMAP_WORKERS", "2")
    rows = [Place("osm", f"N{n}", "Shop", float(n), 0.0) for n in range(8)]
    for name, size in (("whole", 4), ("damaged", 2)):
        cuts = (rows[start : start + size] for start in range(0, 8, size))
        commit(tmp_path / name, [encode_shard(Place, batch_of(Place, cut)) for cut in cuts])
    assert replaymap.open(tmp_path / "whole").places.intersecting(Box(2, -1, 5, 1)) == rows[2:6]
    next((tmp_path / "damaged").rglob("*.parquet")).write_bytes(b"PAR1")
    with pytest.raises(replaymap.SnapshotError, match="is damaged"):
        replaymap.open(tmp_path / "damaged").places.get("osm:N1")
