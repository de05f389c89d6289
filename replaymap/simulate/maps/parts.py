"""Projecting shapes, and splitting them into simple parts that are quick to select and draw."""

import enum
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Final, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from replaymap.core.imagery import Shape
from replaymap.core.shape_categories import Form
from replaymap.geo.tiles import MAX_LAT, MAX_ZOOM, TILE_PX
from replaymap.parallel import batched
from replaymap.simulate.fonts import has_glyphs
from replaymap.simulate.maps import style as styles
from replaymap.simulate.maps.icons import icon_of
from replaymap.simulate.maps.sea import seas
from replaymap.simulate.maps.style import Style, style_of

WORLD: Final = 2**30
"""Parts lie on a Web Mercator grid this wide. Integers are the same on every CPU."""

_BATCH = 20_000
_MAX_VERTICES = 512
# A street's name runs along a segment that is straight to within this, in each range of zooms.
STRAIGHT_PX = 2.5
_LABEL_ZOOMS = ((12, 14), (15, MAX_ZOOM))
_SMALLEST_AREA_PX, _SMALLEST_NAMED_AREA_PX, SHORTEST_NAMED_LINE_PX = 1.5, 45, 30


class Role(enum.IntFlag):
    FILL = enum.auto()
    STROKE = enum.auto()
    LABEL = enum.auto()
    """One vertex to write a name at, or two to write it between."""
    HOLE = enum.auto()
    """In the last ring that is filled before it."""


class Part(NamedTuple):
    geometry: shapely.Geometry
    """A point, a line or a ring."""
    style: Style
    role: Role
    min_zoom: int
    max_zoom: int = MAX_ZOOM
    names: tuple[str, str] = ("", "")
    """Local and English."""
    height_m: float = 0
    origin: str = "osm"
    """Whose data the name is."""
    icon: int = 0


def parts_of(shapes: Iterable[Shape]) -> Iterator[Part]:
    lines: dict[Style, list[shapely.Geometry]] = defaultdict(list)
    named_lines: dict[tuple[Style, tuple[str, str]], list[shapely.Geometry]] = defaultdict(list)
    for shape, geometry in _on_grid(shapes):
        form = (Form.POINT, Form.LINE, Form.AREA)[shapely.get_dimensions(geometry)]
        if (style := style_of(shape.category, form)) is None:
            continue
        names = drawable_names(shape.name, shape.english_name)
        if form is Form.AREA:
            yield from _area_parts(geometry, style, names, shape.height_m or 0)
        elif form is Form.LINE:
            lines[style].append(geometry)
            if names[0]:
                named_lines[style, names].append(geometry)
        elif names[0]:
            spot, icon = geometry.centroid, icon_of(shape.category)
            yield Part(spot, style, Role.LABEL, style.min_zoom, names=names, icon=icon)
    for sea in seas(lines.pop(styles.COAST, []), gap=WORLD / 100_000):
        yield from _area_parts(sea, styles.SEA, ("", ""), 0)
    for style, ways in lines.items():
        for line in _merged(ways):
            yield Part(line, style, Role.STROKE, style.min_zoom)
    for (style, names), ways in named_lines.items():
        yield from _line_labels(_merged(ways), style, names)


def _merged(ways: list[shapely.Geometry]) -> NDArray[Any]:
    """OpenStreetMap splits a street at every change of tags."""
    return np.asarray(shapely.get_parts(shapely.line_merge(shapely.geometrycollections(ways))))


def _on_grid(shapes: Iterable[Shape]) -> Iterator[tuple[Shape, shapely.Geometry]]:
    for batch in batched(shapes, _BATCH):
        geometries = shapely.from_wkb([shape.geometry for shape in batch], on_invalid="ignore")
        geometries = shapely.transform(geometries, _to_grid)
        usable = shapely.get_num_coordinates(geometries) > 0
        yield from itertools.compress(zip(batch, geometries, strict=True), usable)


