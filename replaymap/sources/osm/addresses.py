"""Computing each place's address by Nominatim's rules.

A shop or house takes the address of its street. A street takes, at each rank, the boundary that
holds it or else the nearest place node. Distances are in plain degrees, as they are in Nominatim.
"""

import functools
import statistics
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from replaymap.core import ranks
from replaymap.geo import gazetteer
from replaymap.geo.hilbert import hilbert_order
from replaymap.geo.point import Box, Point
from replaymap.sources.osm.elements import Geometries
from replaymap.sources.osm.features import (
    Address,
    AddressCollector,
    OsmPlace,
    address_tags,
    own_parts,
    postcode_in,
)
from replaymap.sources.osm.geometry import nearest_in
from replaymap.sources.osm.tags import ranks_of
from replaymap.text.spellings import Words, spellings

_STREET_REACH_DEG = 0.015
_ANY_ROAD_REACH_DEG = 0.05
_POSTCODE_REACH_DEG = 0.045
_TAGGED_RANKS = {
    f"addr:{value}": ranks_of("place", value, {}, dimensions=0).address
    for value in ("city", "suburb", "quarter", "neighbourhood")
}
# By rank, the divisor of the distance to a place node: a city's reaches four times a village's.
_SETTLEMENT_WEIGHT = {15: 5, 16: 4, 18: 2}


class _Parents(NamedTuple):
    areas: tuple[OsmPlace, ...]
    """From large to small."""
    country: str


