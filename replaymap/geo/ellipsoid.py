"""Distances and steps on the WGS-84 ellipsoid."""

import functools
from typing import TYPE_CHECKING

from replaymap.geo.point import Point

if TYPE_CHECKING:
    import pyproj


def geodesic_m(one: Point, other: Point) -> float:
    """The geodesic distance, as geopy measures it."""
    return float(_wgs84().inv(one.lon, one.lat, other.lon, other.lat)[2])


def moved(start: Point, heading: float, distance_m: float) -> Point:
    """The destination at a distance and compass heading from a point."""
    lon, lat, _ = _wgs84().fwd(start.lon, start.lat, heading, distance_m)
    return Point(round(lat, 7), round(lon, 7))


@functools.cache
def _wgs84() -> "pyproj.Geod":
    import pyproj

    return pyproj.Geod(ellps="WGS84")