def _to_grid(lon_lat: NDArray[Any]) -> NDArray[Any]:
    lon, lat = lon_lat[:, 0].clip(-180, 180), np.radians(lon_lat[:, 1].clip(-MAX_LAT, MAX_LAT))
    x, y = lon / 360 + 0.5, 0.5 - np.arcsinh(np.tan(lat)) / (2 * np.pi)
    return np.column_stack((x * WORLD, y * WORLD)).round()


def drawable_names(local: str, english: str) -> tuple[str, str]:
    """Each name stands in for the other where that is missing, or in a script that we lack."""
    names = [name for name in (local, english) if name.strip() and has_glyphs(name)]
    return (names[0], names[-1]) if names else ("", "")


def _zoom_for(length: float, length_px: float) -> int:
    """The first zoom at which a length on the grid is at least so many pixels."""
    return min(MAX_ZOOM, int(length_px * WORLD / TILE_PX / max(length, 1)).bit_length())


def _area_parts(
    area: shapely.Geometry, style: Style, names: tuple[str, str], height_m: float
) -> Iterator[Part]:
    side = area.area**0.5
    min_zoom = max(style.min_zoom, _zoom_for(side, _SMALLEST_AREA_PX))
    if names[0]:
        label_zoom = max(style.min_zoom, min(18, _zoom_for(side, _SMALLEST_NAMED_AREA_PX)))
        yield Part(area.point_on_surface(), style, Role.LABEL, label_zoom, names=names)
    # With one winding order, a wall's direction says which way it faces.
    area = shapely.orient_polygons(area)
    if _is_simple(area):
        role = Role.FILL | Role.STROKE if style.edge else Role.FILL
        yield Part(area.exterior, style, role, min_zoom, height_m=height_m)
        return
    for piece in _simple_pieces(shapely.make_valid(area)):
        yield Part(piece.exterior, style, Role.FILL, min_zoom)
    for ring in shapely.get_rings(shapely.get_parts(area)) if style.edge else ():
        yield Part(ring, style, Role.STROKE, min_zoom, height_m=height_m)


def _is_simple(area: shapely.Geometry) -> bool:
    """Whether an area is one short ring."""
    return bool(
        isinstance(area, shapely.Polygon)
        and shapely.get_num_interior_rings(area) == 0
        and shapely.get_num_coordinates(area) <= _MAX_VERTICES
    )


def _simple_pieces(area: shapely.Geometry) -> Iterator[shapely.Polygon]:
    """Bisects an area until no piece has a hole or too many vertices."""
    pending = [area]
    while pending:
        piece = pending.pop()
        if hasattr(piece, "geoms"):
            pending += piece.geoms
        elif piece.area < 1:
            continue
        elif _is_simple(piece):
            yield piece
        else:
            left, top, right, bottom = piece.bounds
            holes = piece.interiors
            cut = (holes[0] if len(holes) == 1 else piece).envelope.centroid
            if right - left > bottom - top:
                halves = shapely.box([left, cut.x], top, [cut.x, right], bottom)
            else:
                halves = shapely.box(left, [top, cut.y], right, [cut.y, bottom])
            pending += list(shapely.intersection(piece, halves))


def _line_labels(lines: NDArray[Any], style: Style, names: tuple[str, str]) -> Iterator[Part]:
    """Label anchors on the straight segments of a street."""
    for low, high in _LABEL_ZOOMS:
        tolerance = STRAIGHT_PX * WORLD / TILE_PX / 2 ** (low + 1)
        for line in shapely.simplify(lines, tolerance, preserve_topology=False):
            for segment in map(shapely.LineString, itertools.pairwise(line.coords)):
                fits_from = _zoom_for(segment.length, SHORTEST_NAMED_LINE_PX)
                if (min_zoom := max(low, style.min_zoom + 1, fits_from)) <= high:
                    yield Part(segment, style, Role.LABEL, min_zoom, high, names)
