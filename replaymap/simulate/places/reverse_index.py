"""What reverse geocoding knows of a segment's places without reading their rows."""

from pathlib import Path
from typing import Final

import numpy as np
from numpy.typing import NDArray

from replaymap.geo.point import Point
from replaymap.simulate.postings import load_array, term
from replaymap.snapshot.spatial import RTree

SPAN_STEP_DEG: Final = 1e-7


def road_hash(road: str) -> int:
    return term("r", road) & 0xFFFF_FFFF


class ReverseIndex:
    """By position: each place's role, its road, and the middle and half-size of its outline."""

    def __init__(self, folder: Path) -> None:
        self.roles = load_array(folder / "roles", np.uint8)
        self._roads = load_array(folder / "roads", np.uint32)
        self._spans = load_array(folder / "spans", np.int32).reshape(-1, 4)
        self.areas = RTree(folder)

    def are_on(self, road: str, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = self._roads[positions] == road_hash(road)
        return found

    def least_distances(
        self, positions: NDArray[np.int64], point: Point, lon_scale: float
    ) -> NDArray[np.float64]:
        """A lower bound on each place's distance in degrees."""
        lat, lon, height, width = self._spans[positions].T * SPAN_STEP_DEG
        across = np.abs(lon - point.lon)
        across = np.maximum(np.minimum(across, 360 - across) - width, 0) * lon_scale
        along = np.maximum(np.abs(lat - point.lat) - height, 0)
        bounds: NDArray[np.float64] = np.hypot(across, along) - 2 * SPAN_STEP_DEG
        return bounds
