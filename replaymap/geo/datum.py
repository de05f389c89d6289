"""The coordinate systems that providers and labels use, and conversion between them.

GCJ-02 is WGS-84 moved by some hundreds of metres in mainland China, Hong Kong and Macau, as AMAP
has it, and unmoved elsewhere. The outline is Natural Earth's, which is good to a kilometre or two.
BD-09 is Baidu's: GCJ-02 moved by about another kilometre, within the same outline.
"""

import enum
import functools
import itertools
import math
import re
from collections import defaultdict
from importlib import resources

import msgspec

from replaymap.errors import InputError
from replaymap.geo.point import Point

# GCJ-02 is defined on the Krasovsky 1940 ellipsoid.
_SEMI_MAJOR_AXIS_M = 6_378_245.0
_ECCENTRICITY_SQUARED = 0.006693421622965943

_BANDS_PER_DEGREE = 10

DATUM_CHOICES = "gcj02 (AMAP, Tencent), bd09 (Baidu) or wgs84 (GPS, OpenStreetMap)"


class Datum(enum.StrEnum):
    """A geodetic datum: the coordinate system that a latitude and longitude are in."""

    WGS84 = "wgs84"
    GCJ02 = "gcj02"
    BD09 = "bd09"


def datum_named(text: str) -> Datum:
    """The datum that a user means by `GCJ-02`, `WGS 84` or Baidu's own spelling, `bd09ll`."""
    try:
        return Datum(re.sub(r"[\W_]|ll$", "", text.lower()))
    except ValueError:
        raise InputError(f"no datum is called {text!r}: use {' or '.join(Datum)}") from None


def convert(point: Point, source: Datum, target: Datum) -> Point:
    """The same spot on the ground, in another datum."""
    if source == target:
        return point
    if source == Datum.GCJ02:
        point = to_wgs84(point)
    elif source == Datum.BD09:
        point = _from_bd09(point)
    if target == Datum.WGS84:
        return point
    return to_gcj02(point) if target == Datum.GCJ02 else _to_bd09(point)


def to_gcj02(point: Point) -> Point:
    """A WGS-84 position in GCJ-02."""
    if not is_shifted(point):
        return point
    north, east = _shift_degrees(point)
    return Point(point.lat + north, point.lon + east)


def to_wgs84(gcj02: Point) -> Point:
    """The inverse of `to_gcj02`.

    The shift lays a strip of China over its neighbours. A position there is read as China's.
    """
    if not _is_near_china(gcj02):
        return gcj02
    point = gcj02
    # The shift changes slowly, so each step gains more than two digits.
    for _ in range(4):
        north, east = _shift_degrees(point)
        point = Point(gcj02.lat - north, gcj02.lon - east)
    return point if is_shifted(point) else gcj02


def _to_bd09(point: Point) -> Point:
    return _baidu_shifted(to_gcj02(point)) if is_shifted(point) else point


def _from_bd09(bd09: Point) -> Point:
    gcj02 = bd09
    for _ in range(6):  # Fixed-point iteration, as in `to_wgs84`.
        shifted = _baidu_shifted(gcj02)
        gcj02 = Point(gcj02.lat + bd09.lat - shifted.lat, gcj02.lon + bd09.lon - shifted.lon)
    point = to_wgs84(gcj02)
    return bd09 if point == gcj02 else point


def _baidu_shifted(gcj02: Point) -> Point:
    """Baidu perturbs a position's polar coordinates, then adds a constant offset."""
    frequency = math.radians(3000)
    radius = math.hypot(gcj02.lon, gcj02.lat) + 2e-5 * math.sin(gcj02.lat * frequency)
    angle = math.atan2(gcj02.lat, gcj02.lon) + 3e-6 * math.cos(gcj02.lon * frequency)
    return Point(radius * math.sin(angle) + 0.006, radius * math.cos(angle) + 0.0065)


def is_shifted(point: Point) -> bool:
    """Whether the datums differ at a point."""
    return _is_near_china(point) and _is_within("rings", point)


def is_on_mainland(point: Point) -> bool:
    """Whether a point is in China, but not in Hong Kong or Macau."""
    return is_shifted(point) and not _is_within("special_regions", point)


def _is_within(outline: str, point: Point) -> bool:
    """A point-in-polygon test, by ray casting."""
    lat, lon = point.lat, point.lon
    is_inside = False
    for a, b in _edges_by_band(outline).get(_band(lat), ()):
        if (a.lat > lat) != (b.lat > lat):
            is_inside ^= lon < a.lon + (lat - a.lat) * (b.lon - a.lon) / (b.lat - a.lat)
    return is_inside


def _is_near_china(point: Point) -> bool:
    return 15 < point.lat < 55 and 72 < point.lon < 136


def _band(lat: float) -> int:
    return int(lat * _BANDS_PER_DEGREE)


@functools.cache
def _edges_by_band(outline: str) -> dict[int, list[tuple[Point, Point]]]:
    """An outline's edges, filed by latitude. This spares AMAP clients the import of shapely."""
    content = msgspec.json.decode(resources.files(__package__).joinpath("china.json").read_bytes())
    edges = defaultdict(list)
    for ring in content[outline]:
        for a, b in itertools.pairwise(Point(lat, lon) for lon, lat in ring):
            for band in range(_band(min(a.lat, b.lat)), _band(max(a.lat, b.lat)) + 1):
                edges[band].append((a, b))
    return edges


def _shift_degrees(point: Point) -> tuple[float, float]:
    """How far north and east GCJ-02 moves a point, by the publicly known series."""
    x, y = point.lon - 105, point.lat - 35
    root, ripple = math.sqrt(abs(x)), 20 * (math.sin(6 * math.pi * x) + math.sin(2 * math.pi * x))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.1 * x * y + 0.2 * root
    north_m += (ripple + _waves(y, 160)) * 2 / 3
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * x * y + 0.1 * root
    east_m += (ripple + _waves(x, 150)) * 2 / 3

    lat = math.radians(point.lat)
    squash = 1 - _ECCENTRICITY_SQUARED * math.sin(lat) ** 2
    meridian_radius_m = _SEMI_MAJOR_AXIS_M * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    parallel_radius_m = _SEMI_MAJOR_AXIS_M * math.cos(lat) / math.sqrt(squash)
    return math.degrees(north_m / meridian_radius_m), math.degrees(east_m / parallel_radius_m)


def _waves(degrees: float, swell_m: float) -> float:
    angle = math.pi * degrees
    short = 20 * math.sin(angle) + 40 * math.sin(angle / 3)
    return short + swell_m * (math.sin(angle / 12) + 2 * math.sin(angle / 30))
