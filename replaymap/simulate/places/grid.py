"""A spatial grid for nearest-neighbour search: positions sorted by latitude strip, then longitude.

The points in a box can be counted by binary search, without reading them.
"""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replaymap.files import write_array
from replaymap.geo.point import Box, Point
from replaymap.ndarrays import Numbers
from replaymap.simulate.posting_lists import NO_NUMBERS
from replaymap.simulate.postings import load_array

_STRIP_DEG = 0.01
_FIRST_CIRCLE_M, _GROWTH, _FAR_M = 400, 2, 1e7
_STEPS_PER_DEG = 1 << 20
_STRIP = 512 * _STEPS_PER_DEG
_NOWHERE = 1 << 52
_AT_ONCE = 1 << 20


class Grid:
    def __init__(self, folder: Path) -> None:
        self._keys = load_array(folder / "grid.keys", np.int64)
        self._numbers = load_array(folder / "grid.numbers", np.uint32)

    @staticmethod
    def build(points: NDArray[np.float64], folder: Path) -> None:
        """`points` has a latitude and a longitude for each number, or NaN."""
        keys = np.empty(len(points), np.int64)
        for start in range(0, len(points), _AT_ONCE):
            lats, lons = points[start : start + _AT_ONCE].T
            own = np.floor(lats / _STRIP_DEG) * _STRIP + np.floor(lons * _STEPS_PER_DEG)
            keys[start : start + _AT_ONCE] = np.nan_to_num(own, nan=_NOWHERE)
        # `around` sorts what it finds, so the order of equal keys does not matter.
        numbers = keys.argsort().astype(np.uint32)
        keys.sort()
        count = keys.searchsorted(_NOWHERE)
        write_array(folder / "grid.keys", keys[:count])
        write_array(folder / "grid.numbers", numbers[:count])

    def around(
        self, centre: Point, count: int, least_m: float, most_m: float
    ) -> tuple[float, Numbers]:
        """A radius within two limits that holds about `count` points, and a superset of those."""
        radius_m = min(max(_GROWTH * least_m, _FIRST_CIRCLE_M), most_m)
        while True:
            starts, ends = self._runs(centre, radius_m)
            if (found := sum(ends) - sum(starts)) >= count or radius_m >= most_m:
                break
            # Places are seldom denser farther out, so a circle that is far too small grows faster.
            growth = _GROWTH if 16 * found > count or not found else _GROWTH**2
            radius_m = min(growth * radius_m if radius_m < _FAR_M else math.inf, most_m)
        runs = [
            self._numbers[start:end] for start, end in zip(starts, ends, strict=True) if end > start
        ]
        numbers = np.concatenate(runs) if runs else NO_NUMBERS.copy()
        numbers.sort()
        return radius_m, numbers

    def _runs(self, centre: Point, radius_m: float) -> tuple[list[int], list[int]]:
        """The starts and ends of stretches that hold all in a circle, and a few more."""
        box = Box.around(centre, radius_m + 0.001)  # Distances are rounded to the millimetre.
        south, north = (math.floor(lat / _STRIP_DEG) for lat in (box.south, box.north))
        strips = np.arange(south * _STRIP, (north + 1) * _STRIP, _STRIP)
        edges = [
            math.floor(lon * _STEPS_PER_DEG) + past
            for half in box.halves()
            for lon, past in ((half.west, 0), (half.east, 1))
        ]
        ends = self._keys.searchsorted(np.add.outer(strips, edges).ravel()).tolist()
        return ends[::2], ends[1::2]
