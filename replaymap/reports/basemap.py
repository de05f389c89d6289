"""What a report's map shows beneath its points: towns, and a snapshot's streets up close."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Final

import msgspec
import numpy as np
import shapely
from numpy.typing import ArrayLike

from replaymap.core.imagery import Shape
from replaymap.core.shape_categories import Form
from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
from replaymap.simulate.maps import style
from replaymap.snapshot.schemas import R
from replaymap.snapshot.store import Snapshot
from replaymap.snapshot.table import Table

_TOWNS: Final = 1500
_CELL_DEGREES: Final = 0.01
_MOST_CELLS: Final = 200
_MOST_ROWS: Final = 20_000
_UNITS_PER_DEGREE: Final = 100_000  # As in map.js. A unit is about a metre.

_LAYERS: Final = {
    **dict.fromkeys((style.PARK, style.WOOD), "green"),
    style.WATER: "water",
    **dict.fromkeys((style.COAST, style.RIVER), "shore"),
    style.BUILDING: "building",
    **dict.fromkeys(style.ROADS, "road"),
}


class Basemap(msgspec.Struct, frozen=True):
    towns: list[tuple[str, float, float]]
    """Name, latitude and longitude, the largest first."""
    layers: dict[str, list[list[int]]]
    """Lines, rings and dots: x and y in small units, each pair a step from the one before."""
    credits: list[str]


def basemap(points: Iterable[Point] = (), snapshot: Snapshot | None = None) -> Basemap:
    """With a snapshot, its shapes or else its places where the points are densest.

    Restricted content is left out, so that the map alone never restricts a page.
    """
    towns = [(town.name, town.lat, town.lon) for town in gazetteer.towns()[:_TOWNS]]
    credits_ = dict.fromkeys(("Natural Earth", "GeoNames"))
    layers: dict[str, list[list[int]]] = defaultdict(list)
    if snapshot is not None:
        cells = _cells(points)
        shapes = _near(snapshot, snapshot.shapes, cells)
        for shape in shapes:
            for layer, line in _lines(shape):
                layers[layer].append(_steps(shapely.get_coordinates(line)))
        places = [] if layers else _near(snapshot, snapshot.places, cells)
        dots = filter(None, (place.point for place in places))
        layers["dot"] += (_steps([[dot.lon, dot.lat]]) for dot in dots)
        for origin in sorted({row.origin for row in (*shapes, *places)} - {"geonames"}):
            credits_[snapshot.terms[origin].credit] = None
    return Basemap(towns, dict(layers), list(credits_))


def _cells(points: Iterable[Point]) -> list[Box]:
    """The cells that hold points, the fullest first, and then their neighbours."""
    counts = Counter((point.lat // _CELL_DEGREES, point.lon // _CELL_DEGREES) for point in points)
    held = [cell for cell, _ in counts.most_common(_MOST_CELLS)]
    steps = list(itertools.product((-1, 0, 1), repeat=2))
    around = [(row + up, column + right) for row, column in held for up, right in steps]
    return [
        Box(*(edge * _CELL_DEGREES for edge in (row, column, row + 1, column + 1)))
        for row, column in list(dict.fromkeys(held + around))[:_MOST_CELLS]
    ]


def _near(snapshot: Snapshot, table: Table[R], cells: list[Box]) -> list[R]:
    rows: dict[str, R] = {}
    for cell in cells:
        if len(rows) < _MOST_ROWS:
            rows.update((row.key, row) for row in table.intersecting(cell))
    return [row for row in rows.values() if not snapshot.terms[row.origin].restricted]


def _lines(shape: Shape) -> Iterator[tuple[str, shapely.Geometry]]:
    geometry = shapely.from_wkb(shape.geometry, on_invalid="ignore")
    dimensions = shapely.get_dimensions(geometry)
    form = Form.AREA if dimensions == 2 else Form.LINE
    look = style.style_of(shape.category, form) if dimensions > 0 else None
    if look and (layer := _LAYERS.get(look)):
        for part in shapely.get_parts(shapely.simplify(geometry, 1 / _UNITS_PER_DEGREE)):
            yield layer, part.exterior if form is Form.AREA else part


def _steps(coordinates: ArrayLike) -> list[int]:
    units = np.rint(np.asarray(coordinates) * _UNITS_PER_DEGREE).astype(int)
    steps: list[int] = np.diff(units, axis=0, prepend=0).ravel().tolist()
    return steps
