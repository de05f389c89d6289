"""Which of Geofabrik's extracts a region takes, in its real index."""

import json

import pytest

from replaymap.agent.task_files import load_tasks
from replaymap.errors import InputError
from replaymap.ingest.areas import Area
from replaymap.ingest.build import regions
from replaymap.ingest.build.source import SourceServer


@pytest.fixture
def geofabrik(mirror, files, tmp_path):
    for feature in json.loads(files["/index-v1.json"])["features"]:
        files[feature["properties"]["urls"]["pbf"].partition(".de")[2]] = b"an extract"
    return regions.Geofabrik(SourceServer("geofabrik", mirror.url, tmp_path))


def extracts(geofabrik, region):
    return [file.name.removesuffix("-latest.osm.pbf") for file in geofabrik.files_for(region)]


def test_a_region_is_an_id_or_a_country(geofabrik):
    expected = {
        "monaco": "monaco",
        "Georgia": "georgia",
        "us/georgia": "us/georgia",
        "California": "us/california",
        "Deutschland": "germany",
        "ES": "canary-islands, spain",
        "Singapore": "malaysia-singapore-brunei",
        "San Marino": "italy",
    }
    assert {name: geofabrik.region_named([name]).name for name in expected} == expected
    with pytest.raises(InputError, match="did you mean andorra"):
        geofabrik.region_named(["Andorrra"])


def test_tasks_choose_whole_countries_wherever_in_them_they_are(geofabrik, jsonl):
    def region(*points):
        rows = [{"id": str(n), "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(points)]
        return geofabrik.region_of(load_tasks(jsonl(rows), photos=False)).name

    assert region((60.17, 24.94), (40.7, -74)) == region((65, 25.5), (34, -118)) == "finland, us"
    assert region((48.58, 7.75), (30, -45)) == "france"  # Strasbourg is on the border.


def test_an_area_takes_the_smallest_extracts_that_cover_it(geofabrik, monkeypatch):
    def of(box):
        return extracts(geofabrik, regions.Region(box, Area.parse(box)))

    assert of("7.42,43.73,7.425,43.735") == ["monaco"]
    assert extracts(geofabrik, geofabrik.region_named(["us"])) == ["us"]
    monkeypatch.setattr(regions, "LARGEST_EXTRACT_BYTES", 1)
    assert of("-9,41.9,-8.5,42.3") == ["portugal", "galicia"]
    assert {"texas", "norcal", "socal"} < {*extracts(geofabrik, geofabrik.region_named(["us"]))}
