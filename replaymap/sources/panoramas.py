"""Panoramas from geotagged 360° photos, and synthetic ones along an extract's streets."""

import contextlib
import itertools
import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import shapely
from msgspec import structs
from PIL import ExifTags, Image

from replaymap.agent.photos import position_in
from replaymap.core.imagery import SYNTHETIC, Link, Panorama, Picture, Shape
from replaymap.core.shape_categories import STREETS
from replaymap.core.terms import OSM
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.images import PHOTO_SUFFIXES, open_image, to_jpeg
from replaymap.snapshot.manifest import short_hash
from replaymap.sources.formats import files_under
from replaymap.sources.panorama_lists import is_panorama_list, read_panorama_list

log = logging.getLogger(__name__)

MAX_FILE_BYTES: Final = 128 * 2**20
MAX_WIDTH_PX: Final = 8192
"""A wider photo is reduced to this."""
SPACING_M: Final = 20

_LonLat = tuple[float, float]


def read_panoramas(path: Path, origin: str) -> Iterator[Panorama | Picture]:
    """Reads one 360° photo, or those under a folder. Others are logged and skipped.

    A table in the folder may list their positions, which then replace those of their EXIF.
    """
    files = files_under(path) if path.is_dir() else [path]
    others = [file for file in files if file != path and file.suffix.lower() not in PHOTO_SUFFIXES]
    photos, skipped = sorted({*files} - {*others}), []
    lists = list(filter(is_panorama_list, others))
    others = [file for file in others if file not in lists]
    listed = _listed(lists, photos, origin)
    for file in photos:
        try:
            yield from _read_photo(file, origin, listed.get(file.stem))
        except InputError as error:
            skipped.append(f"{file}: {error}")
    if len(skipped) == len(photos):
        raise InputError(skipped[0] if skipped else f"{path} holds no photo in a known format")
    for reason in skipped:
        log.warning("skipped %s", reason)
    if others:
        log.warning("skipped %d in no known photo format, such as %s", len(others), others[0])


def _listed(lists: list[Path], photos: list[Path], origin: str) -> dict[str, Panorama]:
    """By the name of the photo's file, without its suffix."""
    listed: dict[str, Panorama] = {}
    counts = Counter(photo.stem for photo in photos)
    for path in lists:
        for name, panorama in read_panorama_list(path, origin):
            if counts[name] > 1 or listed.setdefault(name, panorama).point != panorama.point:
                raise InputError(f"{path}: two photos are called {name}: rename one")
    if missing := [name for name in listed if not counts[name]]:
        log.warning("skipped %d listed with no photo, such as %s", len(missing), missing[0])
    return listed


def _read_photo(file: Path, origin: str, listed: Panorama | None) -> tuple[Panorama, Picture]:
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
    panorama = listed or _from_metadata(origin, gps, camera, image.info.get("xmp") or b"")
    # The file name and the metadata are dropped, as they would leak the location to a model.
    panorama = structs.replace(panorama, id=panorama.id or short_hash(content)[:16])
    image = image.convert("RGB")
    image.thumbnail((MAX_WIDTH_PX, MAX_WIDTH_PX), Image.Resampling.LANCZOS)
    content = to_jpeg(image, 90)
    return panorama, Picture.of_street(panorama.key, content, heading=panorama.heading or 0)


def _from_metadata(
    origin: str, gps: dict[int, Any], camera: dict[int, Any], xmp: bytes
) -> Panorama:
    if (point := position_in(gps)) is None:
        raise InputError("its EXIF has no GPS position")
    day = re.match(r"(\d{4})\D(\d\d)\D(\d\d)", str(camera.get(ExifTags.Base.DateTimeOriginal)))
    return Panorama(
        origin,
        "",
        lat=round(point.lat, 7),
        lon=round(point.lon, 7),
        heading=_heading(gps, xmp),
        date="-".join(day.groups()) if day else "",
        spherical=True,
    )


def _heading(gps: dict[int, Any], xmp: bytes) -> float:
    """EXIF comes first: cameras with no compass still write a heading of 0 in their XMP."""
    poses = re.findall(rb"PoseHeadingDegrees\W+?(-?\d+(?:\.\d+)?)", xmp)
    for value in (gps.get(ExifTags.GPS.GPSImgDirection, math.nan), *poses):
        with contextlib.suppress(TypeError, ValueError):
            if math.isfinite(heading := float(value)):
                return round(heading % 360, 2)
    raise InputError("it has no heading (EXIF GPSImgDirection or XMP PoseHeadingDegrees)")


def synthetic_panoramas(shapes: Iterable[Shape]) -> Iterator[Panorama]:
    """A panorama at each junction and about every 20 m between, linked along the streets."""
    neighbours: dict[_LonLat, set[_LonLat]] = defaultdict(set)
    for segment in _street_segments(shapes):
        for vertex, other in itertools.pairwise(_positions_along(segment)):
            if vertex != other:
                neighbours[vertex].add(other)
                neighbours[other].add(vertex)
    if not neighbours:
        raise InputError("synthetic panoramas need streets: import an OpenStreetMap extract first")
    ids = {vertex: short_hash(repr(vertex))[:16] for vertex in neighbours}
    for vertex, others in sorted(neighbours.items()):
        here = _point(vertex)
        steps = sorted((here.bearing(_point(other)), ids[other]) for other in others)
        yield Panorama(
            SYNTHETIC,
            ids[vertex],
            lat=here.lat,
            lon=here.lon,
            heading=steps[0][0],
            credit=f"Synthetic, from data {OSM.credit}",
            spherical=True,
            links=tuple(Link(f"{SYNTHETIC}:{other}", heading) for heading, other in steps),
        )


def _street_segments(shapes: Iterable[Shape]) -> Iterator[list[_LonLat]]:
    """The streets, from each junction or dead end to the next."""
    roads = [shape.geometry for shape in shapes if shape.category in STREETS]
    lines = [line for line in shapely.from_wkb(sorted(roads)) if line.geom_type == "LineString"]
    # Split where ways share a node, and not wherever they cross: a bridge is no junction.
    uses = Counter(vertex for line in lines for vertex in line.coords)
    pieces = []
    for vertices in (list(line.coords) for line in lines):
        ends = 0, len(vertices) - 1
        cuts = [n for n, vertex in enumerate(vertices) if n in ends or uses[vertex] > 1]
        pieces += [vertices[start : end + 1] for start, end in itertools.pairwise(cuts)]
    for segment in shapely.get_parts(shapely.line_merge(shapely.MultiLineString(pieces))):
        yield list(segment.coords)


def _positions_along(segment: list[_LonLat]) -> Iterator[_LonLat]:
    steps = list(itertools.pairwise(segment))
    lengths_m = [_point(start).distance_m(_point(end)) for start, end in steps]
    spacing_m = sum(lengths_m) / max(1, round(sum(lengths_m) / SPACING_M))
    yield segment[0]
    left_m, next_m = sum(lengths_m), spacing_m
    for ((lon, lat), (end_lon, end_lat)), length_m in zip(steps, lengths_m, strict=True):
        while next_m < length_m and left_m - next_m > spacing_m / 2:
            share = next_m / length_m
            yield round(lon + share * (end_lon - lon), 7), round(lat + share * (end_lat - lat), 7)
            next_m += spacing_m
        next_m, left_m = next_m - length_m, left_m - length_m
    yield segment[-1]


def _point(vertex: _LonLat) -> Point:
    return Point(lat=vertex[1], lon=vertex[0])
