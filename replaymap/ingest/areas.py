"""Areas to record, and the cells that cover them.

Cells are map tiles, so that overlapping areas share their requests, and no request is centred on
the spot that an area was drawn around.
"""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Final, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from replaymap.errors import InputError, input_errors
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import MAX_ZOOM, Tile, project, world_width_m
from replaymap.sources import geojson

MAX_CELLS: Final = 250_000


class Area:
    """`outline` is in degrees of longitude and latitude."""

    def __init__(self, outline: shapely.Geometry) -> None:
        self.outline = outline
        shapely.prepare(outline)

    @classmethod
    def of_box(cls, box: Box) -> Self:
        return cls(shapely.union_all([_rectangle(half) for half in box.halves()]))

    @classmethod
    def world(cls) -> Self:
        return cls.of_box(Box(-90, -180, 90, 180))

    @classmethod
    def parse(cls, text: str) -> Self:
        """`WEST,SOUTH,EAST,NORTH` in degrees, or the path of a GeoJSON file of polygons."""
        if not re.fullmatch(r"[\d\s.,;+\[\]()-]+", text):
            return cls._of_file(Path(text))
        edges = re.findall(r"[\d.+-]+", text)
        if len(edges) != 4:
            raise InputError(f"a box is four numbers, WEST,SOUTH,EAST,NORTH, not {len(edges)}")
        box = Box.parse(edges)
        # West beyond east crosses the antimeridian, unless that would take in most of the world.
        if box.south >= box.north or 0 <= box.west - box.east <= 180:
            raise InputError(f"the box {text} is empty or inside out: write WEST,SOUTH,EAST,NORTH")
        return cls.of_box(box)

    @classmethod
    def _of_file(cls, path: Path) -> Self:
        shapes = []
        for number, feature in geojson.read_features(path):
            with input_errors(f"{path}, feature {number}", InputError):
                shapes += [geojson.shape_of(feature.geometry)] if feature.geometry else []
        outline = shapely.union_all([shapely.make_valid(shape) for shape in shapes if shape.area])
        if outline.is_empty:
            raise InputError(f"{path} has no polygon")
        if not cls.world().outline.covers(outline):
            raise InputError(f"{path} is not in degrees of longitude and latitude, in that order")
        return cls(outline)

    def __contains__(self, point: Point) -> bool:
        return bool(shapely.intersects_xy(self.outline, point.lon, point.lat))

    def touches(self, box: Box) -> bool:
        if (box.south, box.west) == (box.north, box.east):
            return Point(box.south, box.west) in self
        return bool(self.touches_each(np.array([box.edges]))[0])

    def touches_each(self, boxes: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For rows of west, south, east and north."""
        west, south, east, north = boxes.T
        found: NDArray[np.bool_] = shapely.intersects_xy(self.outline, west, south)
        crosses, is_wide = west > east, (west != east) | (south != north)
        halves = (
            (is_wide, west, np.where(crosses, 180, east)),
            (crosses, np.full_like(west, -180), east),
        )
        for has_half, left, right in halves:
            at = has_half & ~found
            found[at] = shapely.intersects(
                self.outline, shapely.box(left[at], south[at], right[at], north[at])
            )
        return found

    def clipped_to(self, box: Box) -> "Area":
        return Area(self.outline.intersection(_rectangle(box)))

    @property
    def map_share(self) -> float:
        """The share of the Web Mercator square that it fills."""
        return float(self._transformed(project).area)

    @property
    def width_m(self) -> float:
        """The side of a square of the same size."""
        return math.sqrt(self._share_of_world()) * world_width_m(self._lat())

    def in_datum(self, datum: Datum) -> "Area":
        def shifted(point: Point) -> tuple[float, float]:
            point = convert(point, Datum.WGS84, datum)
            return point.lon, point.lat

        return Area(self._transformed(shifted))

    def zoom_for(self, side_m: float) -> int:
        """The zoom of the largest cells that are no wider than this."""
        south, north = self.outline.bounds[1::2]
        widest_m = world_width_m(max(south, min(0, north)))
        return max(0, min(MAX_ZOOM, math.ceil(math.log2(widest_m / max(side_m, 1)))))

    def cells(self, zoom: int, within: Tile | None = None) -> list[Tile]:
        """The cells at a zoom that overlap the area."""
        count = 0 if within else self._share_of_world() * 4**zoom
        if count > MAX_CELLS:
            raise InputError(
                f"this area takes about {count:,.0f} requests to cover, and the limit is "
                f"{MAX_CELLS:,}: record it in parts"
            )
        cells = [within or Tile(0, 0, 0)]
        while True:
            cells = [cell for cell in cells if self.outline.intersects(_rectangle(cell.box))]
            if not cells or cells[0].zoom == zoom:
                return cells
            cells = [child for cell in cells for child in cell.children]

    def _transformed(self, move: Callable[[Point], tuple[float, float]]) -> shapely.Geometry:
        return shapely.transform(
            self.outline, lambda xy: np.reshape([move(Point(lat, lon)) for lon, lat in xy], (-1, 2))
        )

    def _lat(self) -> float:
        return float(self.outline.centroid.y)

    def _share_of_world(self) -> float:
        stretch = world_width_m(0) / world_width_m(self._lat())
        return float(self.outline.area) / 360**2 * stretch


def reach_m(cell: Tile) -> float:
    """The radius of the circle around a cell."""
    box = cell.box
    return max(cell.centre.distance_m(Point(lat, box.east)) for lat in (box.south, box.north))


def _rectangle(box: Box) -> shapely.Geometry:
    return shapely.box(*box.edges)
