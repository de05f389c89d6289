import json

import pytest

import replaymap
from replaymap.core.records import Place
from replaymap.core.terms import Terms
from replaymap.snapshot.commit import commit
from tests.support.captures import SEARCH, interaction, write_cassette

EXTRACT = """<osm version="0.6">
  <node id="1" lat="60" lon="25"><tag k="amenity" v="cafe"/><tag k="name" v="Regatta"/></node>
  <node id="2" lat="60.001" lon="25"/>
  <way id="3"><nd ref="1"/><nd ref="2"/><tag k="highway" v="residential"/></way>
</osm>"""


@pytest.fixture
def files(tmp_path):
    """A folder with one file of each of four kinds."""
    folder = tmp_path / "files"
    folder.mkdir()
    write_cassette(folder / "tape.YML", interaction(SEARCH, "[]"))
    (folder / "town.osm").write_text(EXTRACT)
    (folder / "shops.csv").write_text("name,lat,lon,text\nA,1,1,open late\nB,2,2,\n")
    (folder / "wiki.jsonl").write_text(json.dumps({"title": "T", "text": "x", "lat": 1, "lon": 1}))
    (folder / "README.md").write_text("Not data.")
    return folder


def test_files_of_several_kinds_make_one_version(cli, files, tmp_path):
    result = cli("import", tmp_path / "snap", files, "--json").json
    assert result["read"] == {
        "nominatim": {"exchanges": 1},
        "osm": {"places": 2, "shapes": 2},
        "shops": {"places": 2},
        "wiki": {"pages": 1},
    }
    assert replaymap.open(tmp_path / "snap").folder.catalogue().versions == (result["version"],)
    assert not cli("import", tmp_path / "snap", files, "--json").json["changed"]


def test_a_stray_picture_does_not_make_a_folder_one_of_photos(cli, files, tmp_path):
    (files / "preview.png").write_bytes(b"PNG")
    result = cli("import", tmp_path / "snap", files, "--json")
    assert "left out 1 .md files, 1 images" in result.err
    assert len(result.json["read"]) == 4


def test_one_bad_file_leaves_the_snapshot_as_it_was(cli, files, tmp_path):
    before = cli("import", tmp_path / "snap", files / "tape.YML", "--json").json["version"]
    (files / "README.md").unlink()
    (files / "z.csv").write_text("name,lat,lon\nA,1,1\nB,north,1")
    assert cli("import", tmp_path / "snap", files).refuses("z.csv, line 3")
    assert replaymap.open(tmp_path / "snap").version == before


def test_replace_removes_only_what_the_same_origin_had(cli, files, tmp_path):
    cli("import", tmp_path / "snap", files)
    (files / "shops.csv").write_text("name,lat,lon\nB,2,2\n")
    result = cli("import", tmp_path / "snap", files / "shops.csv", "--replace")
    assert "Replaced the 2 places of shops with 1" in result.err
    assert {place.name for place in replaymap.open(tmp_path / "snap").places} == {
        "B",
        "Regatta",
        "",
    }


def test_replace_with_a_cassette_does_not_wipe_an_extract(cli, files, tmp_path):
    found = {"osm_type": "node", "osm_id": 9, "lat": "1", "lon": "2", "display_name": "Kiasma"}
    tape = write_cassette(tmp_path / "new.yaml", interaction(SEARCH, json.dumps([found])))
    replace = ("import", tmp_path / "snap", "--replace")
    assert cli(*replace, files / "town.osm").status == 0
    assert cli(*replace, tape).refuses("name the extract too")
    assert len(replaymap.open(tmp_path / "snap").places) == 2
    assert cli(*replace, files / "town.osm", tape).status == 0
    assert len(replaymap.open(tmp_path / "snap").places) == 3


def test_synthetic_streets_follow_the_extract(cli, files, tmp_path):
    assert cli("import", tmp_path / "late", "--synthetic-streets").refuses("need an OpenStreetMap")
    cli("import", tmp_path / "late", files / "town.osm")
    cli("import", tmp_path / "late", "--synthetic-streets")
    cli("import", tmp_path / "at-once", files / "town.osm", "--synthetic-streets")
    late, at_once = replaymap.open(tmp_path / "late"), replaymap.open(tmp_path / "at-once")
    assert late.version == at_once.version
    assert len(late.panoramas) >= 5


def test_another_snapshot_merges_with_its_terms_but_for_providers(cli, tmp_path):
    free = Terms("Someone", "CC0")
    rows = [Place("town", "1", name="A"), Place("amap", "1", name="B")]
    commit(tmp_path / "theirs", rows, terms={"town": free, "amap": free}, recorded_for=["task"])
    cli("import", tmp_path / "ours", tmp_path / "theirs")
    ours = replaymap.open(tmp_path / "ours")
    assert (len(ours.places), ours.manifest.recorded_for) == (2, ("task",))
    assert (ours.terms["town"], ours.terms["amap"].restricted) == (free, True)


def test_the_word_gazetteer_names_the_embedded_one(cli, tmp_path, monkeypatch):
    town = Place("geonames", "1", name="Oslo")
    monkeypatch.setattr("replaymap.sources.geonames.gazetteer_places", lambda: [town])
    cli("import", tmp_path / "snap", "gazetteer")
    assert list(replaymap.open(tmp_path / "snap").places) == [town]


@pytest.mark.slow
def test_imagery_imports_under_its_own_origin(cli, data, tmp_path):
    inputs = (data / "panoramas", data / "aerial/landsat7-andros.tif")
    read = cli("import", tmp_path / "snap", *inputs, "--json").json["read"]
    assert read["panoramas"] == {"panoramas": 5, "pictures": 5}
    assert read["landsat7-andros"]["pictures"] > 1


SUFFIXES = ["yaml", "json", "har", "pbf", "osm", "csv", "jsonl", "geojson", "parquet", "tif", "jpg"]
SUFFIXES += ["shp", "gpkg", "osm.bz2"]


@pytest.mark.parametrize("content", [None, b"", b" \n", b"\x00\x01\xff junk", b"junk, {text"])
@pytest.mark.parametrize("suffix", [*SUFFIXES, "docx"])
def test_missing_empty_and_corrupt_files_get_one_line(cli, tmp_path, suffix, content):
    if content is not None:
        (tmp_path / f"input.{suffix}").write_bytes(content)
    assert cli("import", tmp_path / "snap", tmp_path / f"input.{suffix}").refuses(f"input.{suffix}")
    assert not (tmp_path / "snap").exists()
