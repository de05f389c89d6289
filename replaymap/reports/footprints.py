"""What a snapshot covers: each layer's footprint on a grid, and the areas that those make up.

DuckDB counts rows by grid cell, so the result has a bounded size however large the snapshot is.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import duckdb
import numpy as np
import shapely

from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
from replaymap.snapshot.sql import connect
from replaymap.snapshot.store import Snapshot

WORLDWIDE: Final = "Worldwide"

_CELL_DEGREES: Final = [2.0**power for power in range(-9, 4)]
_MOST_CELLS: Final = 2500
_GAP_DEGREES: Final = 0.25
"""Cells that are nearer than this belong to one area."""
_LARGEST_TOWN_M: Final = 100_000
_MOST_COUNTRIES_NAMED: Final = 3

# A shape counts at one corner of its box, since a road can run far out of an extract.
_BOXES: Final = """
    create temp view boxes as
    select origin, 'places' kind, lat south, lon west, lat north, lon east from places
    union all select origin, 'panoramas', lat, lon, lat, lon from panoramas
    union all select origin, 'shapes', extent.south, extent.west, extent.south, extent.west
        from shapes
    union all select origin, layer || ' images', extent.south, extent.west, extent.north,
        if(extent.east < extent.west, 180, extent.east) from pictures
    union all select origin, 'vector tiles', degrees(atan(sinh(pi() * (1 - 2 * (y + 1) / side)))),
        360 * x / side - 180, degrees(atan(sinh(pi() * (1 - 2 * y / side)))),
        360 * (x + 1) / side - 180
    from (
        select origin, 2 ** parts[1]::int side, parts[2]::int x, parts[3]::int y
        from (select origin, regexp_split_to_array(id, '[/+]') parts from tiles)
    )
"""


@dataclass(frozen=True)
class Footprint:
    name: str
    """Such as `osm places` or `landsat satellite images`."""
    cells: list[shapely.Polygon]
    counts: list[int]
    """How many rows each cell holds."""

    @property
    def is_worldwide(self) -> bool:
        west, _, east, _ = shapely.total_bounds(self.cells)
        return bool(east - west > 180 and self.cells[0].area >= 1)

    @property
    def outline(self) -> shapely.Geometry:
        return shapely.orient_polygons(shapely.union_all(self.cells).simplify(0))


@dataclass(frozen=True)
class CoveredArea:
    name: str
    box: Box
    counts: dict[str, int]
    """Rows, by the name of their footprint."""


def footprints(snapshot: Snapshot) -> list[Footprint]:
    """One for each origin's places, shapes, panoramas, tiles and images of the ground."""
    with connect({"main": snapshot}) as connection:
        connection.execute(_BOXES)
        estimates = ", ".join(f"approx_count_distinct({_cell(size)})" for size in _CELL_DEGREES)
        layers = connection.execute(f"""
            select origin, kind, [{estimates}] from boxes where south + west is not null
            group by all order by origin, kind
        """).fetchall()
        return [_footprint(connection, *layer) for layer in layers]


def covered_areas(layers: Sequence[Footprint]) -> list[CoveredArea]:
    """The clusters of nearby cells, with the most rows first, and last any worldwide layers."""
    local = [layer for layer in layers if not layer.is_worldwide]
    areas = sorted(_clusters(local), key=lambda area: -sum(area.counts.values()))
    if everywhere := {layer.name: sum(layer.counts) for layer in layers if layer.is_worldwide}:
        areas.append(CoveredArea(WORLDWIDE, Box(-60, -180, 75, 180), everywhere))
    return areas


def _cell(degrees: float) -> str:
    """SQL for the edges of the grid cells that a box touches, in the order of `shapely.box`."""
    west, south = (f"floor({edge} / {degrees})" for edge in ("west", "south"))
    east = f"greatest(ceil(east / {degrees}), {west} + 1)"
    return f"[{west}, {south}, {east}, greatest(ceil(north / {degrees}), {south} + 1)]"


def _footprint(
    connection: duckdb.DuckDBPyConnection, origin: str, kind: str, cell_counts: list[int]
) -> Footprint:
    fitting = (size for size, n in zip(_CELL_DEGREES, cell_counts, strict=True) if n <= _MOST_CELLS)
    degrees = next(fitting, _CELL_DEGREES[-1])
    query = f"""
        select {_cell(degrees)} cell, count(*) from boxes
        where origin = ? and kind = ? and south + west is not null group by cell order by cell
    """
    rows = connection.execute(query, [origin, kind]).fetchall()
    cells = [shapely.box(*(edge * degrees for edge in edges)) for edges, _ in rows]
    counts = [count for _, count in rows]
    # A box that contains others is a coarse level of a tile pyramid. It counts with one of those.
    pairs = shapely.STRtree(cells).query(cells, predicate="contains").T.tolist()
    overviews = {outer for outer, inner in pairs if outer != inner}
    for outer, inner in {outer: inner for outer, inner in pairs if inner not in overviews}.items():
        counts[inner] += counts[outer] * (outer != inner)
    kept = [at for at in range(len(cells)) if at not in overviews]
    return Footprint(f"{origin} {kind}", [cells[at] for at in kept], [counts[at] for at in kept])


def _clusters(layers: Sequence[Footprint]) -> Iterator[CoveredArea]:
    outlines = [layer.outline for layer in layers]
    grown = shapely.union_all(shapely.buffer(outlines, _GAP_DEGREES / 2, join_style="mitre"))
    regions = shapely.STRtree(shapely.get_parts(grown))
    members = defaultdict(list)
    for layer in layers:
        for at, region in regions.query(layer.cells, predicate="intersects").T.tolist():
            members[region].append((layer.name, layer.cells[at], layer.counts[at]))
    for rows in members.values():
        totals: Counter[str] = Counter()
        for name, _, count in rows:
            totals[name] += count
        _, cells, counts = zip(*rows, strict=True)
        box, fullest = _core(cells, counts), cells[np.argmax(counts)].centroid
        yield CoveredArea(_name(box, Point(fullest.y, fullest.x), cells), box, dict(totals))


def _core(cells: Sequence[shapely.Polygon], counts: Sequence[int]) -> Box:
    """The box around nearly all rows. An extract often has a few strays, such as a sea border."""
    edges = shapely.bounds(cells).T
    # NumPy's own `quantile` takes weights only from version 2.
    shares = np.take(counts, edges.argsort()).cumsum(axis=1) / sum(counts)
    ranks = (shares >= [[0.002], [0.002], [0.998], [0.998]]).argmax(axis=1)
    west, south, east, north = np.sort(edges)[range(4), ranks].tolist()
    return Box(south, west, north, east)


def _name(box: Box, centre: Point, cells: Sequence[shapely.Polygon]) -> str:
    """A town for a small area, and otherwise the countries that it has towns in."""
    if box.diagonal_m < _LARGEST_TOWN_M:
        if city := gazetteer.city_at(centre):
            return ", ".join(dict.fromkeys((city.name, city.country.name)))
    else:
        area = shapely.union_all(cells)
        shapely.prepare(area)
        towns = (town for town in gazetteer.towns() if town.point in box)
        countries = Counter(
            town.country.name for town in towns if shapely.contains_xy(area, town.lon, town.lat)
        )
        if named := [name for name, _ in countries.most_common(_MOST_COUNTRIES_NAMED)]:
            more = len(countries) - len(named)
            return f"In {', '.join(named)}" + (f" and {more} more" if more else "")
    town = gazetteer.nearest_town(box.centre)
    return f"Near {town.name}, {town.country.name}"
