import json

import httpx
import pyarrow.parquet as pq
import pytest
import requests
import shapely
import vcr

import replaymap
from replaymap.core.records import Place
from replaymap.geo.point import Box
from replaymap.snapshot.commit import commit
from tests.support.captures import GEOCODE, SEARCH, interaction, stored_bytes, write_cassette

JSON = {"Content-Type": "application/json"}
STREET = Place(
    "osm",
    "W1",
    name="Pääkatu",
    lat=60.0,
    lon=0.0,
    names={"name:en": "Main Street"},
    extent=Box(59, -1, 61, 1),
    geometry=shapely.LineString([(-1, 59), (1, 61)]).wkb,
)


@pytest.fixture
def mixed(cli, tmp_path):
    """A snapshot with an open and a restricted origin in each of two tables."""
    tape = write_cassette(
        tmp_path / "tape.yaml",
        interaction(SEARCH, "[]", headers=JSON),
        interaction(GEOCODE, '{"results": [], "status": "ZERO_RESULTS", "x": "Licensed"}'),
    )
    cli("import", tmp_path / "snap", tape)
    places = [STREET, Place("osm", "N2", name="Nowhere"), Place("google", "g", name="Licensed")]
    commit(tmp_path / "snap", places, recorded_for=["task"])
    return tmp_path / "snap"


@pytest.mark.parametrize("client", [requests.get, httpx.get])
def test_vcrpy_replays_an_exported_cassette(cli, upstream, tmp_path, client):
    site = upstream(lambda request: None).url
    bodies = {"zip": b"PK\xff\x00", "text": "Köln\r\n\x85 end ".encode(), "empty": b""}
    tape = write_cassette(
        tmp_path / "tape.yaml",
        *(interaction(f"{site}/{name}?key=first", body) for name, body in bodies.items()),
        interaction(f"{site}/old", "", 302, {"Location": f"{site}/zip"}),
    )
    cli("import", tmp_path / "snap", tape)
    assert cli("export", tmp_path / "snap", tmp_path / "a.yaml", "--include-restricted").status == 0
    with vcr.use_cassette(tmp_path / "a.yaml", record_mode="none", filter_query_parameters=["key"]):
        assert client(f"{site}/text?key=second").content == bodies["text"]
        assert client(f"{site}/empty").content == b""
        if client is httpx.get:
            assert client(f"{site}/old").status_code == 302
            assert client(f"{site}/zip").content == bodies["zip"]
        else:
            assert client(f"{site}/old").content == bodies["zip"]
    again = cli("import", tmp_path / "again", tmp_path / "a.yaml", "--json")
    assert again.json["version"] == replaymap.open(tmp_path / "snap").version
    as_json = cli("export", tmp_path / "snap", tmp_path / "a.json", "--include-restricted")
    assert as_json.refuses("can't hold binary replies: use .yaml")
    assert not (tmp_path / "a.json").exists()


@pytest.mark.parametrize("name", ["a.yaml", "a.json", "a.parquet", "shared"])
def test_restricted_content_is_left_out_unless_asked_for(cli, mixed, tmp_path, name):
    result = cli("export", mixed, tmp_path / "open" / name)
    assert "google" in result.out.partition("Left out")[2]
    assert "OpenStreetMap contributors" in result.out
    assert b"Licensed" not in stored_bytes(tmp_path / "open")
    result = cli("export", mixed, tmp_path / "all" / name, "--include", "google", "--json")
    assert result.json["left_out"] == {}
    assert b"Licensed" in stored_bytes(tmp_path / "all")


def test_a_shared_snapshot_has_its_own_id_and_no_history(cli, mixed, tmp_path):
    result = cli("export", mixed, tmp_path / "shared", "--json").json
    shared = replaymap.open(tmp_path / "shared")
    assert result["left_out"] == {"google": {"exchanges": 1, "places": 1}}
    assert result["version"] == shared.version != replaymap.open(mixed).version
    assert (shared.manifest.parent, shared.manifest.recorded_for) == (None, ("task",))
    assert list(shared.terms) == ["nominatim", "osm"]
    assert cli("export", mixed, tmp_path / "shared").refuses("is a snapshot already")


def test_geoparquet_has_points_and_comes_back_whole(cli, mixed, tmp_path):
    cli("export", mixed, tmp_path / "a.parquet")
    table = pq.read_table(tmp_path / "a.parquet")
    assert json.loads(table.schema.metadata[b"geo"])["primary_column"] == "geometry"
    points = dict(zip(table["id"].to_pylist(), table["geometry"].to_pylist(), strict=True))
    assert (shapely.from_wkb(points["W1"]).wkt, points["N2"]) == ("POINT (0 60)", None)
    cli("import", tmp_path / "again", tmp_path / "a.parquet")
    places = sorted(replaymap.open(tmp_path / "again").places, key=lambda place: place.id)
    assert places == [Place("osm", "N2", name="Nowhere"), STREET]


def test_an_export_that_makes_no_sense_is_refused(cli, mixed, tmp_path):
    assert cli("export", mixed, tmp_path / "a.csv").refuses("export writes .yaml")
    assert cli("export", mixed, mixed / "snapshot.json").refuses("inside the snapshot")
    assert cli("export", mixed, tmp_path / "a.yaml", "--include", "bing").refuses("no origin")
    commit(tmp_path / "paid", [Place("amap", "B0", name="x")])
    assert cli("export", tmp_path / "paid", tmp_path / "b").refuses("add --include-restricted")
    assert cli("export", tmp_path / "paid", tmp_path / "b.yaml").refuses("no exchanges")


def test_an_export_does_not_name_the_private_files_that_it_left_out(cli, tmp_path):
    for name, flags in {"acme_clients": (), "parks": ("--licence", "CC0")}.items():
        (tmp_path / f"{name}.csv").write_text("name,lat,lon\nA,1,1")
        cli("import", tmp_path / "snap", tmp_path / f"{name}.csv", *flags)
    cli("export", tmp_path / "snap", tmp_path / "out")
    assert b"parks" in stored_bytes(tmp_path / "out")
    assert b"acme" not in stored_bytes(tmp_path / "out")
