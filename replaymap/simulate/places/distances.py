"""Distances from a centre to many positions, which are rows of a latitude and a longitude."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from replaymap.geo.point import EARTH_RADIUS_M, Box, Point

Floats = NDArray[np.float64]

_METRES_PER_DEG = math.radians(EARTH_RADIUS_M)
_FEW_POINTS = 400


def distances_m(points: Floats, centres: Sequence[Point]) -> Floats:
    """A row for each centre. Millimetres hide that processors differ in a sine's last bit."""
    angles = [(math.radians(one.lat), math.radians(one.lon)) for one in centres]
    own = np.array([(lat, lon, math.cos(lat)) for lat, lon in angles])[:, :, None]
    radians = np.radians(points.T, order="C")
    sines = np.sin((radians - own[:, :2]) / 2)
    sines *= sines
    chord = np.sqrt(np.minimum(sines[:, 0] + sines[:, 1] * np.cos(radians[0]) * own[:, 2], 1))
    millimetres = np.rint(2 * EARTH_RADIUS_M * np.arcsin(chord) * 1000)
    # A place with no position is farther than any radius, but still matches a name.
    distances: Floats = np.fmin(millimetres / 1000, math.inf)
    return distances


def nearest(
    points: Floats, centre: Point, count: int, reach_m: float
) -> tuple[NDArray[np.intp], Floats]:
    """The rows and distances of the nearest within reach. Equals keep their order."""
    rows = np.arange(len(points))
    if len(points) > max(_FEW_POINTS, 4 * count):
        # Any `count` points bound the distance of the nearest, and so how far north those lie.
        north = np.abs(points[:, 0] - centre.lat)
        some = (north + np.abs(points[:, 1] - centre.lon)).argpartition(count)[:count]
        bound_m = min(distances_m(points[some], [centre]).max(initial=0), reach_m)
        rows = rows[~(north > (bound_m + 1) / _METRES_PER_DEG)]
        points = points.take(rows, axis=0)
    distances = distances_m(points, [centre])[0]
    order = distances.argsort(kind="stable")[:count]
    order = order[distances[order] <= reach_m]
    return rows[order], distances[order]


def are_inside(points: Floats, box: Box) -> NDArray[np.bool_]:
    lat, lon = points.T
    is_east, is_west = lon >= box.west, lon <= box.east
    between = is_east & is_west if box.west <= box.east else is_east | is_west
    inside: NDArray[np.bool_] = between & (lat >= box.south) & (lat <= box.north)
    return inside
