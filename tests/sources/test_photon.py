"""Photon's dump, in the layout that its description and its own writer give."""

import json

import pyarrow as pa

import replaymap
from replaymap.geo.point import Box
from replaymap.sources import photon

HEAD = [
    {"type": "NominatimDumpFile", "content": {"version": "0.1.0", "generator": "photon"}},
    {"type": "CountryInfo", "content": [{"country_code": "fi", "name": {"name": "Suomi"}}]},
    {"type": "photon:later", "content": {}},
]
CAFE = {
    "place_id": "7",
    "object_type": "W",
    "object_id": 12,
    "osm_key": "amenity",
    "osm_value": "cafe",
    "address_type": "house",
    "importance": 0.25,
    "name": {"name": "Kahvila", "name:en": "The Cafe"},
    "housenumber": "2",
    "address": {"city": "Espoo", "city:sv": "Esbo", "street": "Tie", "other": ["a", "b"]},
    "extra": {"phone": "123"},
    "postcode": "02100",
    "country_code": "fi",
    "centroid": [24.8, 60.2],
    "bbox": [24.7, 60.3, 24.9, 60.1],
}
TOWN = {
    "object_type": "R",
    "object_id": 3,
    "osm_key": "boundary",
    "osm_value": "administrative",
    "address_type": "city",
    "name": {"name": "Espoo"},
    "country_code": "fi",
    "centroid": [24.6, 60.2],
}
POSTCODE = {"osm_key": "place", "osm_value": "postcode", "centroid": [24.8, 60.2]}


def dump(*entries):
    lines = [*HEAD, *({"type": "Place", "content": [entry]} for entry in entries)]
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def test_places_keep_their_addresses_and_importance(cli, tmp_path):
    (tmp_path / "fi.jsonl").write_bytes(content := dump(CAFE, TOWN, POSTCODE))
    (tmp_path / "fi.jsonl.zst").write_bytes(pa.compress(content, "zstd"))
    done = cli("import", tmp_path / "a", tmp_path / "fi.jsonl.zst", "--json")
    assert "left out 1 that are no OpenStreetMap object" in done.err
    assert done.json == cli("import", tmp_path / "b", tmp_path / "fi.jsonl", "--json").json
    places = replaymap.open(tmp_path / "a").places
    cafe, town = places.get("osm:W12"), places.get("osm:R3")
    assert cafe.postal_address == "Tie 2, 02100 Espoo, Suomi"
    assert (cafe.lat, cafe.importance, cafe.extent) == (60.2, 0.25, Box(60.1, 24.7, 60.3, 24.9))
    assert (town.rank, town.address["city"]) == (16, "Espoo")


def test_pieces_hold_what_the_whole_does(tmp_path):
    path = tmp_path / "whole.jsonl"
    path.write_bytes(dump(*(CAFE | {"object_id": n} for n in range(20))))
    pieces = photon.split(path, tmp_path, 2000)
    assert len(pieces) > 3
    assert [p for piece in pieces for p in photon.read_photon(piece)] == [*photon.read_photon(path)]


def test_a_cut_dump_is_refused(cli, tmp_path):
    (tmp_path / "fi.jsonl.zst").write_bytes(pa.compress(dump(CAFE), "zstd", asbytes=True)[:-9])
    assert cli("import", tmp_path / "a", tmp_path / "fi.jsonl.zst").refuses("is not a whole dump")
