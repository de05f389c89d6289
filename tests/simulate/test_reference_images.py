"""Simulated maps, street views and panoramas change only with SIMULATOR_VERSION.

After raising it, run this file once: it writes the new version's references, to be looked at and
committed in place of the old. They are drawn from the demo snapshot (© OpenStreetMap contributors).
"""

import hashlib
import io
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

import replaymap
from replaymap.core.imagery import Panorama, Picture
from replaymap.core.queries import FindPanorama, MapView, Marker, StreetView
from replaymap.geo.point import Point
from replaymap.simulate.simulator import SIMULATOR_VERSION, Simulator
from tests.support.scenery import encoded, snapshot_of

REFERENCES = Path(__file__).parent / f"references-{SIMULATOR_VERSION}"
LIBRARIES = " ".join(f"{name} {version(name)}" for name in ("pillow", "deflate", "shapely"))

CENTRE, SHORE, ORIGIN = Point(60.1699, 24.9441), Point(60.1665, 24.9535), Point(0, 0)
NEAR_CENTRE = FindPanorama(near=CENTRE, radius_m=200)
DRAWN = {
    "town.png": MapView(CENTRE, 13, 200, 150),
    "shore.png": MapView(SHORE, 15.5, 260, 150, markers=(Marker(SHORE, label="A"),)),
    "block.png": MapView(Point(60.1688, 24.9425), 18, 160, 120, scale=2, language="en"),
    "street.jpg": StreetView(NEAR_CENTRE, 80, 0, 100, 240, 160),
    "signs.jpg": StreetView(NEAR_CENTRE, 170, 5, 60, 240, 160),
}
CUT_FROM_RECORDINGS = {
    "satellite.jpg": MapView(ORIGIN, 16.5, 96, 96, "satellite"),
    "sphere.jpg": StreetView(FindPanorama("t:sphere"), 200, 20, 70, 96, 64),
    "joined.jpg": StreetView(FindPanorama("t:flat"), 30, 0, 100, 96, 64),
}


@pytest.fixture(scope="module")
def demo():
    return Simulator(replaymap.open("demo@81ece36b0739"))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    y, x = np.mgrid[:256, :256]
    checks = np.dstack([x, y, (x // 32 + y // 32) % 2 * 255]).astype(np.uint8)
    square, wide = (encoded(Image.fromarray(each)) for each in (checks, checks[:128]))
    rows = [
        Picture.of_ground("t", MapView(ORIGIN, 16, 256, 256, "satellite"), square),
        Panorama("t", "sphere", lat=0, lon=0, spherical=True),
        Panorama("t", "flat", lat=1, lon=0),
        Picture.of_street("t:sphere", wide, heading=10),
        *(Picture.of_street("t:flat", square, heading=each, fov=90) for each in (0, 60)),
    ]
    return Simulator(snapshot_of(tmp_path_factory.mktemp("recorded"), *rows))


def reference(name, content):
    path = REFERENCES / name
    if not path.exists():
        REFERENCES.mkdir(exist_ok=True)
        path.write_bytes(content)
        (REFERENCES / "libraries.txt").write_text(LIBRARIES)
        pytest.fail(f"wrote {path}: look at it, and commit it")
    return path.read_bytes()


@pytest.mark.parametrize("name", [*DRAWN, *CUT_FROM_RECORDINGS])
def test_a_changed_image_needs_a_new_simulator_version(demo, recorded, name):
    answer = (
        demo.answer(DRAWN[name]) if name in DRAWN else recorded.answer(CUT_FROM_RECORDINGS[name])
    )
    now, before = answer.picture.content, reference(name, answer.picture.content)
    pixels = [np.asarray(Image.open(io.BytesIO(each)), int) for each in (now, before)]
    assert np.abs(pixels[0] - pixels[1]).mean() < 1
    # Other releases of these libraries may round otherwise.
    if (REFERENCES / "libraries.txt").read_text() == LIBRARIES:
        assert hashlib.sha256(now).hexdigest() == hashlib.sha256(before).hexdigest()


def test_changed_panoramas_or_links_need_a_new_simulator_version(demo):
    found = demo.answer(msgspec.structs.replace(NEAR_CENTRE, limit=8)).panoramas
    text = "".join(
        f"{each.key} {each.lat:.7f} {each.lon:.7f} to {link.panorama} at {link.heading:.2f}\n"
        for each in found
        for link in each.links
    )
    assert len(found) == 8
    assert text == reference("panoramas.txt", text.encode()).decode()
