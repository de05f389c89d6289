import pytest
from hypothesis import given
from hypothesis import strategies as st

from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import MAX_LAT, Tile, Viewport, project, tiles_in, unproject

points = st.builds(Point, st.floats(-85, 85), st.floats(-180, 180))


def test_trafalgar_square_is_in_the_tile_that_tile_servers_give_it():
    assert Tile.at(Point(51.508, -0.128), 12) == Tile(12, 2046, 1362)


@given(points)
def test_projection_round_trips(point):
    assert unproject(*project(point)).distance_m(point) < 1e-3


@given(points, st.integers(0, 22))
def test_a_view_of_a_tile_has_the_tiles_corners(point, zoom):
    tile = Tile.at(point, zoom)
    window = Viewport.around(tile.centre, zoom, 256, 256)
    assert (window.left, window.top) == pytest.approx((256 * tile.x, 256 * tile.y), abs=1e-3)
    assert window.has_box


def test_the_poles_and_the_antimeridian_are_in_the_outermost_tiles():
    assert Tile.at(Point(90, -180), 3) == Tile(3, 0, 0)
    assert Tile.at(Point(-90, 180), 3) == Tile(3, 7, 7)
    assert Tile(0, 0, 0).box == Box(-MAX_LAT, -180, MAX_LAT, 180)


def test_a_box_across_the_antimeridian_has_tiles_on_both_sides():
    assert list(tiles_in(Box(-18, 179, -17, -179), 3)) == [Tile(3, 7, 4), Tile(3, 0, 4)]


def test_a_point_across_the_antimeridian_is_beside_the_centre():
    window = Viewport.around(Point(0, 179), 3, 100, 100)
    assert window.pixel(Point(0, -179)) == pytest.approx((50 + 2 * 2048 / 360, 50))
    assert window.box.west > window.box.east


@pytest.mark.parametrize("name", ["2/4/0", "2/0/-1", "-1/0/0", "99/0/0", "2/a/0"])
def test_a_tile_outside_the_grid_is_refused(name):
    zoom, x, y = name.split("/")
    with pytest.raises(InputError, match=name):
        Tile.parse(zoom=zoom, x=x, y=y)
