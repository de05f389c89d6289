"""The shapes around a viewpoint, in metres east and north of it."""

from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replaymap.geo.point import Point
from replaymap.geo.tiles import Viewport, project, world_width_m
from replaymap.simulate.maps.atlas import Atlas
from replaymap.simulate.maps.parts import WORLD, Role
from replaymap.simulate.maps.style import BUILDING, STYLES, Style
from replaymap.simulate.streets.camera import Vectors

VIEW_DISTANCE_M: Final = 160
EYE_M: Final = 2.2

_ZOOM = 19
_TALLEST_M = 300
_SHED_PERIMETER_M, _SHED_HEIGHT_M = 45, 3.5
_GUESSED_HEIGHTS_M = np.array([10, 13, 16, 19])


class Walls(NamedTuple):
    """Those that face the viewpoint: the others are culled."""

    starts: Vectors
    ends: Vectors
    heights_m: Vectors
    seeds: NDArray[np.int64]
    """An arbitrary number for each building, the same from every spot."""


class Surroundings:
    def __init__(self, atlas: Atlas, spot: Point) -> None:
        self.atlas = atlas
        world_m = world_width_m(spot.lat)
        left, top = (value * world_m - VIEW_DISTANCE_M for value in project(spot))
        # On this map a pixel is a metre.
        window = Viewport(left, top, 2 * VIEW_DISTANCE_M, 2 * VIEW_DISTANCE_M, world_m)
        self._parts, pixels = atlas.select(window, _ZOOM)
        self.points = (pixels - VIEW_DISTANCE_M) * (1, -1)
        grid = np.rint(np.add(pixels, (left, top)) * (WORLD / world_m)).astype(np.int64) % WORLD
        self.walls = self._walls(grid)

    def parts(self, style: Style, role: Role) -> NDArray[Any]:
        is_style = self._parts["style"] == STYLES.index(style)
        return self._parts.compress(is_style & (self._parts["role"] & role.value > 0))

    def segments(self, parts: NDArray[Any]) -> tuple[Vectors, Vectors, NDArray[np.int64]]:
        """The start and end of each segment of some lines, and the index of its line."""
        owners, nth = group_indices(parts["count"] - 1)
        rows = parts["start"][owners] + nth
        starts, ends = self.points[rows], self.points[rows + 1]
        is_in_view = lengths(nearest_on(starts, ends)) < VIEW_DISTANCE_M
        kept = is_in_view & (lengths(ends - starts) > 0.01)
        return starts[kept], ends[kept], owners[kept]

    def _walls(self, grid: NDArray[np.int64]) -> Walls:
        rings = self.parts(BUILDING, Role.STROKE)
        seeds = (grid[rings["start"]] * (7919, 104_729)).sum(axis=1) % 1009
        owners, nth = group_indices(rings["count"] - 1)
        rows = rings["start"][owners] + nth
        sides = lengths(self.points[rows + 1] - self.points[rows])
        is_shed = np.bincount(owners, sides, len(rings)) < _SHED_PERIMETER_M
        guesses = np.where(is_shed, _SHED_HEIGHT_M, _GUESSED_HEIGHTS_M.take(seeds, mode="wrap"))
        heights = np.where(rings["height_m"] > 0, rings["height_m"].clip(2, _TALLEST_M), guesses)
        starts, ends, owners = self.segments(rings)
        facing = cross(starts, ends) > 0
        return Walls(starts[facing], ends[facing], heights[owners[facing]], seeds[owners[facing]])


def group_indices(counts: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For groups of these sizes, each member's group and its place in that group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - (counts.cumsum() - counts)[groups]


def lengths(vectors: Vectors) -> Vectors:
    return np.asarray(np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2))


def cross(first: Vectors, second: Vectors) -> Vectors:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def nearest_on(starts: Vectors, ends: Vectors) -> Vectors:
    """The point of each segment that is nearest to the origin."""
    steps = ends - starts
    along = -(starts * steps).sum(axis=-1) / (steps**2).sum(axis=-1).clip(1e-9)
    return np.asarray(starts + along.clip(0, 1)[..., None] * steps)