class AddressResolver:
    """Finds a place's street, enclosing areas, postcode and country, with R-trees."""

    def __init__(self, collector: AddressCollector) -> None:
        self._collector = collector
        self.areas = _linked(collector.areas, collector.relations.labels)
        self._parts = [
            area for area in self.areas if ranks.COUNTRY < area.address_rank < ranks.STREET
        ]
        self._reaches = {area: _reach(area) for area in self._parts}
        self._part_tree = shapely.STRtree(list(self._reaches.values()))
        _rank_below_parents(self._parts, self._part_tree)
        self._parts_named: dict[str, list[OsmPlace]] = defaultdict(list)
        for area in self._parts:
            for name in set(area.names.values()):
                self._parts_named[name].append(area)
        self._countries = {
            code.lower(): area.geometry
            for area in self.areas
            if area.address_rank == ranks.COUNTRY
            and (code := area.tags.get("ISO3166-1", "")).lower() in gazetteer.countries()
        }
        shapely.prepare([*self._countries.values(), *self._reaches.values()])
        _sort_by_hilbert_curve(collector.streets)
        self._street_tree = shapely.STRtree([street.geometry for street in collector.streets])
        self._street_numbers = {street.id: at for at, street in enumerate(collector.streets)}
        self._streets_named: dict[Words, list[int]] = defaultdict(list)
        for at, street in enumerate(collector.streets):
            for spelling in _spellings_of(street):
                self._streets_named[spelling].append(at)
        self._street_parents: dict[OsmPlace, _Parents] = {}
        self._country_near = functools.cache(self._nearest_country)
        self._postcodes = _postcode_centres(collector.postcodes, self._countries_at)
        # Many addresses share these.
        self._holds = functools.lru_cache(maxsize=1 << 16)(self._holds_centre)
        self._ending = functools.lru_cache(maxsize=1 << 14)(_ending)

    def addresses(self, features: list[OsmPlace]) -> list[Address]:
        """The parts of each feature's address, without its own name."""
        borrowed = self._collector.borrowed
        houses = {
            house: address_tags(house.tags) or borrowed.get(house.id, {})
            for house in features
            if house.rank >= ranks.ADDRESS
        }
        streets = self._streets_of(houses)
        parents = self._parents_of([streets.get(feature, feature) for feature in features])
        postcodes = {}
        for feature, (areas, _) in zip(features, parents, strict=True):
            street = streets.get(feature)
            postcodes[feature] = (
                postcode_in(houses.get(feature, feature.tags))
                or (street and postcode_in(street.tags))
                or _postcode_of(areas)
            )
        postcodes |= self._near_postcodes(
            (one, own.country)
            for one, own in zip(features, parents, strict=True)
            if not postcodes[one]
        )
        addresses = []
        for feature, (areas, country) in zip(features, parents, strict=True):
            tags = houses.get(feature, {})
            start = (
                [("house_number", tags["addr:housenumber"])] if "addr:housenumber" in tags else []
            )
            if _is_by_place(tags):
                start.append(("locality", tags["addr:place"]))
            elif street := streets.get(feature):
                start.append(("road", street.name))
            for tagged in list(self._tagged_areas(feature, tags, areas)) if tags else ():
                others = (area for area in areas if area.address_rank != tagged.address_rank)
                areas = tuple(sorted([*others, tagged], key=lambda area: area.address_rank))
            addresses.append(start + self._ending(areas, postcodes[feature], country))
        return addresses

    def _streets_of(self, houses: dict[OsmPlace, dict[str, str]]) -> dict[OsmPlace, OsmPlace]:
        """The nearest piece of the street that a relation or a tag names, or else of any street."""
        wanted = [house for house, tags in houses.items() if not _is_by_place(tags)]
        outlines = shapely.envelope(np.array([house.geometry for house in wanted], object))
        groups: dict[tuple[int, ...] | str, list[int]] = defaultdict(list)
        for at, house in enumerate(wanted):
            ways = self._collector.relations.streets.get(house.id, ())
            members = tuple(
                self._street_numbers[way] for way in ways if way in self._street_numbers
            )
            groups[members or houses[house].get("addr:street", "")].append(at)
        chosen = np.full(len(wanted), -1)
        for street, group in groups.items():
            if len(pieces := np.unique(self._pieces_of(street))):
                tree = shapely.STRtree(self._street_tree.geometries[pieces])
                first, distances = nearest_in(tree, outlines[group])
                chosen[group] = np.where(distances < _STREET_REACH_DEG, pieces[first], -1)
        first, distances = nearest_in(self._street_tree, outlines[chosen < 0])
        chosen[chosen < 0] = np.where(distances <= _ANY_ROAD_REACH_DEG, first, -1)
        pairs = zip(wanted, chosen.tolist(), strict=True)
        return {house: self._collector.streets[at] for house, at in pairs if at >= 0}

    def _pieces_of(self, street: tuple[int, ...] | str) -> Sequence[int]:
        if isinstance(street, tuple):
            return street
        return [at for words in spellings(street) for at in self._streets_named.get(words, ())]

    def _tagged_areas(
        self, feature: OsmPlace, tags: dict[str, str], known: Iterable[OsmPlace]
    ) -> Iterator[OsmPlace]:
        """The nearby areas that tags such as `addr:suburb` name, besides those known."""
        for key, rank in _TAGGED_RANKS.items():
            name = tags.get(key)
            if name and all(name not in area.names.values() for area in known):
                for area in self._parts_named.get(name, ()):
                    is_alike = abs(area.address_rank - rank) < 3
                    if is_alike and shapely.dwithin(self._reaches[area], feature.centre, 0.02):
                        yield area
                        break

    def _parents_of(self, features: list[OsmPlace]) -> list[_Parents]:
        known = self._street_parents
        new = list({feature: None for feature in features if feature not in known})
        centres = np.array([one.centre for one in new], object)
        probes = np.array([one.centre if one.is_area else one.geometry for one in new], object)
        owners, parts = self._part_tree.query(probes)
        # The areas are prepared, which a query with a predicate would not use.
        touch = shapely.intersects(self._part_tree.geometries[parts], probes[owners])
        owners, parts = owners[touch], parts[touch]
        areas = [self._parts[at] for at in parts.tolist()]
        distances = shapely.distance(
            np.array([one.centre for one in areas], object), probes[owners]
        )
        holds = shapely.intersects(self._part_tree.geometries[parts], centres[owners])
        keys = np.reshape(list(map(_precedence, areas)), (-1, 3))
        rank, is_node, weight = keys.T
        order = np.lexsort(
            (parts, distances / weight, ~holds & (is_node == 0), is_node, rank, owners)
        )
        candidates: list[list[OsmPlace]] = [[] for _ in new]
        for owner, at in zip(owners[order].tolist(), order.tolist(), strict=True):
            candidates[owner].append(areas[at])
        chosen = map(_Parents, map(self._nested, new, candidates), self._countries_at(centres))
        found = dict(zip(new, chosen, strict=True))
        known.update(pair for pair in found.items() if pair[0].id in self._street_numbers)
        return [found.get(feature) or known[feature] for feature in features]

    def _nested(self, feature: OsmPlace, candidates: list[OsmPlace]) -> tuple[OsmPlace, ...]:
        """At each rank, the first candidate that lies within those chosen before it."""
        limit = min(feature.address_rank or (feature.rank if feature.is_point else 23), 25)
        chosen: list[OsmPlace] = []
        boundary = node = None
        for area in candidates:
            is_taken = chosen and chosen[-1].address_rank == area.address_rank
            if is_taken or area.address_rank >= limit or area is feature:
                continue
            if self._holds(boundary, area) and (area.is_area or self._holds(node, area)):
                chosen.append(area)
                boundary, node = (area, None) if area.is_area else (boundary, area)
        return tuple(chosen)

    def _holds_centre(self, outer: OsmPlace | None, area: OsmPlace) -> bool:
        return outer is None or bool(self._reaches[outer].contains(area.centre))

    def _countries_at(self, points: Geometries) -> list[str]:
        lons, lats = shapely.get_coordinates(points).T
        codes = np.full(len(points), "", object)
        for code, outline in reversed(self._countries.items()):
            codes[shapely.intersects_xy(outline, lons, lats)] = code
        rows = zip(codes, lats.tolist(), lons.tolist(), strict=True)
        return [code or self._country_near(round(lat, 2), round(lon, 2)) for code, lat, lon in rows]

    def _nearest_country(self, lat: float, lon: float) -> str:
        return gazetteer.nearest_town(Point(lat, lon), not_in=self._countries).country_code

    def _near_postcodes(self, features: Iterable[tuple[OsmPlace, str]]) -> dict[OsmPlace, str]:
        """For features and their countries: the one postcode in an area, or else the nearest."""
        found, others = {}, defaultdict(list)
        for feature, country in features:
            if country not in self._postcodes or feature.rank <= ranks.STATE:
                continue
            codes, tree = self._postcodes[country]
            if not (feature.is_area and feature.rank < ranks.STREET):
                others[country].append(feature)
            elif len(inside := tree.query(feature.geometry, "contains")) == 1:
                found[feature] = codes[inside[0]]
        for country, some in others.items():
            (codes, tree), centres = self._postcodes[country], [one.centre for one in some]
            pairs = tree.query_nearest(centres, _POSTCODE_REACH_DEG, all_matches=False)
            found |= {some[own]: codes[code] for own, code in pairs.T.tolist()}
        return found


