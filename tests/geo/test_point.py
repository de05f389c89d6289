import pytest
from geographiclib.geodesic import Geodesic
from hypothesis import given
from hypothesis import strategies as st

from replaymap.errors import InputError
from replaymap.geo.point import EARTH_RADIUS_M, Box, Point

SPHERE = Geodesic(EARTH_RADIUS_M, 0)


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 360), st.floats(1, 1e7))
def test_distances_and_boxes_agree_with_geographiclib(lat, lon, heading, metres):
    end = SPHERE.Direct(lat, lon, heading, metres)
    start, point = Point(lat, lon), Point(end["lat2"], end["lon2"])
    assert start.distance_m(point) == pytest.approx(metres, abs=1e-3)
    assert point in Box.around(start, metres + 0.01)


def test_a_box_across_the_antimeridian_is_small():
    fiji = Box(-20, 177, -16, -179)
    assert fiji.centre == Point(-18, 179)
    assert (Point(-18, -179.5) in fiji, Point(-18, 0) in fiji) == (True, False)


@pytest.mark.parametrize(("lat", "lon"), [("nan", 0), (91, 0), (0, "inf"), ("", 0), (None, 0)])
def test_what_is_no_position_is_refused(lat, lon):
    with pytest.raises(InputError, match="latitude"):
        Point.parse(lat=lat, lon=lon)
