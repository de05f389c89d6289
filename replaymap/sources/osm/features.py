"""The objects of an extract that are places, and collecting those that addresses are made from."""

from array import array
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import shapely

from replaymap.core import ranks
from replaymap.sources.osm.elements import Objects
from replaymap.sources.osm.objects import Relations
from replaymap.sources.osm.tags import admin_level

_AREAS = (shapely.Polygon, shapely.MultiPolygon)
_PART_AT_RANK = {
    2: "country", 3: "region", 4: "state", 5: "state_district", 6: "county", 7: "municipality",
    8: "city", 9: "city_district", 10: "suburb", 11: "neighbourhood", 12: "city_block",
}  # fmt: skip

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
    rank: int
    address_rank: int
    geometry: shapely.Geometry
    centre: shapely.Point

    @property
    def name(self) -> str:
        return self.names.get("name") or self.names[min(self.names)]

    @property
    def is_point(self) -> bool:
        return isinstance(self.geometry, shapely.Point)

    @property
    def is_area(self) -> bool:
        return isinstance(self.geometry, _AREAS)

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
    """Collects streets, areas, postcodes and buildings' addresses in one pass over an extract."""

    def __init__(self, relations: Relations) -> None:
        self.relations = relations
        self.areas: list[OsmPlace] = []
        self.streets: list[OsmPlace] = []
        self.postcodes: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.borrowed: dict[str, dict[str, str]] = {}
        """For a node with no address tags, those of the first building that it is in."""
        # Nodes come first in a file and are far fewer, so they are held and buildings are not.
        self._bare_ids: list[str] = []
        self._bare_points: list[shapely.Point] = []
        self._bare_tree = shapely.STRtree([])

    def collect(self, objects: Objects, features: list[OsmPlace]) -> list[OsmPlace]:
        """Indexes a batch and its places. Returns those not now held in `areas` or `streets`."""
        self._add_postcodes(objects)
        others = []
        for feature in features:
            if not feature.names or feature.rank == ranks.POI:
                others.append(feature)
            elif feature.key == "highway":
                self.streets.append(feature)
            else:
                is_area = feature.key == "place" or feature.address_rank
                (self.areas if is_area else others).append(feature)
        for node in features:
            if node.is_point and node.rank >= ranks.ADDRESS and not address_tags(node.tags):
                self._bare_ids.append(node.id)
                self._bare_points.append(node.geometry)
        self._lend_addresses([one for one in others if one.rank == ranks.POI and one.is_area])
        return others

    def _add_postcodes(self, objects: Objects) -> None:
        codes = list(map(postcode_in, objects.tags))
        geometries = objects.geometries[np.fromiter(map(bool, codes), np.bool_)]
        positions, owners = shapely.get_coordinates(geometries, return_index=True)
        firsts = positions[owners.searchsorted(np.arange(len(geometries)))].tolist()
        for code, position in zip(filter(None, codes), firsts, strict=True):
            self.postcodes[code].extend(position)

    def _lend_addresses(self, buildings: list[OsmPlace]) -> None:
        if not buildings:
            return
        if len(self._bare_tree) < len(self._bare_points):
            self._bare_tree = shapely.STRtree(self._bare_points)
        pairs = self._bare_tree.query([one.geometry for one in buildings], "intersects")
        for building, node in pairs.T.tolist():
            if tags := address_tags(buildings[building].tags):
                self.borrowed.setdefault(self._bare_ids[node], tags)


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
