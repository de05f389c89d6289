"""A spatial grid for nearest-neighbour search: positions sorted by latitude strip, then longitude.

The points in a box can be counted by binary search, without reading them.
"""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replaymap.files import write_array
from replaymap.geo.point import Box, Point
from replaymap.simulate.postings import Numbers, load_array

_STRIP_DEG = 0.01
_FIRST_CIRCLE_M, _GROWTH, _FAR_M = 400, 2, 1e7
_STEPS_PER_DEG = 1 << 20
_STRIP = 512 * _STEPS_PER_DEG


class Grid:
    def __init__(self, folder: Path) -> None:
        self._keys = load_array(folder / "keys", np.int64)
        self._numbers = load_array(folder / "numbers", np.uint32)

    @staticmethod
    def build(points: NDArray[np.float64], folder: Path) -> None:
        """`points` has a latitude and a longitude for each number, or NaN."""
        numbers = np.flatnonzero(~np.isnan(points[:, 0]))
        lats, lons = points[numbers].T
        keys = np.floor(lats / _STRIP_DEG).astype(np.int64) * _STRIP
        keys += np.floor(lons * _STEPS_PER_DEG).astype(np.int64)
        order = keys.argsort(kind="stable")
        write_array(folder / "keys", keys[order])
        write_array(folder / "numbers", numbers[order].astype(np.uint32))

    def around(
        self, centre: Point, count: int, least_m: float, most_m: float
    ) -> tuple[float, Numbers]:
        """A radius within two limits that holds about `count` points, and a superset of those."""
        radius_m = min(max(_GROWTH * least_m, _FIRST_CIRCLE_M), most_m)
        while (runs := self._runs(centre, radius_m))[1].sum() < count and radius_m < most_m:
            radius_m = min(_GROWTH * radius_m if radius_m < _FAR_M else math.inf, most_m)
        starts, lengths = runs
        shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
        return radius_m, np.sort(self._numbers[shifts + np.arange(len(shifts))])

    def _runs(self, centre: Point, radius_m: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The starts and lengths of stretches that hold all in a circle, and a few more."""
        box = Box.around(centre, radius_m + 0.001)  # Distances are rounded to the millimetre.
        south, north = (math.floor(lat / _STRIP_DEG) for lat in (box.south, box.north))
        strips = np.arange(south * _STRIP, (north + 1) * _STRIP, _STRIP)
        edges = [
            math.floor(lon * _STEPS_PER_DEG) + past
            for half in box.halves()
            for lon, past in ((half.west, 0), (half.east, 1))
        ]
        ends = self._keys.searchsorted(np.add.outer(strips, edges).ravel())
        return ends[::2], ends[1::2] - ends[::2]
