"""Computing each place's address by Nominatim's rules.

A shop or house takes the address of its street. A street takes, at each rank, the boundary that
holds it or else the nearest place node. Distances are in plain degrees, as they are in Nominatim.
"""

import functools
import statistics
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from replaymap.core import ranks
from replaymap.geo import gazetteer
from replaymap.geo.hilbert import hilbert_order
from replaymap.geo.point import Box, Point
from replaymap.sources.osm.objects import Relations
from replaymap.sources.osm.tags import admin_level, ranks_of
from replaymap.text.spellings import Words, spellings

_STREET_REACH_DEG = 0.015
_ANY_ROAD_REACH_DEG = 0.05
_POSTCODE_REACH_DEG = 0.045
_PART_AT_RANK = {
    2: "country", 3: "region", 4: "state", 5: "state_district", 6: "county", 7: "municipality",
    8: "city", 9: "city_district", 10: "suburb", 11: "neighbourhood", 12: "city_block",
}  # fmt: skip
# By rank, the divisor of the distance to a place node: a city's reaches four times a village's.
_SETTLEMENT_WEIGHT = {15: 5, 16: 4, 18: 2}

Address = list[tuple[str, str]]
"""Parts from small to large. Two may have the same key."""


@dataclass(eq=False, slots=True)
class OsmPlace:
    """An OpenStreetMap object that `tags` classifies as a place."""

    id: str
    key: str
    value: str
    names: dict[str, str]
    tags: dict[str, str]
    geometry: shapely.Geometry
    centre: shapely.Point
    rank: int
    address_rank: int

    @property
    def name(self) -> str:
        return self.names.get("name") or self.names[min(self.names)]

    @property
    def is_point(self) -> bool:
        return isinstance(self.geometry, shapely.Point)

    @property
    def is_area(self) -> bool:
        return isinstance(self.geometry, shapely.Polygon | shapely.MultiPolygon)

    @property
    def part(self) -> str:
        """Its key in an address."""
        if self.address_rank >= ranks.STREET:
            return "road" if self.address_rank < ranks.ADDRESS else self.key
        if place := self.tags.get("place") or self.tags.get("linked_place"):
            return place
        if self.value == "administrative":
            return _PART_AT_RANK.get(self.address_rank // 2, self.value)
        return self.key if self.value == "yes" else self.value


class AddressCollector:
    """Collects streets, areas, buildings and postcodes in one pass over an extract."""

    def __init__(self, relations: Relations) -> None:
        self.relations = relations
        self.areas: list[OsmPlace] = []
        self.streets: list[OsmPlace] = []
        self.buildings: list[tuple[shapely.Geometry, dict[str, str]]] = []
        self.postcodes: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add_postcode(self, tags: dict[str, str], geometry: shapely.Geometry) -> None:
        if code := postcode_in(tags):
            self.postcodes[code].extend(shapely.get_coordinates(geometry)[0])

    def collect(self, feature: OsmPlace) -> bool:
        """Indexes a feature, and returns whether it is now held in `areas` or `streets`."""
        if feature.rank == ranks.POI:
            if feature.is_area and (tags := address_tags(feature.tags)):
                self.buildings.append((feature.geometry, tags))
        elif feature.names and feature.key == "highway":
            self.streets.append(feature)
            return True
        elif feature.names and (feature.key == "place" or feature.address_rank):
            self.areas.append(feature)
            return True
        return False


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
        self._countries = {
            code.lower(): area.geometry
            for area in self.areas
            if area.address_rank == ranks.COUNTRY
            and (code := area.tags.get("ISO3166-1", "")).lower() in gazetteer.countries()
        }
        shapely.prepare([*self._countries.values(), *(area.geometry for area in self._parts)])
        _sort_by_hilbert_curve(collector.streets)
        self._street_tree = shapely.STRtree([street.geometry for street in collector.streets])
        self._street_numbers = {street.id: at for at, street in enumerate(collector.streets)}
        self._streets_named: dict[Words, list[int]] = defaultdict(list)
        for at, street in enumerate(collector.streets):
            for spelling in _spellings_of(street):
                self._streets_named[spelling].append(at)
        self._building_tree = shapely.STRtree([outline for outline, _ in collector.buildings])
        self._parents = functools.lru_cache(maxsize=1 << 16)(self._parent_areas)
        self._country_near = functools.cache(self._nearest_country)
        self._postcodes = _postcode_centres(collector.postcodes, self._country)

    def address(self, feature: OsmPlace) -> Address:
        """The parts of a feature's address, without its own name."""
        if feature.rank >= ranks.ADDRESS:
            return self._house_address(feature)
        areas, country = self._parents(feature)
        postcode = (
            postcode_in(feature.tags)
            or _postcode_of(areas)
            or self._near_postcode(feature, country)
        )
        return _full_address([], areas, postcode, country)

    def _house_address(self, house: OsmPlace) -> Address:
        tags = address_tags(house.tags) or (self._building_address(house) if house.is_point else {})
        start = [("house_number", tags["addr:housenumber"])] if "addr:housenumber" in tags else []
        street = None
        if "addr:place" in tags and "addr:street" not in tags:
            start.append(("locality", tags["addr:place"]))
        elif street := self._street_of(house, tags.get("addr:street", "")):
            start.append(("road", street.name))
        areas, country = self._parents(street or house)
        postcode = postcode_in(tags) or (street and postcode_in(street.tags)) or _postcode_of(areas)
        for tagged in self._tagged_areas(house, tags, areas):
            areas = [area for area in areas if area.address_rank != tagged.address_rank]
            areas = sorted([*areas, tagged], key=lambda area: area.address_rank)
        return _full_address(start, areas, postcode or self._near_postcode(house, country), country)

    def _building_address(self, node: OsmPlace) -> dict[str, str]:
        """The address of the building that a node is in."""
        inside = self._building_tree.query(node.geometry, "intersects")
        return self._collector.buildings[inside.min()][1] if len(inside) else {}

    def _street_of(self, house: OsmPlace, name: str) -> OsmPlace | None:
        outline = house.geometry if house.is_point else house.geometry.envelope
        members = self._collector.relations.streets.get(house.id, ())
        choices = [self._street_numbers[way] for way in members if way in self._street_numbers]
        if not choices:
            choices = [at for words in spellings(name) for at in self._streets_named.get(words, ())]
        if choices := sorted(choices):
            distances = shapely.distance(self._street_tree.geometries[choices], outline)
            if distances.min() < _STREET_REACH_DEG:
                return self._collector.streets[choices[int(distances.argmin())]]
        nearest = self._street_tree.query_nearest(outline, _ANY_ROAD_REACH_DEG)
        return self._collector.streets[nearest.min()] if len(nearest) else None

    def _tagged_areas(
        self, feature: OsmPlace, tags: dict[str, str], known: Iterable[OsmPlace]
    ) -> Iterator[OsmPlace]:
        """The nearby areas that tags such as `addr:suburb` name, besides those known."""
        for key in ("city", "suburb", "quarter", "neighbourhood"):
            name = tags.get(f"addr:{key}")
            if name and all(name not in area.names.values() for area in known):
                rank = ranks_of("place", key, {}, dimensions=0).address
                nearby = self._part_tree.query(feature.centre, "dwithin", 0.02)
                for area in (self._parts[at] for at in sorted(nearby)):
                    if abs(area.address_rank - rank) < 3 and name in area.names.values():
                        yield area
                        break

    def _parent_areas(self, feature: OsmPlace) -> tuple[list[OsmPlace], str]:
        """The areas in a feature's address, from large to small, and its country's code."""
        limit = min(feature.address_rank or (feature.rank if feature.is_point else 23), 25)
        probe = feature.centre if feature.is_area else feature.geometry
        found = [self._parts[at] for at in sorted(self._part_tree.query(probe, "intersects"))]
        found = [area for area in found if area.address_rank < limit and area is not feature]
        to_centres = shapely.distance([area.centre for area in found], probe).tolist()

        def order(pair: tuple[OsmPlace, float]) -> tuple[int, bool, bool, float]:
            area, distance = pair
            misses = area.is_area and not area.geometry.intersects(feature.centre)
            weight = _SETTLEMENT_WEIGHT.get(area.rank, 1) if area.address_rank == ranks.CITY else 1
            return area.address_rank, not area.is_area, misses, distance / weight

        chosen: list[OsmPlace] = []
        boundary = around_node = None
        for area, _ in sorted(zip(found, to_centres, strict=True), key=order):
            fits = (boundary is None or boundary.contains(area.centre)) and (
                around_node is None or area.is_area or around_node.contains(area.centre)
            )
            if fits and not (chosen and chosen[-1].address_rank == area.address_rank):
                chosen.append(area)
                boundary = area.geometry if area.is_area else boundary
                around_node = None if area.is_area else self._reaches[area]
        return chosen, self._country(feature.centre)

    def _country(self, point: shapely.Point) -> str:
        inside = (code for code, outline in self._countries.items() if outline.intersects(point))
        return next(inside, None) or self._country_near(round(point.y, 2), round(point.x, 2))

    def _nearest_country(self, lat: float, lon: float) -> str:
        return gazetteer.nearest_town(Point(lat, lon), not_in=self._countries).country_code

    def _near_postcode(self, feature: OsmPlace, country: str) -> str:
        if country not in self._postcodes or feature.rank <= ranks.STATE:
            return ""
        codes, tree = self._postcodes[country]
        if feature.is_area and feature.rank < ranks.STREET:
            found = tree.query(feature.geometry, "contains")
        else:
            found = tree.query_nearest(feature.centre, _POSTCODE_REACH_DEG, all_matches=False)
        return codes[found[0]] if len(found) == 1 else ""


def address_tags(tags: dict[str, str]) -> dict[str, str]:
    return {key: text for key, text in tags.items() if key.startswith("addr:")}


def postcode_in(tags: dict[str, str]) -> str:
    code = tags.get("addr:postcode") or tags.get("postal_code", "")
    return "" if ";" in code or "," in code else code


def own_parts(area: OsmPlace) -> Address:
    parts = [(area.part, area.name)]
    if "ISO3166-2" in area.names:
        parts.append((f"ISO3166-2-lvl{admin_level(area.tags)}", area.names["ISO3166-2"]))
    return parts


def _full_address(
    start: Address, areas: list[OsmPlace], postcode: str, country_code: str
) -> Address:
    return [
        *start,
        *(part for area in reversed(areas) for part in own_parts(area)),
        *([("postcode", postcode)] if postcode else []),
        ("country", gazetteer.countries()[country_code].local_name),
        ("country_code", country_code),
    ]


def _postcode_of(areas: list[OsmPlace]) -> str:
    return next(filter(None, (postcode_in(area.tags) for area in reversed(areas))), "")


def _postcode_centres(
    positions: dict[str, "array[float]"], country_at: Callable[[shapely.Point], str]
) -> dict[str, tuple[list[str], shapely.STRtree]]:
    """For each country its postcodes, without those that are not as long as most are."""
    centres: dict[str, dict[str, shapely.Point]] = defaultdict(dict)
    for code, lons_and_lats in positions.items():
        points = np.reshape(lons_and_lats, (-1, 2))
        # A vote among its points, as a postcode's centroid may lie across a border.
        sample = shapely.points(points[:: len(points) // 5 + 1])
        country = statistics.mode(map(country_at, sample))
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
