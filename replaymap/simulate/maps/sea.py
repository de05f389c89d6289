"""Sea polygons. OpenStreetMap gives only coastlines, with the water on their right."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

_MARGIN = 0.04
"""As a share of the box's width and height. Far from the known coast, water would be a guess."""


def seas(coast: Sequence[shapely.Geometry], gap: float) -> Iterator[shapely.Polygon]:
    """The water in a box around each stretch of coast, which ends at a gap. y points south."""
    if not coast:
        return
    lines = shapely.get_parts(shapely.line_merge(shapely.GeometryCollection(coast), directed=True))
    boxes = _boxes(shapely.bounds(lines), gap / 2)
    for region in shapely.get_parts(shapely.union_all(boxes)):
        shapely.prepare(region)
        local = lines[shapely.contains(region, lines)]
        left, top, right, bottom = bounds = shapely.total_bounds(local)
        yield from _water_faces(local, _boxes(bounds, _MARGIN * (right - left + bottom - top) + 1))


def _boxes(bounds: NDArray[np.float64], margin: float) -> shapely.Geometry:
    return shapely.box(*(bounds + margin * np.array([-1, -1, 1, 1])).T)


def _water_faces(
    lines: Sequence[shapely.LineString], box: shapely.Polygon
) -> list[shapely.Polygon]:
    # An extract cuts its coast off, so each loose end is continued to the nearest edge.
    cuts = [_to_edge(end, box) for line in lines for end in line.boundary.geoms]
    network = shapely.union_all([box.exterior, *lines, *cuts])
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(network)))

    # Each segment votes, by its length, on the faces to either side of it.
    vertices, line_of = shapely.get_coordinates(lines, return_index=True)
    joined = line_of[1:] == line_of[:-1]
    starts, steps = vertices[:-1][joined], np.diff(vertices, axis=0)[joined]
    lengths = np.sqrt((steps**2).sum(axis=1)).clip(1)
    rightward = steps[:, ::-1] * (-1, 1) / lengths[:, None]
    votes = np.zeros(len(faces))
    for side in (1, -1):
        voters = shapely.STRtree(shapely.points(starts + steps / 2 + side * rightward))
        face, voter = voters.query(faces, predicate="contains")
        np.add.at(votes, face, side * lengths[voter])
    return list(faces[votes > 0])


def _to_edge(end: shapely.Point, box: shapely.Polygon) -> shapely.LineString:
    left, top, right, bottom = box.bounds
    exits = (left - 1, end.y), (right + 1, end.y), (end.x, top - 1), (end.x, bottom + 1)
    return min((shapely.LineString([end.coords[0], way]) for way in exits), key=shapely.length)
