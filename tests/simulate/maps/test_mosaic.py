import pytest

from replaymap.core.imagery import Picture
from replaymap.core.queries import MapView, Marker
from replaymap.geo.datum import to_wgs84
from replaymap.geo.point import Point
from replaymap.geo.tiles import Tile
from replaymap.images import NO_DATA
from replaymap.simulate.maps import style
from replaymap.simulate.maps.views import Maps
from tests.support.scenery import NULL_ISLAND, flat, image_of, shape, shows, snapshot_of

COLOURS = {(0, 0): "red", (1, 0): "lime", (0, 1): "blue", (1, 1): "yellow"}


def square(x, y, zoom=10, layer="road", to_ground=lambda point: point):
    """Four tiles, of which the north-western is at x and y."""
    for (right, down), colour in COLOURS.items():
        centre = to_ground(Tile(zoom, (x + right) % 2**zoom, y + down).centre)
        yield Picture.of_ground("tiles", MapView(centre, zoom, 256, 256, layer), flat(colour))


@pytest.mark.parametrize("zoom", [10, 11])
@pytest.mark.parametrize(("x", "centre"), [(511, NULL_ISLAND), (1023, Point(0, -180))])
def test_tiles_meet_exactly(tmp_path, x, centre, zoom):
    answer = Maps(snapshot_of(tmp_path, *square(x, 511))).answer(MapView(centre, zoom, 400, 300))
    assert answer.picture.origin == "tiles"
    for (right, down), colour in COLOURS.items():
        assert shows(image_of(answer), (199 + right, 149 + down), colour, 0)


def test_tiles_on_a_gcj02_grid_are_put_where_the_ground_is(tmp_path):
    tile = Tile.at(Point(39.9, 116.4), 17)
    maps = Maps(snapshot_of(tmp_path, *square(tile.x, tile.y, 17, to_ground=to_wgs84)))
    corner = Point(tile.box.south, tile.box.east)
    image = image_of(maps.answer(MapView(to_wgs84(corner), 17, 400, 400)))
    for (right, down), colour in COLOURS.items():
        assert shows(image, (197 + 5 * right, 197 + 5 * down), colour)
    assert not maps.answer(MapView(corner, 17, 400, 400))


def test_a_road_map_that_tiles_do_not_cover_is_drawn(tmp_path):
    lake = shape("POLYGON ((-9e3 -9e3, 9e3 -9e3, 0 9e3, -9e3 -9e3))", natural="water")
    maps = Maps(snapshot_of(tmp_path, lake, *square(511, 511)))
    assert shows(image_of(maps.answer(MapView(NULL_ISLAND, 10, 512, 512))), (9, 9), "red")
    for view in MapView(NULL_ISLAND, 10, 520, 512), MapView(NULL_ISLAND, 13, 512, 512):
        assert shows(image_of(maps.answer(view)), (256, 256), style.WATER.fill)


def test_imagery_must_cover_the_centre_and_the_sharpest_wins(tmp_path):
    rows = *square(511, 511, layer="satellite"), *square(2048, 2048, 12, "satellite")
    maps = Maps(snapshot_of(tmp_path, *rows))
    assert shows(
        image_of(maps.answer(MapView(NULL_ISLAND, 10, layer="satellite"))), (9, 9), NO_DATA
    )
    close = image_of(maps.answer(MapView(NULL_ISLAND, 12, layer="satellite")))
    assert shows(close, (400, 400), "red")
    assert shows(close, (400, 200), "lime")
    assert not maps.answer(MapView(Point(0, 0.4), 10, layer="satellite"))
    assert not maps.answer(MapView(NULL_ISLAND, 10))


def test_the_world_repeats_sideways_and_ends_at_the_poles(tmp_path):
    maps = Maps(snapshot_of(tmp_path, *square(0, 0, 1)))
    image = image_of(maps.answer(MapView(Point(90, 0), 1, 1200, 100)))
    assert shows(image, (590, 60), "red")
    assert shows(image, (590 + 512, 60), "red")
    assert shows(image, (590, 40), NO_DATA)


@pytest.mark.parametrize(
    ("markers", "content", "reused"),
    [((), flat("red"), True), ((Marker(NULL_ISLAND),), flat("red"), False), ((), b"<html>", False)],
    ids=["plain", "marked", "not an image"],
)
def test_only_a_plain_static_map_is_cut_from(tmp_path, markers, content, reused):
    recorded = Picture.of_ground("google", MapView(NULL_ISLAND, 15, markers=markers), content)
    answer = Maps(snapshot_of(tmp_path, recorded)).answer(MapView(NULL_ISLAND, 15, 300, 300))
    assert bool(answer) == reused
