"""Road maps drawn from vector tiles."""

import gzip
import random

import pytest

from replaymap.core.imagery import VectorTile
from replaymap.core.queries import MapView
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.geo.tiles import Tile
from replaymap.images import NO_DATA
from replaymap.reports.basemap import basemap
from replaymap.simulate.maps import style
from replaymap.simulate.maps.labels import LabelLayout
from replaymap.simulate.maps.views import Maps
from tests.support.scenery import image_of, shows, snapshot_of
from tests.support.tiles import SQUARE, vector_tile

TILE = Tile(15, 17000, 12000)
SEA = vector_tile(water=[("area", [SQUARE], {"kind": "ocean"})])


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def village(prefix=""):
    """It is 512 pixels wide at zoom 16, so 8 units are a pixel."""
    kind, detail = f"{prefix}kind", f"{prefix}kind_detail"
    road = {kind: "major_road", detail: "primary", "name": "Rue Haute", "name:en": "High Street"}
    return vector_tile(
        landuse=[("area", [box(0, 0, 1600, 1600)], {kind: "forest"})],
        water=[
            ("area", [box(200, 200, 1400, 1400), box(600, 600, 999, 999)[::-1]], {kind: "lake"})
        ],
        roads=[
            ("line", [[(0, 2400), (4096, 2400)]], road),
            ("line", [[(0, 3600), (4096, 3600)]], road | {"is_tunnel": "yes"}),
        ],
        buildings=[("area", [box(3600, 400, 4160, 1200)], {kind: "building"})],
        pois=[("point", [[(2048, 1900)]], {kind: "cafe", "name": "Chez Nous"})],
    )


def maps_of(folder, tiles, *rows):
    stored = [VectorTile("protomaps", name, content=content) for name, content in tiles.items()]
    return Maps(snapshot_of(folder, *stored, *rows))


@pytest.fixture
def labels(monkeypatch):
    drawn = set()
    monkeypatch.setattr(
        LabelLayout, "draw_on", lambda self, _: drawn.update(p.label.text for p in self.placed)
    )
    return drawn


@pytest.mark.parametrize("prefix", ["", "pmap:"])
def test_both_schemas_are_drawn(tmp_path, prefix, labels):
    maps = maps_of(tmp_path, {"15/17000/12000": village(prefix)})
    image = image_of(maps.answer(MapView(TILE.centre, 16, 512, 512)))
    expected = {
        (10, 10): style.WOOD.fill,
        (50, 50): style.WATER.fill,
        (100, 100): style.WOOD.fill,  # An island.
        (20, 300): style.PRIMARY.fill,
        (20, 450): style.LAND,  # A tunnel.
        (480, 100): style.BUILDING.fill,
    }
    assert all(shows(image, pixel, colour, 2) for pixel, colour in expected.items())
    assert "Rue Haute" in labels
    assert "Chez Nous" not in labels
    maps.answer(MapView(TILE.centre, 17, 512, 512, language="en"))
    assert {"High Street", "Chez Nous"} <= labels


def test_a_building_has_no_wall_where_a_tile_cuts_it(tmp_path):
    rest = vector_tile(buildings=[("area", [box(-64, 400, 500, 1200)], {"kind": "building"})])
    maps = maps_of(tmp_path, {"15/17000/12000": village(), "15/17001/12000": rest})
    image = image_of(maps.answer(MapView(Point(TILE.centre.lat, TILE.box.east), 16, 200, 512)))
    assert len(image.crop((60, 70, 140, 130)).getcolors()) == 1
    assert len(image.crop((20, 70, 60, 130)).getcolors()) > 1


def test_a_whole_building_has_walls_round_its_yard_too(tmp_path):
    rings = [box(800, 800, 3200, 3200), box(1600, 1600, 2400, 2400)[::-1]]
    tile = vector_tile(buildings=[("area", rings, {"kind": "building"})])
    maps = maps_of(tmp_path, {"15/17000/12000": tile})
    image = image_of(maps.answer(MapView(TILE.centre, 17, 1024, 1024)))
    assert shows(image, (500, 500), style.LAND, 2)
    for x in (200, 400):  # Without a wall, each side's colour would meet the other's.
        assert len(image.crop((x - 5, 495, x + 5, 505)).getcolors()) > 2


@pytest.mark.parametrize("content", [SEA[:-9], SEA[:-9] + bytes(9)])
def test_a_tile_that_has_lost_its_end_is_missed(tmp_path, content):
    maps = maps_of(tmp_path, {"15/17000/12000": content})
    assert not maps.answer(MapView(TILE.centre, 16, 99, 99))


def test_the_finest_tiles_are_enlarged_and_coarse_ones_are_not(tmp_path):
    maps = maps_of(tmp_path, {"15/17000/12000": village(), "0/0/0": SEA})
    assert maps.answer(MapView(TILE.centre, 24, 99, 99))
    assert maps.answer(MapView(Point(0, 0), 2, 99, 99))
    assert not maps.answer(MapView(Point(0, 0), 3, 99, 99))
    assert shows(image_of(maps.answer(MapView(TILE.centre, 16, 640, 640))), (9, 9), NO_DATA)


def test_a_block_of_sea_is_drawn_across_the_antimeridian(tmp_path):
    maps = maps_of(tmp_path, {"0/0/0+15": SEA})
    image = image_of(maps.answer(MapView(Point(5, 180), 17, 200, 200)))
    assert len(image.getcolors()) == 1
    assert shows(image, (0, 0), style.WATER.fill, 2)


def test_the_snapshots_places_are_labelled_too(tmp_path, labels):
    shop = Place("mine", "1", "Corner Shop", TILE.centre.lat, TILE.centre.lon, "shop=books")
    maps_of(tmp_path, {"15/17000/12000": village()}, shop).answer(MapView(TILE.centre, 19, 99, 99))
    assert labels == {"Corner Shop"}


def test_a_pages_basemap_has_their_streets(tmp_path):
    tile = VectorTile("protomaps", "15/17000/12000", content=village())
    drawn = basemap([TILE.centre], snapshot_of(tmp_path, tile))
    counts = {layer: len(rings) for layer, rings in drawn.layers.items()}
    assert counts == {"green": 1, "water": 2, "road": 1, "building": 1}
    assert [name for name, _ in drawn.street_names] == ["Rue Haute"]
    assert "© OpenStreetMap contributors" in drawn.credits


@pytest.mark.slow
def test_a_damaged_tile_is_drawn_or_missed_but_never_an_error(tmp_path):
    rng, tiles = random.Random(0), {}
    for x in range(300):
        content = bytearray(gzip.decompress(village()))
        content[rng.randrange(len(content))] = rng.randrange(256)
        tiles[f"15/{x}/0"] = bytes(content)
    maps = maps_of(tmp_path, tiles)
    answers = {bool(maps.answer(MapView(Tile(15, x, 0).centre, 16, 99, 99))) for x in range(300)}
    assert answers == {True, False}
