"""Panoramas from geotagged 360° photos, and synthetic ones along an extract's streets."""

import contextlib
import hashlib
import itertools
import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import shapely
from PIL import ExifTags, Image

from replaymap.agent.photos import position_in
from replaymap.core.imagery import SYNTHETIC, Link, Panorama, Picture, Shape
from replaymap.core.shape_categories import STREETS
from replaymap.core.terms import OSM
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.images import PHOTO_SUFFIXES, open_image, to_jpeg
from replaymap.sources.formats import files_under

log = logging.getLogger(__name__)

MAX_FILE_BYTES: Final = 128 * 2**20
MAX_WIDTH_PX: Final = 8192
"""A wider photo is reduced to this."""
SPACING_M: Final = 20

_Spot = tuple[float, float]
"""Longitude and latitude, as in a geometry."""


def read_panoramas(path: Path, origin: str) -> Iterator[Panorama | Picture]:
    """The 360° photos in a folder and those below it, or one photo. Others are skipped, aloud."""
    files = files_under(path) if path.is_dir() else [path]
    others = [file for file in files if file != path and file.suffix.lower() not in PHOTO_SUFFIXES]
    photos, skipped = sorted({*files} - {*others}), []
    for file in photos:
        try:
            yield from _read_photo(file, origin)
        except InputError as error:
            skipped.append(f"{file}: {error}")
    if len(skipped) == len(photos):
        raise InputError(skipped[0] if skipped else f"{path} holds no photo in a known format")
    for reason in skipped:
        log.warning("skipped %s", reason)
    if others:
        log.warning("skipped %d in no known photo format, such as %s", len(others), others[0])


def _read_photo(file: Path, origin: str) -> tuple[Panorama, Picture]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MB")
        content = file.read_bytes()
    except OSError as error:
        raise InputError(error.strerror) from error
    with open_image(content) as image:
        exif = image.getexif()
        gps, camera = exif.get_ifd(ExifTags.IFD.GPSInfo), exif.get_ifd(ExifTags.IFD.Exif)
        image.load()
    if abs(image.width - 2 * image.height) > 2:
        raise InputError(
            f"it is {image.width}x{image.height}, and a 360° photo is twice as wide as high"
        )
    if (point := position_in(gps)) is None:
        raise InputError("its EXIF has no GPS position")
    heading = _heading(gps, image.info.get("xmp") or b"")
    day = re.match(r"(\d{4})\D(\d\d)\D(\d\d)", str(camera.get(ExifTags.Base.DateTimeOriginal)))
    # Neither the id nor the picture may give the place away: no file name, no metadata.
    panorama = Panorama(
        origin,
        _opaque(content),
        lat=round(point.lat, 7),
        lon=round(point.lon, 7),
        heading=heading,
        date="-".join(day.groups()) if day else "",
        spherical=True,
    )
    image = image.convert("RGB")
    image.thumbnail((MAX_WIDTH_PX, MAX_WIDTH_PX), Image.Resampling.LANCZOS)
    return panorama, Picture.of_street(panorama.key, to_jpeg(image, 90), heading=heading)


def _heading(gps: dict[int, Any], xmp: bytes) -> float:
    """EXIF comes first: cameras with no compass still write a heading of 0 in their XMP."""
    poses = re.findall(rb"PoseHeadingDegrees\W+?(-?\d+(?:\.\d+)?)", xmp)
    for value in (gps.get(ExifTags.GPS.GPSImgDirection, math.nan), *poses):
        with contextlib.suppress(TypeError, ValueError):
            if math.isfinite(heading := float(value)):
                return round(heading % 360, 2)
    raise InputError("it has no heading (EXIF GPSImgDirection or XMP PoseHeadingDegrees)")


def _opaque(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def synthetic_panoramas(shapes: Iterable[Shape]) -> Iterator[Panorama]:
    """A panorama at each junction and about every 20 m between, linked along the streets."""
    neighbours: dict[_Spot, set[_Spot]] = defaultdict(set)
    for block in _blocks(shapes):
        for spot, other in itertools.pairwise(_spots_along(block)):
            if spot != other:
                neighbours[spot].add(other)
                neighbours[other].add(spot)
    if not neighbours:
        raise InputError("synthetic panoramas need streets: import an OpenStreetMap extract first")
    ids = {spot: _opaque(repr(spot).encode()) for spot in neighbours}
    for spot, others in sorted(neighbours.items()):
        here = _point(spot)
        steps = sorted((here.bearing(_point(other)), ids[other]) for other in others)
        yield Panorama(
            SYNTHETIC,
            ids[spot],
            lat=here.lat,
            lon=here.lon,
            heading=steps[0][0],
            credit=f"Synthetic, from data {OSM.credit}",
            spherical=True,
            links=tuple(Link(f"{SYNTHETIC}:{other}", heading) for heading, other in steps),
        )


def _blocks(shapes: Iterable[Shape]) -> Iterator[list[_Spot]]:
    """The streets, from each junction or dead end to the next."""
    roads = [shape.geometry for shape in shapes if shape.category in STREETS]
    lines = [line for line in shapely.from_wkb(sorted(roads)) if line.geom_type == "LineString"]
    # Split where ways share a node, and not wherever they cross: a bridge is no junction.
    uses = Counter(spot for line in lines for spot in line.coords)
    pieces = []
    for spots in (list(line.coords) for line in lines):
        cuts = [0, *(n for n, spot in enumerate(spots[1:-1], 1) if uses[spot] > 1), len(spots) - 1]
        pieces += [spots[start : end + 1] for start, end in itertools.pairwise(cuts)]
    for block in shapely.get_parts(shapely.line_merge(shapely.MultiLineString(pieces))):
        yield list(block.coords)


def _spots_along(block: list[_Spot]) -> Iterator[_Spot]:
    steps = list(itertools.pairwise(block))
    lengths_m = [_point(start).distance_m(_point(end)) for start, end in steps]
    spacing_m = sum(lengths_m) / max(1, round(sum(lengths_m) / SPACING_M))
    yield block[0]
    left_m, next_m = sum(lengths_m), spacing_m
    for ((lon, lat), (end_lon, end_lat)), length_m in zip(steps, lengths_m, strict=True):
        while next_m < length_m and left_m - next_m > spacing_m / 2:
            share = next_m / length_m
            yield round(lon + share * (end_lon - lon), 7), round(lat + share * (end_lat - lat), 7)
            next_m += spacing_m
        next_m, left_m = next_m - length_m, left_m - length_m
    yield block[-1]


def _point(spot: _Spot) -> Point:
    return Point(lat=spot[1], lon=spot[0])
