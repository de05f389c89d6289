"""A task's photo: where its EXIF says that it was taken, and how a model sees it."""

import functools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import PIL.Image
from PIL.ExifTags import GPS, IFD

from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.images import decode_photo, open_image
from replaymap.models.chat import Image


def gps_point(path: Path) -> Point | None:
    """Where EXIF says that a photo was taken."""
    with open_image(path) as photo:
        return position_in(photo.getexif().get_ifd(IFD.GPSInfo))


def position_in(gps: Mapping[int, Any]) -> Point | None:
    """The position in EXIF's GPS tags, if they have one."""
    try:
        lat = _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef])
        lon = _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef])
        # A camera with no fix writes zeros.
        return Point.parse(lat=lat, lon=lon) if lat or lon else None
    except (KeyError, TypeError, ValueError, ZeroDivisionError, InputError):
        return None


def _degrees(parts: Iterable[float], side: str) -> float:
    degrees = sum(float(part) / 60.0**place for place, part in enumerate(parts))
    return -degrees if side[:1].upper() in ("S", "W") else degrees


def fitted(pixels: PIL.Image.Image, area: tuple[int, int], multiple: int = 1) -> PIL.Image.Image:
    """The image with its area within a range, and each side a multiple of some pixels."""
    least, most = area
    size = [max(1, round(side / multiple)) * multiple for side in pixels.size]
    if not least <= math.prod(size) <= most:
        target, rounded = (most, math.floor) if math.prod(size) > most else (least, math.ceil)
        scale = math.sqrt(target / math.prod(pixels.size))
        size = [max(1, rounded(side * scale / multiple)) * multiple for side in pixels.size]
    return pixels.resize((size[0], size[1]), PIL.Image.Resampling.BICUBIC)


# A group's episodes all show one photo. The digest is here to tell a rewritten file from the old.
@functools.lru_cache(maxsize=64)
def shown_photo(path: str, sha256: str, area: tuple[int, int]) -> Image:
    """The photo as a model sees it: upright, sized, and without metadata."""
    return Image.of_pixels(fitted(decode_photo(Path(path)), area))
