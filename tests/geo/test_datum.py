import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replaymap.geo.datum import Datum, convert, is_shifted, to_gcj02, to_wgs84
from replaymap.geo.point import Point

SHIFTED = {
    "Beijing": (39.9087, 116.3975),
    "Kashgar": (39.47, 75.99),
    "Shaoyang": (27.223905, 111.438778),
    "Lhasa": (29.65, 91.12),
    "Mohe": (52.97, 122.54),
    "Sanya": (18.25, 109.51),
    "Xiamen": (24.48, 118.09),
    "Gulangyu": (24.447, 118.067),
    "Dandong": (40.13, 124.37),
    "Yangshan port": (30.62, 122.07),
    "Weizhou Island": (21.04, 109.11),
    "Hong Kong": (22.28, 114.16),
    "Macau": (22.19, 113.54),
}
UNSHIFTED = {
    "Seoul": (37.57, 126.98),
    "Taipei": (25.03, 121.57),
    "Kinmen": (24.43, 118.32),
    "Hanoi": (21.03, 105.85),
    "Ulaanbaatar": (47.92, 106.92),
    "Vladivostok": (43.12, 131.89),
    "Khabarovsk": (48.48, 135.08),
    "Delhi": (28.61, 77.21),
    "Kathmandu": (27.72, 85.32),
    "Almaty": (43.24, 76.89),
    "Fukuoka": (33.59, 130.40),
    "Null Island": (0.0, 0.0),
    "North Pole": (90.0, 180.0),
}


@pytest.mark.parametrize("name", SHIFTED)
def test_places_in_china_move_and_come_back(name):
    point = Point(*SHIFTED[name])
    moved = convert(point, Datum.WGS84, Datum.GCJ02)
    assert is_shifted(point)
    assert 100 < point.distance_m(moved) < 800
    assert convert(moved, Datum.GCJ02, Datum.WGS84).distance_m(point) < 0.01
    assert convert(point, Datum.GCJ02, Datum.GCJ02) == point


@pytest.mark.parametrize("name", UNSHIFTED)
def test_places_elsewhere_stay(name):
    point = Point(*UNSHIFTED[name])
    assert not is_shifted(point)
    assert to_gcj02(point) == to_wgs84(point) == point


def test_the_shift_is_the_one_that_other_implementations_give():
    moved = to_gcj02(Point(31.1774276, 121.5272106))
    assert moved.distance_m(Point(31.1753039, 121.5315419)) < 0.02


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(17, 54), st.floats(73, 135))
def test_a_round_trip_from_china_is_within_a_centimetre(lat, lon):
    point = Point(lat, lon)
    back = to_wgs84(to_gcj02(point))
    assert back.distance_m(point) < 0.01 or (is_shifted(back) and not is_shifted(point))


def test_bd09_agrees_with_a_published_pair():
    # Beijing railway station.
    gcj02, bd09 = Point(39.90245, 116.42703), Point(39.90851, 116.43351)
    assert convert(gcj02, Datum.GCJ02, Datum.BD09).distance_m(bd09) < 2
    assert convert(bd09, Datum.BD09, Datum.GCJ02).distance_m(gcj02) < 2


def test_bd09_round_trips_in_china_and_is_wgs84_elsewhere():
    for point in (Point(*degrees) for degrees in SHIFTED.values()):
        bd09 = convert(point, Datum.WGS84, Datum.BD09)
        assert bd09.distance_m(point) > 500
        assert convert(bd09, Datum.BD09, Datum.WGS84).distance_m(point) < 0.01
    for point in (Point(*degrees) for degrees in UNSHIFTED.values()):
        assert convert(point, Datum.WGS84, Datum.BD09) == point
        assert convert(point, Datum.BD09, Datum.WGS84) == point
