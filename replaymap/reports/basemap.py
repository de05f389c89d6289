"""What a page's map shows beneath its markers: towns, and a snapshot's streets up close.

Coasts and borders are the same on every page, and are in templates/vendor.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

import msgspec
import numpy as np
import shapely

from replaymap.core.imagery import VECTOR_ORIGIN, Shape
from replaymap.core.shape_categories import Form
from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import Tile, tiles_in
from replaymap.simulate.maps import style
from replaymap.simulate.maps.parts import Role
from replaymap.simulate.maps.sea import seas
from replaymap.simulate.maps.tile_atlas import TileAtlas
from replaymap.simulate.maps.tile_parts import TileParts
from replaymap.snapshot.store import Snapshot

_LARGEST_TOWNS: Final = 600
_TOWNS_PER_SQUARE_DEGREE: Final = 5
_CELL_DEGREES: Final = 0.01
_MOST_CELLS: Final = 200
_MOST_SHAPES: Final = 20_000
_TILE_ZOOM: Final = 15
_DECIMALS: Final = 5
_METRE: Final = 1e-5
"""In degrees, roughly."""

_LAYERS: Final = {
    **dict.fromkeys((style.PARK, style.WOOD), "green"),
    style.WATER: "water",
    style.COAST: "coast",
    style.RIVER: "river",
    style.BUILDING: "building",
    **dict.fromkeys(style.ROADS, "road"),
}

_Feature = tuple[str, shapely.Geometry, str]
"""Its layer, geometry and name."""


class Basemap(msgspec.Struct, frozen=True):
    towns: list[tuple[str, float, float]]
    """Name, latitude and longitude, the most populous first."""
    layers: dict[str, list[str]]
    """Lines and rings as encoded polylines."""
    street_names: list[tuple[str, str]]
    """A name, and a polyline of the straight stretches along which it may be written."""
    credits: list[str]


def basemap(points: Iterable[Point], snapshot: Snapshot | None) -> Basemap:
    """Towns around every point and, with a snapshot, its streets where the points are densest.

    Restricted content is left out, so that the map alone never restricts a page.
    """
    points = list(points)
    shapes = _shapes_around(points, snapshot) if snapshot else []
    layers: dict[str, list[shapely.Geometry]] = defaultdict(list)
    streets: dict[str, list[shapely.Geometry]] = defaultdict(list)
    features = [(*part, shape.name) for shape in shapes for part in _parts(shape)]
    origins = sorted({shape.origin for shape in shapes})
    if snapshot and not features and (features := _tile_features_around(points, snapshot)):
        origins = [VECTOR_ORIGIN]
    for layer, part, name in features:
        layers[layer].append(part)
        if layer == "road" and name:
            streets[name].append(part)
    if coast := layers.pop("coast", None):
        layers["sea"] += _sea(coast)
    credits_ = [snapshot.terms[origin].credit for origin in origins] if snapshot else []
    return Basemap(
        towns=[(one.name, round(one.lat, 3), round(one.lon, 3)) for one in _towns_around(points)],
        layers={layer: list(_polylines(parts)) for layer, parts in layers.items()},
        street_names=[(name, line) for name, ways in streets.items() for line in _stretches(ways)],
        credits=["Natural Earth", "GeoNames", *dict.fromkeys(credits_)],
    )


def encode_polyline(line: shapely.Geometry, decimals: int = _DECIMALS) -> str:
    """Google's encoded polyline format, which takes about a third of the room of JSON."""
    units = np.rint(shapely.get_coordinates(line)[:, ::-1] * 10**decimals).astype(int)
    codes = bytearray()
    for step in np.diff(units, axis=0, prepend=0).ravel().tolist():
        rest = ~(step << 1) if step < 0 else step << 1
        while rest >= 32:
            codes.append(63 + 32 + rest % 32)
            rest //= 32
        codes.append(63 + rest)
    return codes.decode()


