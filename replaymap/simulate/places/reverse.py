"""Simulated reverse geocoding: the nearest house, shop or street, or else the enclosing area.

Distances are in plain degrees, as in Nominatim, except close to the poles.
"""

import functools
import heapq
import math
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import shapely
from msgspec import structs

from replaymap.core import ranks
from replaymap.core.layers import Layer, address_rank, is_in_layers
from replaymap.core.queries import Answer, Reverse
from replaymap.core.records import Place
from replaymap.geo.point import Box, Point, wrap_lon
from replaymap.simulate.places.ranking import size_of
from replaymap.simulate.places.reverse_index import ReverseIndex
from replaymap.snapshot.segment import Segment
from replaymap.snapshot.table import Table

_CIRCLES_DEG = (0.0003, 0.0015, 0.007)
_HOUSE_REACH_DEG = 0.001
_TOWN_SEARCH_DEG = 0.5
_POLAR_LAT = 80
_METRES_PER_DEG = 111_195
# How far a place without an outline reaches, by the largest rank that does.
_REACH_DEG = ((12, 0.6), (17, 0.16), (18, 0.08), (19, 0.04), (30, 0.02))
_REGION_RANK = 10

# What a place is to reverse geocoding. A street's role is its rank, 26 or 27.
_NOTHING, _FEATURE, _POI, _HOUSE = 0, 1, 30, 31
_POIS, _HOUSES = range(_POI, _HOUSE + 1), range(_HOUSE, _HOUSE + 1)


class _Near(NamedTuple):
    distance: float
    size: float
    key: str
    place: Place


