"""Finding the areas and the country that a place lies in.

At each rank it takes the boundary that holds it, or else the nearest place node.
"""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from replaymap.core import ranks
from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
from replaymap.ndarrays import Ints, Mask
from replaymap.sources.osm.elements import Geometries
from replaymap.sources.osm.features import Features, postcodes_in
from replaymap.sources.osm.geometry import Degrees, gaps, least_of_each, owners_least
from replaymap.sources.osm.linking import ranks_below_parents
from replaymap.sources.osm.tags import ranks_of
from replaymap.tabular.arrays import values_of
from replaymap.tabular.cells import Cells, Entries
from replaymap.tabular.varints import rows_of

Parents = NDArray[np.int32]
"""A row for each place and a column for each rank, from large to small: an area's number, or -1."""

_TAGGED_RANKS = {
    f"addr:{value}": ranks_of("place", value, {}, dimensions=0).address
    for value in ("city", "suburb", "quarter", "neighbourhood")
}
_TAGGED_REACH_DEG = 0.02
# By rank, the divisor of the distance to a place node: a city's reaches four times a village's.
_SETTLEMENT_WEIGHT = {15: 5, 16: 4, 18: 2}


class Areas:
    def __init__(self, features: Features) -> None:
        is_part = (features.address_rank > ranks.COUNTRY) & (features.address_rank < ranks.STREET)
        parts = features.take(np.flatnonzero(is_part))
        self._reaches = _reaches(parts)
        shapely.prepare(self._reaches)
        self._tree, self._bounds = shapely.STRtree(self._reaches), shapely.bounds(self._reaches)
        self._centres = parts.centres
        every_rank = features.address_rank.copy()
        every_rank[is_part] = ranks_below_parents(parts, *self._touching(parts.centres))
        at = features.rows.schema.get_field_index("address_rank")
        self.features = Features(features.rows.set_column(at, "address_rank", pa.array(every_rank)))
        """All areas, with their final ranks."""
        self._parts = parts = self.features.take(np.flatnonzero(is_part))
        self._ranks, self._columns = np.unique(parts.address_rank, return_inverse=True)
        weights = [_SETTLEMENT_WEIGHT.get(rank, 1) for rank in parts.rank.tolist()]
        self._weights = np.where(parts.address_rank == ranks.CITY, weights, 1)
        self._own_parts = parts.own_parts().maps(len(parts))
        self._postcodes = postcodes_in(parts.tags, len(parts))
        # The parts that have each distinct name, in order.
        names = parts.names.values.dictionary_encode()
        pairs = np.unique(names.indices.to_numpy().astype(np.int64) << 32 | parts.names.rows)
        self._names, self._named = names.dictionary, pairs & 0xFFFF_FFFF
        self._name_starts = (pairs >> 32).searchsorted(np.arange(len(self._names) + 1))

    def parents_of(self, features: Features) -> Parents:
        """At each rank, the best area that lies within those chosen before it."""
        parts, centres = self._parts, features.centres
        probes = np.where(features.is_area, centres, features.geometries)
        unranked = np.where(features.is_point, features.rank, 23)
        limits = np.minimum(np.where(features.address_rank, features.address_rank, unranked), 25)
        owners, areas = self._touching(probes)
        chosen: Parents = np.full((len(features), len(self._ranks)), -1, np.int32)
        boundary, node = np.full((2, len(features)), -1)
        for column, rank in enumerate(self._ranks.tolist()):
            wanted = (self._columns[areas] == column) & (rank < limits[owners])
            own, area = owners[wanted], areas[wanted]
            fits = self._holds(boundary[own], area)
            fits &= self._holds(np.where(parts.is_area[area], -1, node[own]), area)
            own, area = self._best(own[fits], area[fits], probes, centres)
            is_outlined = parts.is_area[area]
            chosen[own, column], node[own] = area, np.where(is_outlined, -1, area)
            boundary[own[is_outlined]] = area[is_outlined]
        return chosen

    def with_tagged(self, parents: Parents, features: Features, tags: Entries) -> Parents:
        """With the nearby areas that tags such as `addr:suburb` name, unless they are there."""
        changed = parents.copy()
        for key, rank in _TAGGED_RANKS.items():
            names = tags.under(key)
            own, area = self._called(names.where(pc.not_equal(names.values, "")))
            is_known = np.isin(own, own[parents[own, self._columns[area]] == area])
            wanted = ~is_known & (abs(self._parts.address_rank[area] - rank) < 3)
            own, area = own[wanted], area[wanted]
            points = np.column_stack((features.lon[own], features.lat[own]) * 2)
            near = gaps(points, self._bounds[area]) <= _TAGGED_REACH_DEG
            centres = shapely.points(points[near, :2])
            near[near] = shapely.dwithin(self._reaches[area[near]], centres, _TAGGED_REACH_DEG)
            own, area = own[near], area[near]
            first = least_of_each(own, area)
            changed[own[first], self._columns[area[first]]] = area[first]
        return changed

    def parts_of(self, parents: Parents) -> Entries:
        """The parts of each row's address, from small to large."""
        rows, areas = _smallest_first(parents)
        return Entries.of_maps(self._own_parts.take(areas)).moved_to(rows)

    def postcodes_of(self, parents: Parents) -> pa.Array:
        """That of each row's smallest area that has one, or null."""
        rows, areas = _smallest_first(parents)
        return Cells.known(rows, self._postcodes.take(areas)).column(len(parents))

    def _touching(self, geometries: Geometries) -> tuple[Ints, Ints]:
        """The pairs of a geometry and a part whose reach it touches."""
        owners, areas = self._tree.query(geometries)
        # The areas are prepared, which a query with a predicate would not use.
        touch = shapely.intersects(self._reaches[areas], geometries[owners])
        return owners[touch], areas[touch]

    def _holds(self, outer: Ints, inner: Ints) -> Mask:
        """Whether each outer area, if there is one, holds the centre of the inner."""
        holds, is_asked = np.ones(len(outer), np.bool_), outer >= 0
        pairs, inverse = np.unique(outer[is_asked] << 32 | inner[is_asked], return_inverse=True)
        found = shapely.contains(self._reaches[pairs >> 32], self._centres[pairs & 0xFFFF_FFFF])
        holds[is_asked] = found[inverse]
        return holds

    def _best(
        self, own: Ints, area: Ints, probes: Geometries, centres: Geometries
    ) -> tuple[Ints, Ints]:
        """Each place's first choice: an outline that holds its centre, any other, or a node."""
        order = np.lexsort((area, own))
        own, area, is_outlined = own[order], area[order], self._parts.is_area[area[order]]
        has_rival, classes = np.bincount(own)[own] > 1, np.where(is_outlined, 1, 2)
        asked = has_rival & is_outlined
        classes[asked] -= shapely.intersects(self._reaches[area[asked]], centres[own[asked]])
        asked = has_rival & (classes == owners_least(own, classes))
        distances = np.where(has_rival, np.inf, 0)
        distances[asked] = shapely.distance(self._centres[area[asked]], probes[own[asked]])
        best = least_of_each(own, distances / self._weights[area])
        return own[best], area[best]

    def _called(self, names: Cells) -> tuple[Ints, Ints]:
        """The pairs of a name's row and a part that has the name."""
        numbers = Cells.known(names.rows, pc.index_in(names.values, self._names))
        starts, ends = (self._name_starts[numbers.values.to_numpy() + past] for past in (0, 1))
        return numbers.rows.repeat(ends - starts), self._named[rows_of(starts, ends - starts)]


