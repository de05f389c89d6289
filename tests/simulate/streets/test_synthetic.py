import itertools
import subprocess
import sys

import numpy as np
import pytest
import shapely
from PIL import Image

from replaymap.core.queries import FindPanorama, StreetView
from replaymap.geo.point import Point
from replaymap.simulate.streets.camera import Camera
from replaymap.simulate.streets.signs import sign_image
from replaymap.simulate.streets.views import StreetImagery
from replaymap.snapshot.store import open_snapshot
from replaymap.sources.panoramas import synthetic_panoramas
from tests.support.scenery import NULL_ISLAND, image_of, shape, shows, snapshot_of

SKY, ASPHALT = "#bcd8f0", "#55575c"


@pytest.fixture(params=[NULL_ISLAND, Point(64.7, 179.99999)], ids=["0, 0", "antimeridian"])
def street(tmp_path, request):
    """A street that runs north, with a house 10 m to its east and a shop behind the house."""
    origin = request.param
    house = "POLYGON ((10 -30, 22 -30, 22 30, 10 30, 10 -30))"
    shapes = [
        shape("LINESTRING (0 -60, 0 60)", origin, highway="residential", name="Long Street"),
        shape(house, origin, building="yes", height="12.2"),
        shape("POINT (13 0)", origin, amenity="cafe", name="Кафе 茶"),
        shape("POINT (40 0)", origin, shop="toys", name="Hidden"),
    ]
    streets = StreetImagery(snapshot_of(tmp_path, *shapes, *synthetic_panoramas(shapes)))
    return streets, streets.answer(FindPanorama(near=origin)).panoramas[0]


def look(street, *angles):
    streets, panorama = street
    return image_of(streets.answer(StreetView(FindPanorama(panorama.key), *angles)))


def test_buildings_and_streets_stand_where_the_map_has_them(street):
    # The roof is 10 m above the eye and 10 m away.
    assert shows(look(street, 90, 45), (320, 312), SKY)
    assert not shows(look(street, 90, 45), (320, 328), SKY)
    assert shows(look(street, 270), (320, 200), SKY)
    assert shows(look(street, 0), (320, 345), ASPHALT)
    assert not shows(look(street, 270), (320, 345), ASPHALT)
    assert shows(look(street, 0, -90), (320, 320), ASPHALT)


def test_signs_name_what_is_in_sight(street):
    streets, panorama = street
    road, cafe = streets.signs(panorama)
    assert (road.text, road.is_street) == ("Long Street", True)
    assert (cafe.text, cafe.distance_m, round(cafe.heading)) == ("Кафе 茶", 10, 90)


def test_a_sign_reads_the_right_way_round_in_large_letters(street):
    sign = street[0].signs(street[1])[1]
    x, y, depth = Camera(sign.heading, 0, 90, 640, 640).project(sign.plane.corners).T
    seen = look(street, sign.heading).crop(
        (x[0] / depth[0], y[0] / depth[0], x[2] / depth[2], y[2] / depth[2])
    )
    wanted = sign_image(sign.text, False).resize(seen.size, Image.Resampling.LANCZOS)
    assert seen.height >= 30
    assert np.corrcoef(np.ravel(seen.convert("L")), np.ravel(wanted.convert("L")))[0, 1] > 0.8


@pytest.mark.slow
def test_no_sign_hides_another():
    demo, pairs = open_snapshot("demo"), 0
    streets = StreetImagery(demo)
    for panorama in itertools.islice(demo.panoramas, 40):
        for sign, other in itertools.permutations(streets.signs(panorama), 2):
            own, theirs = (
                Camera(sign.heading, 0, 90, 640, 640).project(one.plane.corners)
                for one in (sign, other)
            )
            if theirs[:, 2].min() > 0:
                own, theirs = (shapely.Polygon(p[:, :2] / p[:, 2:]) for p in (own, theirs))
                assert own.intersection(theirs).area < 0.01 * own.area
                pairs += 1
    assert pairs > 300


def test_maps_and_synthetic_streets_need_no_extra():
    code = """
import sys
sys.modules.update(cv2=None, rasterio=None)
from replaymap.core.queries import *
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.store import open_snapshot
simulator, here = Simulator(open_snapshot("demo")), Point(60.1705, 24.9414)
assert simulator.answer(MapView(here, 17)) and simulator.answer(StreetView(FindPanorama(near=here)))
"""
    subprocess.run([sys.executable, "-c", code], check=True)
