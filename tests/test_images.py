import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from replaymap.core.imagery import Panorama, Picture
from replaymap.core.queries import FindPanorama, MapView, Marker, StreetView
from replaymap.errors import InputError, MissingExtraError
from replaymap.geo.point import Point
from replaymap.geo.tiles import Tile
from replaymap.images import decode, decode_photo, sized_lru_cache, to_jpeg, to_png
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot
from tests.support.scenery import at, encoded

STATION = Point(60.1705, 24.9414)


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


@pytest.mark.parametrize("size", [(1, 1), (37, 5)])
def test_png_is_lossless(size):
    assert decode(to_png(noise(*size))).tobytes() == noise(*size).tobytes()


def test_a_huge_image_is_refused_from_its_header():
    header = encoded(Image.new("1", (13_400, 13_300)))[:100]
    with pytest.raises(InputError, match="more than 178,000,000 pixels"):
        decode(header)


def test_a_jpeg_carries_no_metadata():
    exif = Image.Exif()
    exif[0x010E] = "Oslo"
    tagged = encoded(
        noise(8, 8), "JPEG", exif=exif, xmp=b"Oslo", comment="Oslo", icc_profile=b"Oslo"
    )
    assert tagged.count(b"Oslo") == 4
    assert to_jpeg(decode(tagged)) == to_jpeg(Image.fromarray(np.asarray(decode(tagged))))


def test_16_bit_grey_keeps_its_shades():
    grey = Image.fromarray(np.array([[0, 32896, 65535]], np.uint16))
    assert np.asarray(decode_photo(encoded(grey)))[0, :, 0].tolist() == [0, 128, 255]


def test_heic_is_decoded_upright_with_its_extra_and_refused_without(tmp_path, monkeypatch):
    exif, path = Image.Exif(), tmp_path / "a.heic"
    exif[0x0112] = 6  # The camera was on its side.
    pillow_heif.from_pillow(Image.new("RGB", (128, 64), "red")).save(path, exif=exif.tobytes())
    photo = decode_photo(path)
    assert (photo.size, photo.getpixel((9, 9))) == ((64, 128), pytest.approx((255, 0, 0), abs=4))
    with pytest.raises(InputError, match="not a whole image"):
        decode_photo(path.read_bytes()[:-80])
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(MissingExtraError, match=r"a\.heic is in HEIC format.*\[formats\]"):
        decode_photo(path)


def test_telling_an_image_s_type_loads_no_imaging_library():
    code = "import sys, replaymap.images; print({'PIL', 'numpy', 'deflate'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_cache_forgets_the_oldest_once_it_is_full():
    made = []

    @sized_lru_cache(1)
    def third_of_a_megabyte(name):
        made.append(name)
        return Image.new("RGB", (300, 280))

    for name in "abcadab":
        third_of_a_megabyte(name)
    assert "".join(made) == "abcdb"


def queries():
    for n in range(6):
        spot = at(40 * n, -25 * n, STATION)
        yield MapView(spot, 14.5 + n, 300, 300, markers=(Marker(spot, "A"),))
        yield MapView(STATION, 11.3 + n / 2, 200, 200, "satellite")
        for where in FindPanorama(near=spot, radius_m=99), FindPanorama("t:1"), FindPanorama("t:2"):
            yield StreetView(where, 45 * n, 9 * n - 18, 70 + 4 * n, 256, 192)


def digests(folder, threads=1, step=1):
    simulator = Simulator(open_snapshot(folder))
    with ThreadPoolExecutor(threads) as pool:
        answers = list(pool.map(simulator.answer, list(queries())[::step]))[::step]
    return [sha256(answer.picture.content).hexdigest() for answer in answers]


@pytest.mark.slow
def test_pictures_depend_on_neither_process_order_files_nor_simd(tmp_path):
    demo, photo = open_snapshot("demo"), to_jpeg(noise(1024, 512))
    rows = [
        *demo.shapes,
        *demo.panoramas,
        *(Panorama("t", name, lat=0, lon=0) for name in "12"),
        Picture.of_street("t:1", photo, heading=17),
        *(
            Picture.of_street("t:2", photo, heading=heading, pitch=pitch, fov=120)
            for heading in range(0, 360, 90)
            for pitch in (-25, 25)
        ),
        Picture.of_ground(
            "t", MapView(Tile.at(STATION, 11).centre, 11, 1024, 512, "satellite"), photo
        ),
    ]
    commit(tmp_path / "whole", rows)
    for part in rows[:500:-1], rows[:501]:
        commit(tmp_path / "pieces", part)
    plain_cpu = {
        "NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__),
        "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX2,AVX,FMA3,SSE4.2,SSE4.1",
        "OPENCV_IPP": "disabled",
        "JSIMD_FORCENONE": "1",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA",
        "PYTHONHASHSEED": "7",
        "REPLAYMAP_CACHE": str(tmp_path / "cache"),
    }
    code = "import sys, tests.test_images as t; print(*t.digests(sys.argv[1], step=-1))"
    command = [sys.executable, "-c", code, tmp_path / "pieces"]
    elsewhere = subprocess.check_output(command, env=os.environ | plain_cpu, text=True).split()
    assert digests(tmp_path / "whole", threads=4) == elsewhere
    assert len(set(elsewhere)) == 30
