import pytest

from replaymap.core.queries import Reverse
from replaymap.geo.point import Point


@pytest.mark.parametrize(
    ("lat", "lon", "max_rank", "found"),
    [
        pytest.param(60.1701, 24.94405, 30, ["N3"], id="the nearest shop"),
        pytest.param(60.1706, 24.935, 30, ["W2"], id="a street, far from its middle"),
        pytest.param(60.1715, 24.94501, 30, ["N4"], id="a house of the nearest street"),
        pytest.param(60.1715, 24.94501, 26, ["W1"], id="no house when zoomed out"),
        pytest.param(60.1681, 24.9411, 30, ["W3"], id="the building around"),
        pytest.param(60.1687, 24.9427, 30, ["N5"], id="a shop in that building"),
        pytest.param(60.1702, 24.94425, 30, ["N3"], id="not what has closed"),
        pytest.param(10.0012, 10.001, 30, ["W51"], id="a street in a vast campus"),
        pytest.param(60.18, 24.96, 30, ["N2"], id="a suburb, with no street near"),
        pytest.param(60.17, 24.94, 16, ["N1"], id="the city"),
        pytest.param(60.17, 24.94, 4, ["660013"], id="the country"),
        pytest.param(-16.8, -179.99995, 30, ["N18"], id="a shop across the antimeridian"),
        pytest.param(-16.9, -179.9999, 30, ["W41"], id="a street across the antimeridian"),
        pytest.param(-90, -120, 30, ["N20"], id="the pole"),
        pytest.param(0.0, 0.0, 30, ["N21"], id="zero"),
        pytest.param(30, -40, 30, [], id="the open sea"),
    ],
)
def test_reverse_finds(ids, lat, lon, max_rank, found):
    assert ids(Reverse(Point(lat, lon), max_rank)) == found