def _towns_around(points: Sequence[Point]) -> list[gazetteer.Entry]:
    """The world's largest, the largest of each square degree near a point, and each point's own."""
    squares = {(point.lat // 1, point.lon // 1) for point in points}
    room = dict.fromkeys(_with_neighbours(squares), _TOWNS_PER_SQUARE_DEGREE)
    towns = list(gazetteer.towns()[:_LARGEST_TOWNS])
    for town in gazetteer.towns():
        if room.get(square := (town.lat // 1, town.lon // 1)):
            room[square] -= 1
            towns.append(town)
    spots = {(round(point.lat, 2), round(point.lon, 2)): point for point in points}.values()
    towns += (gazetteer.city_at(spot) or gazetteer.nearest_town(spot) for spot in spots)
    return sorted({town.id: town for town in towns}.values(), key=lambda town: -town.population)


def _cells_around(points: Sequence[Point]) -> Iterator[Box]:
    """The grid cells that hold points, the fullest first, and then their neighbours."""
    counts = Counter((point.lat // _CELL_DEGREES, point.lon // _CELL_DEGREES) for point in points)
    cells = [cell for cell, _ in counts.most_common()]
    for row, column in dict.fromkeys((*cells, *_with_neighbours(cells[:_MOST_CELLS]))):
        yield Box(*(edge * _CELL_DEGREES for edge in (row, column, row + 1, column + 1)))


def _shapes_around(points: Sequence[Point], snapshot: Snapshot) -> list[Shape]:
    shapes: dict[str, Shape] = {}
    filled = 0
    for box in _cells_around(points):
        found = snapshot.shapes.intersecting(box)
        shapes.update((shape.key, shape) for shape in found)
        filled += bool(found)
        if filled >= _MOST_CELLS or len(shapes) >= _MOST_SHAPES:
            break
    return [shape for shape in shapes.values() if not snapshot.terms[shape.origin].restricted]


def _tile_features_around(points: Sequence[Point], snapshot: Snapshot) -> list[_Feature]:
    atlas, features = TileAtlas(snapshot.tiles), list[_Feature]()
    cells = itertools.islice(_cells_around(points), _MOST_CELLS if snapshot.tiles else 0)
    for tile in dict.fromkeys(tile for box in cells for tile in tiles_in(box, _TILE_ZOOM)):
        if len(features) < _MOST_SHAPES and (decoded := atlas.decoded(tile)):
            features += _tile_features(tile, decoded)
    return features


def _tile_features(tile: Tile, decoded: TileParts) -> Iterator[_Feature]:
    # Within so small a tile, latitude is as good as linear.
    box = tile.box
    size = box.east - box.west, box.south - box.north
    degrees = decoded.vertices * size + (box.west, box.north)
    polygons: list[tuple[str, list[Any]]] = []
    rows = decoded.parts[["style", "role", "names", "start", "count"]].tolist()
    for number, role, names, start, count in rows:
        part_style, path = style.STYLES[number], degrees[start : start + count]
        if (layer := _LAYERS.get(part_style)) is None:
            continue
        if role & Role.FILL:
            polygons.append((layer, [path]))
        elif role & Role.HOLE and polygons:
            polygons[-1][1].append(path)
        elif role == Role.STROKE and part_style.form is Form.LINE:
            yield layer, shapely.LineString(path), decoded.names(names)[0]
    yield from ((layer, shapely.Polygon(rings[0], rings[1:]), "") for layer, rings in polygons)


def _with_neighbours(cells: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    steps = list(itertools.product((-1, 0, 1), repeat=2))
    return [(row + up, column + right) for row, column in cells for up, right in steps]


def _parts(shape: Shape) -> Iterator[tuple[str, shapely.Geometry]]:
    geometry = shapely.from_wkb(shape.geometry, on_invalid="ignore")
    form = {1: Form.LINE, 2: Form.AREA}.get(int(shapely.get_dimensions(geometry)))
    part_style = style.style_of(shape.category, form) if form else None
    if part_style and (layer := _LAYERS.get(part_style)):
        yield from ((layer, part) for part in shapely.get_parts(geometry))


def _sea(coast: Sequence[shapely.Geometry]) -> list[shapely.Geometry]:
    to_metres = np.array([1, -1]) / _METRE
    lines = shapely.transform(coast, lambda degrees: degrees * to_metres)
    water = list(seas(list(lines), gap=math.sqrt(_MOST_CELLS) * _CELL_DEGREES / _METRE))
    return [shapely.transform(part, lambda metres: metres / to_metres) for part in water]


def _polylines(parts: Sequence[shapely.Geometry]) -> Iterator[str]:
    # With holes wound against their shells, one path under the nonzero rule draws a whole layer.
    for part in shapely.orient_polygons(shapely.simplify(parts, _METRE)):
        is_area = isinstance(part, shapely.Polygon)
        yield from map(encode_polyline, shapely.get_rings(part) if is_area else [part])


def _stretches(ways: Sequence[shapely.Geometry]) -> Iterator[str]:
    street = shapely.line_merge(shapely.GeometryCollection(ways))
    straight = shapely.segmentize(shapely.simplify(street, 12 * _METRE), 500 * _METRE)
    return map(encode_polyline, shapely.get_parts(straight))
