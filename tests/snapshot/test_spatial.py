import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import replaymap
from replaymap import Box, Point
from replaymap.core.records import Place
from replaymap.snapshot.commit import commit

lats, lons = st.floats(-90, 90), st.floats(-180, 180)


def scattered(count, seed):
    chance = random.Random(seed)
    for n in range(count):
        lat = chance.choice([0.0, 90.0, -90.0, *[chance.uniform(-90, 90)] * 9])
        lon = chance.choice([0.0, 180.0, -180.0, *[chance.uniform(-180, 180)] * 9])
        extent = Box.around(Point(lat, lon), 500_000) if n % 10 == 0 else None
        yield Place("osm", str(n), lat=lat, lon=lon, extent=extent)


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snap")
    commit(folder, [*scattered(4500, seed=1), Place("osm", "nowhere", "No position")])
    commit(folder, scattered(300, seed=2))
    table = replaymap.open(folder).places
    assert len(table.segments) == 2
    return table


@pytest.fixture(scope="module")
def brute_force(places):
    bounded = sorted((place for place in places if place.bounds), key=lambda place: place.key)
    halves = [(place, place.bounds.halves()) for place in bounded]

    def touch(a, b):
        return a.south <= b.north and b.south <= a.north and a.west <= b.east and b.west <= a.east

    def search(box):
        sides = box.halves()
        return [place for place, own in halves if any(touch(a, b) for a in own for b in sides)]

    return search


@given(lats, lats, lons, lons)
@pytest.mark.slow
def test_the_rtree_equals_brute_force(places, brute_force, lat, other_lat, west, east):
    box = Box(min(lat, other_lat), west, max(lat, other_lat), east)
    assert places.intersecting(box) == brute_force(box)


def test_the_rtree_survives_fork_and_threads(places, brute_force):
    boxes = [Box(lat, -40, lat + 9, 40) for lat in range(-80, 80, 4)]
    expected = list(map(brute_force, boxes))

    def check():
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(places.intersecting, boxes)) == expected
        assert list(map(places.intersecting, boxes)) == expected

    check()
    workers = [multiprocessing.get_context("fork").Process(target=check) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
