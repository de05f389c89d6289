import pytest

import replaymap
from replaymap.core.queries import Nearby, Search
from replaymap.core.records import Place
from replaymap.geo.point import Box, Point
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit

HOTEL, CAFE, BAR, PARK = "tourism=hotel", "amenity=cafe", "amenity=bar", "leisure=park"
CASES = [
    ("Kämp", HOTEL, "Hotel Kämp Helsinki", HOTEL, 40, 1),
    ("Starbucks", CAFE, "Starbucks Coffee", "amenity=restaurant", 20, 1),
    ("Saint Anne's Bakery", "shop=bakery", "St. Annes Bakery, Inc.", "shop=yes", 100, 1),
    ("Kaivopuisto", PARK, "Kaivopuisto", PARK, 400, 1),
    ("Torni", HOTEL, "Torni Bar", BAR, 10, 2),
    ("Forum", HOTEL, "Forum Galleria", HOTEL, 10, 2),
    ("Ekberg", CAFE, "Cafe Ekberg", CAFE, 300, 2),
    ("Pier 1 Cafe", CAFE, "Pier 2 Cafe", CAFE, 30, 2),
]


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    rows, address = [], {"city": "Helsinki", "country_code": "fi"}
    for n, (mapped, kind, listed, other_kind, apart_m, _) in enumerate(CASES):
        lat, lon = 60.1 + n / 50, 24.9
        extent = Box(lat - 0.005, lon - 0.01, lat + 0.005, lon + 0.01) if kind == PARK else None
        rows.append(Place("osm", f"W{n}", mapped, lat, lon, kind, address=address, extent=extent))
        lat += apart_m / 111_200
        rows.append(Place("overture", str(n), listed, lat, lon, other_kind, address=address))
    commit(folder := tmp_path_factory.mktemp("two-sources"), rows)
    return Simulator(replaymap.open(folder))


@pytest.mark.parametrize("n", range(len(CASES)), ids=[case[2] for case in CASES])
def test_a_place_that_two_sources_describe_is_listed_once(simulator, n):
    assert len(simulator.answer(Nearby(Point(60.1 + n / 50, 24.9), 600)).places) == CASES[n][-1]


@pytest.mark.parametrize("forgiving", [True, False])
def test_a_search_lists_it_once_too(simulator, forgiving):
    assert len(simulator.answer(Search("Kämp", forgiving=forgiving)).places) == 1