class ReverseGeocoder:
    def __init__(self, table: Table[Place], with_outline: Callable[[Place], Place]) -> None:
        """`with_outline` gives a park or a river the outline that its row lacks."""
        self._table, self._with_outline = table, with_outline
        self._parts = [
            (segment, segment.derived("reverse", functools.partial(_build, segment), ReverseIndex))
            for segment in table.segments
        ]
        self._trees = [segment.rtree for segment in table.segments]

    def answer(self, query: Reverse) -> Answer:
        place = self._street_or_poi(query) if query.max_rank >= ranks.STREET else None
        if place is None:
            has_areas = not query.layers or Layer.ADDRESS in query.layers
            max_rank = max(query.max_rank, ranks.COUNTRY)  # At any zoom, a country can answer.
            area = self._area(query.point, max_rank) if has_areas else None
            larger = filter(None, (area, self._feature(query)))
            place = min(larger, key=lambda one: _distance(one, query.point), default=None)
        return Answer((place,) if place else ())

    def streets_around(self, point: Point, radius_m: float) -> Iterator[Place]:
        """Named streets, nearest first, each once and positioned where it passes the point."""
        seen = {""}
        radius = radius_m / _METRES_PER_DEG / max(math.cos(math.radians(point.lat)), 0.1)
        for *_, street in self._by_distance(point, radius, range(ranks.STREET, ranks.ADDRESS)):
            passing = _passing(street, point)
            if street.label not in seen and passing.distance_m(point) <= radius_m:
                seen.add(street.label)
                yield structs.replace(street, lat=passing.lat, lon=passing.lon)

    def _street_or_poi(self, query: Reverse) -> Place | None:
        point = query.point
        roles = range(
            ranks.STREET, _HOUSE + 1 if query.max_rank >= ranks.POI else query.max_rank + 1
        )
        for radius in _CIRCLES_DEG:
            if best := next(self._by_distance(point, radius, roles, layers=query.layers), None):
                break
        else:
            return None
        if _rank(best.place) < ranks.ADDRESS:
            return (
                self._house_on(best, point) if query.max_rank > ranks.PATH else None
            ) or best.place
        if best.distance == 0 and best.place.geometry:
            return self._poi_inside(best.place, point, query.layers) or best.place
        return best.place

    def _house_on(self, street: _Near, point: Point) -> Place | None:
        """The house of this street that is closest to where the street passes the point."""
        if not (road := street.place.address.get("road")):
            return None
        passing = _passing(street.place, point)
        houses = self._by_distance(passing, _HOUSE_REACH_DEG, _HOUSES, exact=False, road=road)
        reach = street.distance + _HOUSE_REACH_DEG
        return next((one.place for one in houses if _distance(one.place, point) < reach), None)

    def _poi_inside(self, building: Place, point: Point, layers: Collection[Layer]) -> Place | None:
        outline, number = _outline(building), building.address.get("house_number")
        for *_, poi in self._by_distance(
            point, _HOUSE_REACH_DEG, _POIS, exact=False, layers=layers
        ):
            if (
                not poi.extent
                and number in (None, poi.address.get("house_number"))
                and shapely.intersects_xy(outline, poi.lon, poi.lat)
            ):
                return poi
        return None

    def _by_distance(
        self,
        point: Point,
        radius: float,
        roles: range,
        *,
        exact: bool = True,
        road: str = "",
        layers: Collection[Layer] = (),
    ) -> Iterator[_Near]:
        """Nearest first, by outline if `exact` and else by centre. Only what is needed is read."""
        box, lon_scale = _box_around(point, radius), _lon_scale(point)
        queue: list[tuple[float, int, int]] = []
        for at, (segment, index) in enumerate(self._parts):
            positions = self._trees[at].intersecting(box)
            if road:
                positions = positions[index.are_on(road, positions)]
            found = index.roles[positions]
            positions = positions[(found >= roles.start) & (found < roles.stop)]
            if not len(positions := self._table.in_force(segment, positions)):
                continue
            bounds = index.least_distances(positions, point, lon_scale)
            queue += zip(bounds.tolist(), [at] * len(positions), positions.tolist(), strict=True)
        queue.sort()
        measured: list[_Near] = []
        for bound, at, position in (*queue, (math.inf, 0, 0)):
            while measured and measured[0].distance < bound:
                yield heapq.heappop(measured)
            if bound > radius:
                return
            place = self._parts[at][0].row(position)
            assert place is not None
            if layers and not is_in_layers(place, layers):
                continue
            distance = _distance(place, point) if exact else _centre_distance(place, point)
            # A campus or a park says little about a point far from its middle.
            is_vast = _is_area(place) and _centre_distance(place, point) > _CIRCLES_DEG[-1]
            if distance <= radius and not is_vast:
                heapq.heappush(measured, _Near(distance, size_of(place), place.key, place))

    def _feature(self, query: Reverse) -> Place | None:
        """The smallest kind of park, lake, river or peak that holds the point or is near it."""
        if {Layer.ADDRESS, Layer.POI}.issuperset(query.layers):
            return None
        found, box = [], _box_around(query.point, _CIRCLES_DEG[-1])
        for (segment, index), tree in zip(self._parts, self._trees, strict=True):
            positions = tree.intersecting(box)
            positions = self._table.in_force(segment, positions[index.roles[positions] == _FEATURE])
            for place in filter(None, map(segment.row, positions.tolist())):
                if _rank(place) <= query.max_rank and is_in_layers(place, query.layers):
                    outlined = self._with_outline(place)
                    distance = _distance(outlined, query.point)
                    if distance == 0 or not _is_area(outlined):
                        found.append(_Near(distance, size_of(place), place.key, outlined))
        return min(found, key=lambda near: (-_rank(near.place), near)).place if found else None

    def _area(self, point: Point, max_rank: int) -> Place | None:
        box = Box.between(point, point)
        around = [
            _Near(_distance(place, point), size_of(place), place.key, place)
            for segment, index in self._parts
            for position in self._table.in_force(segment, index.areas.intersecting(box)).tolist()
            if (place := segment.row(position))
        ]
        around.sort()
        holders = [near.place for near in around if near.place.geometry and near.distance == 0]
        holder = max((p for p in holders if _rank(p) <= max_rank), key=_rank, default=None)
        towns = [near.place.address for near in around if _rank(near.place) >= _REGION_RANK]

        def is_around(near: _Near) -> bool:
            place, rank = near.place, _rank(near.place)
            if place.geometry or rank > max_rank or (holder and rank <= _rank(holder)):
                return False
            if rank < _REGION_RANK:  # A state's middle says little, but a town knows its state.
                part = "state" if rank > 4 else "country_code"
                known = next((town[part] for town in towns if part in town), None)
                return known == place.address.get(part, place.label)
            is_held = not holder or shapely.intersects_xy(_outline(holder), place.lon, place.lat)
            return is_held and near.distance < _reach_deg(rank)

        # The gazetteer's towns are rivals, not parts of each other, so the nearest wins.
        def fineness(place: Place) -> float:
            return min(_rank(place), 14.5) if place.origin == "geonames" else _rank(place)

        return max((near.place for near in filter(is_around, around)), key=fineness, default=holder)


