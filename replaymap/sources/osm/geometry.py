"""Operations on arrays of geometries that shapely lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from replaymap.ndarrays import Ints, Mask
from replaymap.sources.osm.elements import Geometries

Degrees = NDArray[np.float64]

_FIRST_RADIUS_DEG, _GROWTH = 0.0003, 3
_QUERIES_AT_ONCE = 2048
_SLACK_DEG = 1e-10


def is_ring(geometries: Geometries) -> Mask:
    """Whether each is a closed line with at least three corners."""
    found: Mask = shapely.is_closed(geometries) & (shapely.get_num_points(geometries) > 3)
    return found


def polygons_of(rings: Geometries) -> Geometries:
    corners, numbers = shapely.get_coordinates(rings, return_index=True)
    return shapely.polygons(shapely.linearrings(corners, indices=numbers)) if len(rings) else rings


def area_within(lines: list[shapely.LineString]) -> shapely.Geometry:
    """What some lines enclose. GEOS may warn or fail if they cross where they share no node."""
    with np.errstate(invalid="ignore"):
        try:
            return shapely.build_area(shapely.multilinestrings(lines))
        except shapely.errors.GEOSException:
            return shapely.build_area(shapely.union_all(lines))


def wkb_of(geometries: Geometries) -> pa.Array:
    return pa.array(shapely.to_wkb(geometries, byte_order=1), pa.binary())


def extents_of(bounds: Degrees, is_unknown: Mask | None = None) -> pa.Array:
    """shapely's bounds as a column of `Box`."""
    west, south, east, north = bounds.T
    mask = None if is_unknown is None else pa.array(is_unknown)
    names = ["south", "west", "north", "east"]
    return pa.StructArray.from_arrays([south, west, north, east], names, mask=mask)


def gaps(bounds: Degrees, others: Degrees) -> Degrees:
    """The distance between each pair of boxes, which is at most that of what they hold."""
    apart = np.maximum(bounds[:, :2] - others[:, 2:], others[:, :2] - bounds[:, 2:]).clip(0)
    distances: Degrees = np.hypot(*apart.T) - _SLACK_DEG
    return distances


def owners_least(owners: Ints, values: NDArray[Any]) -> NDArray[Any]:
    """For each value, the least of its owner's. `owners` are in order."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    return np.minimum.reduceat(values, starts).repeat(np.diff(starts, append=len(owners)))


def least_of_each(owners: Ints, values: NDArray[Any]) -> Ints:
    """The index of each owner's least value, and of equals the first."""
    found = np.flatnonzero(values == owners_least(owners, values))
    return found[np.diff(owners[found], prepend=-1) > 0]


class NearestIndex:
    """Nearest-neighbour search in growing boxes, which measures only those that may win."""

    def __init__(self, geometries: Geometries) -> None:
        self._tree, self._bounds = shapely.STRtree(geometries), shapely.bounds(geometries)

    def nearest(
        self,
        geometries: Geometries,
        reach: float,
        allows: Callable[[Ints, Ints], Mask] | None = None,
    ) -> tuple[Ints, Degrees]:
        """For each geometry, the first that is nearest and its distance. Past `reach`, -1 and inf.

        `allows` gets pairs of the number of a geometry and that of a candidate.
        """
        first, distances = np.full(len(geometries), -1), np.full(len(geometries), np.inf)
        bounds, left = shapely.bounds(geometries), np.arange(len(geometries))
        radius = _FIRST_RADIUS_DEG / _GROWTH
        while len(left) and radius < reach:
            radius = min(radius * _GROWTH, reach)
            for some in np.array_split(left, len(left) // _QUERIES_AT_ONCE + 1):
                around = bounds[some] + (radius + _SLACK_DEG) * np.array((-1, -1, 1, 1))
                at, found = self._tree.query(shapely.box(*around.T))
                own = some[at]
                if allows:
                    own, found = own[is_allowed := allows(own, found)], found[is_allowed]
                own, found, apart = self._nearest_of(geometries, bounds, own, found)
                first[own], distances[own] = found, apart
            left = left[distances[left] > radius]
        first[left], distances[left] = -1, np.inf
        return first, distances

    def _nearest_of(
        self, geometries: Geometries, bounds: Degrees, own: Ints, found: Ints
    ) -> tuple[Ints, Ints, Degrees]:
        """Of some pairs, the nearest of each geometry."""
        at_least, apart = gaps(bounds[own], self._bounds[found]), np.full(len(own), np.inf)

        def measure(pairs: Ints) -> None:
            apart[pairs] = shapely.distance(
                geometries[own[pairs]], self._tree.geometries[found[pairs]]
            )

        measure(least_of_each(own, at_least))
        measure(np.flatnonzero((at_least <= owners_least(own, apart)) & np.isinf(apart)))
        order = np.flatnonzero(np.isfinite(apart))
        order = order[np.lexsort((found[order], own[order]))]
        best = order[least_of_each(own[order], apart[order])]
        return own[best], found[best], apart[best]