def _is_by_place(tags: dict[str, str]) -> bool:
    return "addr:place" in tags and "addr:street" not in tags


def _precedence(area: OsmPlace) -> tuple[int, bool, int]:
    """An area's rank, whether it has no outline, and the divisor of its distance."""
    weight = _SETTLEMENT_WEIGHT.get(area.rank, 1) if area.address_rank == ranks.CITY else 1
    return area.address_rank, not area.is_area, weight


def _ending(areas: tuple[OsmPlace, ...], postcode: str, country_code: str) -> Address:
    """An address from its smallest area on."""
    return [
        *(part for area in reversed(areas) for part in own_parts(area)),
        *([("postcode", postcode)] if postcode else []),
        ("country", gazetteer.countries()[country_code].local_name),
        ("country_code", country_code),
    ]


def _postcode_of(areas: tuple[OsmPlace, ...]) -> str:
    return next(filter(None, (postcode_in(area.tags) for area in reversed(areas))), "")


def _postcode_centres(
    positions: dict[str, "array[float]"], countries_at: Callable[[Geometries], list[str]]
) -> dict[str, tuple[list[str], shapely.STRtree]]:
    """For each country its postcodes, without those that are not as long as most are."""
    centres: dict[str, dict[str, shapely.Point]] = defaultdict(dict)
    for code, lons_and_lats in positions.items():
        points = np.reshape(lons_and_lats, (-1, 2))
        # A vote among its points, as a postcode's centroid may lie across a border.
        sample = shapely.points(points[:: len(points) // 5 + 1])
        country = statistics.mode(countries_at(sample))
        centres[country][code] = shapely.points(points.mean(axis=0))
    found = {}
    for country, known in centres.items():
        lengths = Counter(len(code) for code in known for _ in positions[code])
        codes = [code for code in known if lengths[len(code)] * 10 > lengths.total()]
        found[country] = codes, shapely.STRtree([known[code] for code in codes])
    return found


def _sort_by_hilbert_curve(streets: list[OsmPlace]) -> None:
    """Of the streets that touch a building, Nominatim takes the first along a Hilbert curve."""
    west, south, east, north = shapely.bounds([s.geometry for s in streets]).reshape(-1, 4).T
    order = hilbert_order((south + north) / 2, (west + east) / 2).argsort(kind="stable")
    streets[:] = [streets[at] for at in order]


def _spellings_of(feature: OsmPlace) -> list[Words]:
    return list(dict.fromkeys(s for name in feature.names.values() for s in spellings(name)))


def _reach(area: OsmPlace) -> shapely.Geometry:
    """Where addresses may name an area: its outline or, for a node, a box sized by its rank."""
    if area.is_area:
        return area.geometry
    halves = Box.around(Point(area.centre.y, area.centre.x), ranks.reach_at(area.rank)).halves()
    return shapely.union_all([shapely.box(b.west, b.south, b.east, b.north) for b in halves])


def _linked(areas: list[OsmPlace], labels: dict[str, str]) -> list[OsmPlace]:
    """Nominatim's place linking: merges each place node into the boundary of the same place."""
    nodes = [area for area in areas if area.is_point and area.key == "place"]
    tree = shapely.STRtree([node.geometry for node in nodes])
    merged: set[OsmPlace] = set()
    for area in areas:
        if not (area.is_area and area.address_rank):
            continue
        inside = [nodes[at] for at in np.sort(tree.query(area.geometry, "intersects"))]
        linked = [node for node in inside if node.id == labels.get(area.id)] or [
            node for node in inside if node not in merged and _is_same_place(area, node)
        ]
        for node in linked[:1]:
            merged.add(node)
            area.names = node.names | area.names
            area.tags = {"linked_place": node.value} | node.tags | area.tags
            area.centre = node.centre
            if area.rank > ranks.COUNTRY:
                area.address_rank = node.address_rank or area.address_rank
    return [area for area in areas if area not in merged]


def _is_same_place(area: OsmPlace, node: OsmPlace) -> bool:
    if "wikidata" in area.tags and "wikidata" in node.tags:
        return area.tags["wikidata"] == node.tags["wikidata"]
    is_alike = area.address_rank == node.address_rank or area.tags.get("place") == node.value
    return is_alike and area.name.lower() == node.name.lower()


def _rank_below_parents(areas: list[OsmPlace], tree: shapely.STRtree) -> None:
    """Demotes a place inside a boundary of its own rank, so that addresses can have both."""
    for area in sorted(areas, key=lambda area: (area.is_point, area.rank)):
        parents = (areas[at] for at in tree.query(area.centre, "intersects"))
        outer_ranks = [
            other.address_rank
            for other in parents
            if other.id[0] == "R"
            and other.is_area
            and other is not area
            and (area.is_point or other.rank < area.rank)
        ]
        if (
            area.is_point
            and area.address_rank in outer_ranks
            and ranks.CITY <= area.address_rank < 24
        ):
            area.address_rank += 2
        elif (
            area.value == "administrative" and outer_ranks and max(outer_ranks) >= area.address_rank
        ):
            area.address_rank = min(max(outer_ranks) + 2, ranks.NEIGHBOURHOOD)