def _build(segment: Segment[Place], folder: Path) -> None:
    from replaymap.simulate.places.indexing.reverse import build_reverse_index

    build_reverse_index(segment, folder, _role, _area_box)


def _role(place: Place) -> int:
    """It may depend only on what `indexing.reverse` tells kinds of place apart by."""
    if place.label and not address_rank(place):
        return _FEATURE
    if (rank := _rank(place)) < 28:
        return rank if rank >= ranks.STREET else _NOTHING
    if "house_number" in place.address:
        return _HOUSE
    is_line = place.geometry and not _is_area(place)
    is_bare = (
        place.category.startswith(("place=", "building=")) and "addr:housename" not in place.names
    )
    return _NOTHING if place.origin == "osm" and (is_line or is_bare) else _POI


def _area_box(place: Place) -> Box | None:
    """Where a place that is larger than a street is looked at."""
    if place.label and place.geometry:
        return place.extent
    is_area = place.label and place.category.startswith(("place=", "boundary=administrative"))
    return _reach(place, place.point) if is_area and place.point else None


def _reach(place: Place, point: Point) -> Box:
    """Where a place may be the answer. A town is also asked for its state and country."""
    if (rank := _rank(place)) >= _REGION_RANK:
        return _box_around(
            point, max(_reach_deg(rank), _TOWN_SEARCH_DEG if rank < ranks.HAMLET else 0)
        )
    box, pad = place.extent or _box_around(point, 5), _TOWN_SEARCH_DEG
    if box.width_deg > 358:
        return box
    return Box(box.south - pad, wrap_lon(box.west - pad), box.north + pad, wrap_lon(box.east + pad))


def _reach_deg(rank: int) -> float:
    return next(reach for largest, reach in _REACH_DEG if rank <= largest)


def _rank(place: Place) -> int:
    return place.effective_rank


def _is_area(place: Place) -> bool:
    """Read from the type in the WKB's header, in either byte order."""
    return max(place.geometry[1:5], default=0) in (3, 6)


def _lon_scale(point: Point) -> float:
    """The weight of a degree of longitude in a distance."""
    return 1 if abs(point.lat) < _POLAR_LAT else math.cos(math.radians(point.lat))


def _box_around(point: Point, radius: float) -> Box:
    south, north, spread = point.lat - radius, point.lat + radius, radius / _lon_scale(point)
    if spread >= 180 or south < -90 or north > 90:
        return Box(south, -180, north, 180)
    return Box(south, wrap_lon(point.lon - spread), north, wrap_lon(point.lon + spread))


def _distance(place: Place, point: Point) -> float:
    if place.geometry:
        return float(shapely.distance(_outline(place), _beside(point, place)))
    return _centre_distance(place, point)


def _passing(street: Place, point: Point) -> Point:
    """The position on a street that is closest to a point."""
    if not street.geometry:
        return street.point or point
    line = shapely.shortest_line(_outline(street), _beside(point, street))
    lon, lat = shapely.get_coordinates(line)[0].tolist()
    return Point(lat, lon)


def _centre_distance(place: Place, point: Point) -> float:
    across = wrap_lon((place.lon or 0) - point.lon) * _lon_scale(point)
    return math.hypot((place.lat or 0) - point.lat, across)


def _outline(place: Place) -> shapely.Geometry:
    return shapely.from_wkb(place.geometry)


def _beside(point: Point, place: Place) -> shapely.Point:
    """The point, a turn of the globe further if the place ends at the antimeridian before it."""
    is_across = (
        abs(point.lon - (place.lon or 0)) > 180 and place.extent and point not in place.extent
    )
    return shapely.points((point.lon - math.copysign(360, point.lon) * bool(is_across), point.lat))
