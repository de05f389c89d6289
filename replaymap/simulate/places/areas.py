"""Whether a place is in a town, a state or a country, by its address or else by its position."""

import functools
import math
import re
from dataclasses import dataclass

from msgspec import structs

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.geo import adcodes, gazetteer
from replaymap.geo.adcodes import Division
from replaymap.geo.datum import is_on_mainland
from replaymap.geo.gazetteer import Entry
from replaymap.geo.point import Point
from replaymap.geo.resolver import METROPOLIS_M, resolve_name
from replaymap.simulate.places.filters import AREA_PARTS, TOWN_PARTS
from replaymap.text.spellings import without_division
from replaymap.text.tokens import key_of_text

_METROPOLIS_POPULATION = 1_000_000
CITY_POPULATION = 100_000
_SMALLEST_REACH_M = 3_000
_DIVISION_RADIUS_M = {2: 200_000, 4: 30_000, 6: 10_000}
# Commas and postcodes, between which a printed address has its towns.
_LINE_BREAK = re.compile(r"\s*[,\d][-,\d\s]*")
_AREA_PARTS = frozenset(AREA_PARTS)
_ABOVE_A_TOWN = ("county", "state_district", "state", "province", "postcode", "country")


@dataclass(frozen=True)
class NamedArea:
    """What one name may stand for. With no entry or division, only addresses know it."""

    name: str
    entries: tuple[Entry, ...] = ()
    divisions: tuple[Division, ...] = ()

    @functools.cached_property
    def _other_keys(self) -> frozenset[str]:
        return frozenset().union(*map(_keys_of, self.entries))

    @functools.cached_property
    def circles(self) -> list[tuple[Point, float]]:
        """The centre and the radius in metres of each meaning, likeliest first."""
        found = [(one.point, _radius_m(one)) for one in self.entries]
        return found or [(one.seat, _DIVISION_RADIUS_M[len(one.prefix)]) for one in self.divisions]

    @property
    def is_town(self) -> bool:
        """Or a part of one, as opposed to a state or a country."""
        is_province = any(len(one.prefix) == 2 for one in self.divisions)
        return not is_province and all(one.kind == "town" for one in self.entries[:1])

    @property
    def is_well_known(self) -> bool:
        return any(one.population >= CITY_POPULATION for one in self.entries)

    @property
    def is_city(self) -> bool:
        return self.is_town and self.is_well_known

    def is_town_of(self, place: Place) -> bool:
        own = area_key(town_of(with_city(place)))
        return bool(own) and (own == area_key(self.name) or own in self._other_keys)

    def is_far_from(self, place: Place) -> bool:
        """Whether a place is surely outside, as one that is just not held may not be."""
        point = place.point
        is_near = point and any(
            point.distance_m(centre) < radius_m + METROPOLIS_M for centre, radius_m in self.circles
        )
        return bool(point) and not is_near and not self.holds(place)

    def holds(self, place: Place) -> bool:
        named = area_keys(place)
        if area_key(self.name) in named or (named and not named.isdisjoint(self._other_keys)):
            return True
        if (point := place.point) is None:
            return False
        if self.divisions and is_on_mainland(point):
            return any(one.may_contain(point) for one in self.divisions)
        return any(_is_in(entry, place, point) for entry in self.entries)


@functools.lru_cache(maxsize=1 << 10)
def area_named(name: str) -> NamedArea:
    """The area of a `city` parameter: a name, an adcode or a dialling code."""
    if division := adcodes.coded(name):
        return NamedArea(division.name, divisions=(division,))
    if divisions := adcodes.named(name):
        return NamedArea(name, divisions=tuple(divisions))
    found = resolve_name(name if name != name.lower() else name.title())
    return NamedArea(name, (found.entry,) if found and not found.rest else ())


@functools.lru_cache(maxsize=1 << 14)
def area_key(name: str) -> str:
    return key_of_text(without_division(name.strip()))


