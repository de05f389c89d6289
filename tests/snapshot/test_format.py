"""`format1/` was written once, by `write`, from synthetic rows. Every release must read it."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec import structs

import replaymap
from replaymap import Box, Reply, Request
from replaymap.backends.recording import commit_recordings
from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Link, Panorama, Picture, Shape
from replaymap.core.records import Page, Place, Removal
from replaymap.errors import SnapshotError
from replaymap.providers.registry import WEB, provider_for
from replaymap.providers.web import FirstWebKeys
from replaymap.snapshot.batches import to_arrow
from replaymap.snapshot.commit import commit, set_tag
from replaymap.snapshot.journal import Journal, JournalEntry
from replaymap.snapshot.manifest import DataFile, Folder, short_hash
from replaymap.snapshot.sql import run_sql
from replaymap.snapshot.verify import verify

FROZEN = Path(__file__).parent / "format1"
BOX = Box(1, 2, 3, 4)
ROWS = [
    Place(
        "osm", "N1", "Café", 2, 3, "amenity=cafe", {"name:zh": "咖啡"}, {"road": "R", "city": "C"},
        "R, C", 30, 0.5, False, {"phone": "1"}, BOX, b"\x01",
    ),
    Page("web", "p", "https://example.org/", "Title", "Text", "2020"),
    Shape(
        "osm", "W1", category="building=yes", name="塔", english_name="Tower", height_m=9,
        extent=BOX, geometry=b"\x02",
    ),
    Panorama(
        "synthetic", "a", lat=2, lon=3, heading=0, date="2020", credit="c", sequence="s",
        spherical=True, links=(Link("synthetic:b", 90), Link("synthetic:c", 0, True)),
    ),
    Picture(
        "synthetic", "a", layer="street", content=b"\x03", extent=BOX, zoom=1,
        panorama="synthetic:a", heading=0, pitch=0, fov=360,
    ),
]  # fmt: skip
JSON = {"content-type": "application/json"}
REQUESTS = [
    Request(
        "https://nominatim.openstreetmap.org/reverse?lon=3.50&lat=2", "GET",
        {"accept-language": "fi"},
    ),
    Request("https://restapi.amap.com/v3/place/text?keywords=%E5%A1%94+a&city=010"),
    Request("https://maps.googleapis.com/maps/api/geocode/json?latlng=2.0,3.50"),
    Request(
        "https://places.googleapis.com/v1/places:searchText", "POST",
        JSON | {"x-goog-fieldmask": "b,a"}, b'{"textQuery": "a"}',
    ),
    Request("https://google.serper.dev/maps", "POST", JSON, b'{"q": "a", "hl": "fi"}'),
    Request("https://api.tavily.com/search", "POST", JSON, b'{"query": "a", "max_results": 2}'),
    Request("https://graph.mapillary.com/images?bbox=2,1,4,3&fields=id,geometry"),
    Request("https://tile.openstreetmap.org/1/0/0.png"),
    Request("https://example.org/a%20b?y=1&x=2"),
]  # fmt: skip
WAITING = Request("https://example.org/waiting")


def exchange(request):
    reply = Reply(200, {"content-type": "text/plain"}, request.url.encode())
    provider = provider_for(request.url)
    return (FirstWebKeys() if provider is WEB else provider).exchange(request, reply, 1.0)


def write(snap):
    commit(snap, [Place("osm", "N1", "Old name"), Place("osm", "N2", "Gone")])
    set_tag(snap, "old")
    commit(snap, [*ROWS, *map(exchange, REQUESTS), Removal(Place, "osm:N2")], recorded_for=["t"])
    journal = Journal(Folder(snap))
    journal.prepare()
    journal.add(JournalEntry(exchange(WAITING), ("u",)))


@pytest.fixture
def frozen(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(FROZEN, tmp_path / "frozen")


def test_format_1_gives_back_its_rows_and_its_history(frozen):
    snapshot = replaymap.open(frozen)
    assert [list(snapshot.table(type(row))) for row in ROWS] == [[row] for row in ROWS]
    assert run_sql(snapshot, "select name from places")[1] == [("Café",)]
    assert len(replaymap.open(f"{frozen}@old").places) == 2
    assert verify(frozen) == verify(f"{frozen}@old") == []


def test_format_1_answers_its_requests_and_commits_its_journal(frozen):
    ReplayBackend(frozen).prepare()
    commit_recordings(frozen)
    backend = ReplayBackend(frozen, strict=True)
    for request in (*REQUESTS, WAITING):
        assert backend.send(request).body == request.url.encode()
    assert backend.snapshot.manifest.recorded_for == ("t", "u")


def test_the_same_rows_still_get_the_same_ids(frozen, tmp_path):
    write(tmp_path / "new")
    assert Folder(tmp_path / "new").catalogue() == Folder(frozen).catalogue()


def with_places(snap, change):
    """Swaps a one-place snapshot's file for a changed one, with every checksum in order."""
    place = Place("osm", "N1", "Café")
    commit(snap, [place])
    folder, manifest = Folder(snap), replaymap.open(snap).manifest
    rows = pa.table(to_arrow(Place, {place.key: place}))
    pq.write_table(change(rows), buffer := pa.BufferOutputStream())
    content = buffer.getvalue().to_pybytes()
    folder.data_path("places", file := DataFile(short_hash(content), 1)).write_bytes(content)
    places = structs.replace(manifest.tables["places"], files=(file,))
    folder.save(structs.replace(manifest, tables={"places": places}))
    return snap


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows.drop_columns("tags"), lambda rows: rows.append_column("stars", [[None]])],
    ids=["earlier", "later"],
)
def test_another_release_may_have_other_empty_columns(tmp_path, change):
    assert verify(with_places(tmp_path, change)) == []
    assert run_sql(replaymap.open(tmp_path), "select name, tags from places")[1][0][0] == "Café"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.append_column("stars", [[0]]), "'stars': upgrade"),
        (lambda rows: rows.set_column(0, "key", [["osm:N2"]]), "wrongly filed"),
        (lambda rows: rows.set_column(1, "removed", [[None]]), "wrongly filed"),
        (lambda rows: rows.slice(0, 0), "does not have the 1 rows"),
        (lambda rows: rows.select(["id"]), "not a"),
    ],
)
def test_rows_that_would_be_misread_are_refused(tmp_path, change, cause):
    assert cause in verify(with_places(tmp_path, change))[0]
    with pytest.raises(SnapshotError, match=cause):
        commit(tmp_path, [Place("osm", "N1", "Bar")])
