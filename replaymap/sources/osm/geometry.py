"""Operations on arrays of geometries that shapely lacks."""

import numpy as np
import shapely
from numpy.typing import NDArray

from replaymap.geo.point import Box
from replaymap.sources.osm.elements import Geometries


def is_ring(geometries: Geometries) -> NDArray[np.bool_]:
    """Whether each is a closed line with at least three corners."""
    found: NDArray[np.bool_] = shapely.is_closed(geometries) & (
        shapely.get_num_points(geometries) > 3
    )
    return found


def polygons_of(rings: Geometries) -> Geometries:
    corners, numbers = shapely.get_coordinates(rings, return_index=True)
    return shapely.polygons(shapely.linearrings(corners, indices=numbers)) if len(rings) else rings


def boxes_of(geometries: Geometries) -> list[Box]:
    west, south, east, north = shapely.bounds(geometries).T.tolist()
    return list(map(Box, south, west, north, east))


def nearest_in(
    tree: shapely.STRtree, geometries: Geometries
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each geometry, the first of the tree's that are nearest, and its distance."""
    first, distances = np.full(len(geometries), len(tree)), np.full(len(geometries), np.inf)
    (own, found), apart = tree.query_nearest(geometries, return_distance=True)
    np.minimum.at(first, own, found)
    distances[own] = apart
    return first, distances
