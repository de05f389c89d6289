import itertools

import pytest
import shapely

import replaymap
from replaymap.core.queries import Reverse
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places import reverse
from replaymap.snapshot.commit import commit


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


def test_the_index_gives_each_place_the_role_that_its_own_row_would(tmp_path):
    choices = {
        "origin": ["osm", "shops"],
        "name": ["", "Elm"],
        "category": ["", "building=yes", "leisure=park", "boundary=administrative"],
        "rank": [None, 16, 26],
        "names": [{}, {"addr:housename": "Elm"}],
        "address": [{}, {"house_number": "1"}],
        "geometry": [b"", shapely.box(0, 0, 1, 1).wkb, shapely.box(0, 0, 1, 1).boundary.wkb],
    }
    rows = (dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values()))
    commit(tmp_path, [Place(id=str(n), lat=0.0, lon=0.0, **row) for n, row in enumerate(rows)])
    ((segment, index),) = reverse.ReverseGeocoder(replaymap.open(tmp_path).places, None)._parts
    assert index.roles.tolist() == [reverse._role(place) for _, place in segment]
    assert len(set(index.roles.tolist())) == 5