class Countries:
    """A country's outline if the extract has it, and else the country of the nearest town."""

    def __init__(self, areas: Features) -> None:
        countries = areas.take(np.flatnonzero(areas.address_rank == ranks.COUNTRY))
        codes = countries.tags.under("ISO3166-1")
        self._outlines = {
            code.lower(): countries.geometries[at]
            for at, code in zip(codes.rows, values_of(codes.values), strict=True)
            if code.lower() in gazetteer.countries()
        }
        shapely.prepare(list(self._outlines.values()))
        self._near = functools.cache(self._nearest)

    def at(self, lons: Degrees, lats: Degrees) -> pa.Array:
        """The code of each position's country."""
        codes, left = np.empty(len(lons), object), np.arange(len(lons))
        for code, outline in self._outlines.items():
            inside = shapely.intersects_xy(outline, lons[left], lats[left])
            codes[left[inside]], left = code, left[~inside]
        points = zip(lats[left].tolist(), lons[left].tolist(), strict=True)
        codes[left] = [self._near(round(lat, 2), round(lon, 2)) for lat, lon in points]
        return pa.array(codes, pa.string())

    def _nearest(self, lat: float, lon: float) -> str:
        town = gazetteer.nearest_town(point := Point(lat, lon))
        if town.country_code in self._outlines:  # Leaving countries out reads all towns.
            town = gazetteer.nearest_town(point, not_in=self._outlines)
        return town.country_code


def _smallest_first(parents: Parents) -> tuple[Ints, NDArray[np.int32]]:
    rows, columns = (parents[:, ::-1] >= 0).nonzero()
    return rows, parents[:, ::-1][rows, columns]


def _reaches(areas: Features) -> Geometries:
    """Where addresses may name each area: its outline or, for a node, a box sized by its rank."""
    reaches = areas.geometries.copy()
    for at in np.flatnonzero(~areas.is_area):
        centre = Point(float(areas.lat[at]), float(areas.lon[at]))
        halves = Box.around(centre, ranks.reach_at(areas.rank[at])).halves()
        reaches[at] = shapely.union_all([shapely.box(*half.edges) for half in halves])
    return reaches