def area_keys(place: Place) -> set[str]:
    """The keys of the areas that a place's address names."""
    address = place.address
    names = [name for part, name in address.items() if part in _AREA_PARTS]
    if not town_of(place):
        names += _LINE_BREAK.split(place.address_line)[1:]
    return set(map(area_key, names)) - {""}


def town_of(place: Place) -> str:
    return place.address_part(*TOWN_PARTS)


def with_city(place: Place) -> Place:
    """A place whose address names no town gets the one that its position suggests."""
    is_printed = place.address_line and place.origin != "osm"
    if (
        is_printed
        or town_of(place)
        or (point := place.point) is None
        or place.effective_rank < ranks.HAMLET
    ):
        return place
    if not (city := adcodes.city_at(point) or _city_at(point)):
        return place
    # An address runs from small to large.
    small = {part: text for part, text in place.address.items() if part not in _ABOVE_A_TOWN}
    code = {"country_code": small.pop("country_code")} if "country_code" in small else {}
    return structs.replace(place, address=small | {"city": city.name} | place.address | code)


def _is_in(entry: Entry, place: Place, point: Point) -> bool:
    if entry.kind == "country" and (code := place.address.get("country_code")):
        return code == entry.country_code
    if entry.kind != "town":
        box = entry.extent
        if entry.kind == "state" and box and not box.south - 1 < point.lat < box.north + 1:
            return False
        # Near a border, the address is surer than the estimate from the position.
        own = town_of(place)
        namesakes = gazetteer.named(own, villages=True) if own else ()
        near = (
            one
            for one in namesakes
            if one.kind == "town" and point.distance_m(one.point) < METROPOLIS_M
        )
        town = next(near, None)
        if own and not town and entry.kind == "state" and entry.population < CITY_POPULATION:
            return False
        town = town or _city_at(point) or gazetteer.nearest_town(point)
        is_same_state = entry.kind == "country" or town.state == entry.name
        return town.country_code == entry.country_code and is_same_state
    distance_m = point.distance_m(entry.point)
    if distance_m > max(METROPOLIS_M, 2 * entry.radius_m):
        return False
    if own := town_of(place):
        if entry in gazetteer.named(own, villages=True):
            return True
        if entry.population >= _METROPOLIS_POPULATION:  # Its wards and boroughs are towns too.
            return _city_at(point) == entry
        is_close = distance_m < max(entry.radius_m, _SMALLEST_REACH_M / 2)
        return is_close and _may_be_district(entry, own)
    if (here := _city_at(point)) is None:
        return False
    reach_m = max(1.5 * entry.radius_m, _SMALLEST_REACH_M)
    return here == entry or (here.state == entry.state and distance_m < reach_m)


def _may_be_district(entry: Entry, town: str) -> bool:
    """The gazetteer lists districts as towns: Williamsburg, of Brooklyn and of New York City."""
    city = _city_at(entry.point)
    if city is None or city.population < CITY_POPULATION:
        return False
    boroughs = (one for one in gazetteer.named(town) if one.population > entry.population)
    return area_key(town) in _keys_of(city) or any(_city_at(one.point) == city for one in boroughs)


def _radius_m(entry: Entry) -> float:
    if (box := entry.extent) is None:
        return max(entry.radius_m, _SMALLEST_REACH_M)
    half_deg = math.hypot(box.north - box.south, box.width_deg) / 2
    return max(111_000 * half_deg, _SMALLEST_REACH_M)


@functools.lru_cache(maxsize=1 << 10)
def _keys_of(entry: Entry) -> frozenset[str]:
    return frozenset(map(area_key, (entry.name, entry.code, *entry.alternates)))


def _city_at(point: Point) -> Entry | None:
    return _city_of_cell(round(point.lat, 2), round(point.lon, 2))


@functools.lru_cache(maxsize=1 << 12)
def _city_of_cell(lat: float, lon: float) -> Entry | None:
    return gazetteer.city_at(Point(lat, lon))
