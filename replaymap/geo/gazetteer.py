"""The world's countries, states and towns of 500 people or more, from GeoNames (CC BY 4.0).

Towns under 15,000 people are called villages here. Many have ordinary words for names, so
functions leave them out unless they are asked for.
"""

import functools
import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal

import msgspec

from replaymap.geo.gazetteer_file import STEPS_PER_DEGREE, GazetteerFile
from replaymap.geo.point import EARTH_RADIUS_M, Box, Point
from replaymap.text.folding import words
from replaymap.text.spellings import without_division

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

FILE: Final = Path(__file__).parents[1] / "data" / "gazetteer.bin"
CONTINENTS: Final = {
    "AF": "Africa",
    "AN": "Antarctica",
    "AS": "Asia",
    "EU": "Europe",
    "NA": "North America",
    "OC": "Oceania",
    "SA": "South America",
}
_ABBREVIATIONS = {"ft": "fort", "mt": "mount", "sankt": "saint", "st": "saint", "ste": "sainte"}
_LEAST_TOWN_POPULATION = 15_000
_SMALLEST_COUNTED_POPULATION = 500
_FARTHEST_TOWN_M = 50_000
_LARGE_CITIES = 1_000
_CORE = 0.45
"""The share of a city's radius within which every other town is taken to be its district."""
_CENTRE_M = 1_000
"""Added to each distance, so that a neighbourhood at hand does not always beat its town."""

Kind = Literal["country", "state", "town"]
_CELL_DEG: Final = 4
_POSITIONS_AT_ONCE: Final = 256


class Entry(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A country, state or town. The first two lie at the town nearest their population's centre."""

    kind: Kind
    id: str
    """GeoNames' number, or for a state its code there, such as `CN.25`."""
    name: str
    """In English, or in Latin letters."""
    lat: float
    lon: float
    population: int
    country_code: str
    """ISO 3166-1, in lower case."""
    state: str = ""
    county: str = ""
    """The division below the state that a town is in."""
    alternates: tuple[str, ...] = ()
    """The commoner of its other names. `named` knows rarer ones too."""
    extent: Box | None = None
    """The box around a country's or state's towns."""
    code: str = ""
    """A state's ISO 3166-2 code without the country, such as `TX`, if it is made of letters."""
    local_name: str = ""
    """A country's name in its own main language."""
    continent_code: str = ""

    @property
    def point(self) -> Point:
        return Point(self.lat, self.lon)

    @property
    def prominence(self) -> float:
        """The population, scaled so that `Georgia` is the country and `São Paulo` the city."""
        return self.population * {"country": 100, "state": 0.1, "town": 1}[self.kind]

    @property
    def is_village(self) -> bool:
        return self.kind == "town" and self.population < _LEAST_TOWN_POPULATION

    @property
    def radius_m(self) -> float:
        """A town's rough radius, from its population: 12 km for a million people."""
        return 12 * math.sqrt(max(self.population, _SMALLEST_COUNTED_POPULATION))

    @property
    def country(self) -> "Entry":
        return countries()[self.country_code]

    @property
    def continent(self) -> str:
        return CONTINENTS[self.country.continent_code]


def entries(*, villages: bool = False) -> Iterator[Entry]:
    """Countries, states and towns, each from the most populous down, and then any villages."""
    return _read(range(_file().span("villages" if villages else "towns").stop))


@functools.cache
def towns() -> tuple[Entry, ...]:
    """The towns of 15,000 people or more, from the most populous down."""
    return tuple(_read(_file().span("towns")))


@functools.cache
def towns_of(country_code: str) -> list[Entry]:
    return [town for town in towns() if town.country_code == country_code]


@functools.cache
def countries() -> dict[str, Entry]:
    """Every country, by its lower-case ISO code."""
    return {entry.country_code: entry for entry in _read(_file().span("countries"))}


def named(name: str, *, villages: bool = False) -> list[Entry]:
    """The entries with this name in any language: countries, then main names, then by prominence.

    `villages` adds the villages, and the rarer names of everything else.
    """
    return list(_named(name, villages))


@functools.lru_cache(maxsize=1 << 12)
def _named(name: str, villages: bool) -> list[Entry]:
    if (key := name_key(name)).isdecimal():  # GeoNames lists districts' numbers as their names.
        return []
    rows = _file().find(key, rare=villages)
    if not rows and (bare := without_division(name.strip())) != name:
        rows = _file().find(name_key(bare), rare=villages)
    found = list(map(_entry, rows))
    if len(found) > 1:
        found.sort(
            key=lambda one: (one.kind != "country", name_key(one.name) != key, -one.prominence)
        )
    return found


def coded(code: str) -> list[Entry]:
    """The countries and then the states with an ISO code, such as `CA`, `DEU` or `NSW`."""
    return list(map(_entry, _file().find(code_key(code), rare=True)))


def abbreviated(letters: str) -> list[Entry]:
    """The large cities that have some initials, such as `SF` or `NYC`."""
    return _by_initials().get(letters.lower(), [])


@functools.cache
def _by_initials() -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {}
    for town in _read(_file().span("towns")[:_LARGE_CITIES]):
        if len(own := words(town.name)) > 1:
            found.setdefault("".join(word[0] for word in own), []).append(town)
    return found


def name_key(name: str) -> str:
    """Equal for spellings of one name, such as `St. Louis` and `Saint-Louis`.

    The file holds hashes of these keys, so it must be built again if they change.
    """
    own = words(name)
    return "".join(map(_ABBREVIATIONS.get, own, own))


def code_key(code: str) -> str:
    """A code's key in the name index, which no name shares."""
    return f"#{code.upper()}"


def nearest_town(point: Point, not_in: Collection[str] = ()) -> Entry:
    """The nearest town of 15,000 people or more, outside the countries `not_in` if possible."""
    x, y, z = _on_unit_sphere(point.lat, point.lon)
    if not not_in:
        numbers, (xs, ys, zs) = _candidates_in_cell(point.lat // _CELL_DEG, point.lon // _CELL_DEG)
        return _entry(_file().span("towns")[numbers[(xs * x + ys * y + zs * z).argmax()]])
    xs, ys, zs = _town_vectors()
    closeness = xs * x + ys * y + zs * z
    for code in not_in:
        closeness[_towns_in(code)] -= 3
    return _entry(_file().span("towns")[int(closeness.argmax())])


def nearest_countries(lats: "NDArray[np.float64]", lons: "NDArray[np.float64]") -> list[str]:
    """The country code of each position's `nearest_town`."""
    import numpy as np

    cells, owners = np.unique(lats // _CELL_DEG + 1j * (lons // _CELL_DEG), return_inverse=True)
    groups = np.split(owners.argsort(), np.bincount(owners).cumsum())
    points, nearest = _on_unit_sphere(lats, lons)[:, :, None], np.zeros(len(lats), np.intp)
    for cell, group in zip(cells.tolist(), groups[:-1], strict=True):
        numbers, (xs, ys, zs) = _candidates_in_cell(cell.real, cell.imag)
        for start in range(0, len(group), _POSITIONS_AT_ONCE):
            x, y, z = points[:, some := group[start : start + _POSITIONS_AT_ONCE]]
            nearest[some] = numbers[(xs * x + ys * y + zs * z).argmax(axis=1)]
    distinct, first = np.unique(nearest).tolist(), _file().span("towns").start
    found = _read(first + number for number in distinct)
    codes = {number: town.country_code for number, town in zip(distinct, found, strict=True)}
    return [codes[number] for number in nearest.tolist()]


def city_at(point: Point) -> Entry | None:
    """The city, town or village that a position belongs to, or None if there is none in 50 km.

    The gazetteer has no boundaries, so this is an estimate: the town whose distance is least for
    its radius, in the state of the nearest one. A large city outweighs its own districts.
    """
    import numpy as np

    near, distances_m = _towns_around(point)
    if not len(near):
        return None
    nearest = _entry(int(near["row"][distances_m.argmin()]))

    def in_state(rows: "NDArray[np.uint32]") -> Iterator[Entry]:
        state = (nearest.country_code, nearest.state)
        return (one for one in map(_entry, rows.tolist()) if (one.country_code, one.state) == state)

    order = np.argsort((distances_m + _CENTRE_M) / near["radius_m"], kind="stable")
    town = next(in_state(near["row"][order]))
    if town.county == town.name:  # A municipality of its own.
        return town
    # A borough as large as Brooklyn holds its own against its city, but lies in that city's core.
    cores = near["row"][distances_m < _CORE * near["radius_m"]]
    return max([town, *in_state(cores)], key=lambda one: one.population)


def _towns_around(point: Point) -> "tuple[NDArray[Any], NDArray[np.float64]]":
    """The position records within `_FARTHEST_TOWN_M`, and their distances."""
    import numpy as np

    every, box = _file().positions(), Box.around(point, _FARTHEST_TOWN_M)
    start, end = (
        bisect_left(every["lat"], round(lat * STEPS_PER_DEGREE)) for lat in (box.south, box.north)
    )
    band = every[start:end]
    # The band goes round the Earth. Whole numbers narrow it far sooner than distances would.
    apart = abs(band["lon"] - round(point.lon * STEPS_PER_DEGREE))
    apart = np.minimum(apart, 360 * STEPS_PER_DEGREE - apart)
    band = band.take(np.flatnonzero(apart <= round(box.width_deg / 2 * STEPS_PER_DEGREE) + 1))
    east = (band["lon"] / STEPS_PER_DEGREE - point.lon + 180) % 360 - 180
    north = band["lat"] / STEPS_PER_DEGREE - point.lat
    # Over so short a way, the Earth is flat enough.
    distances_m = np.radians(np.hypot(east * math.cos(math.radians(point.lat)), north))
    distances_m *= EARTH_RADIUS_M
    is_near = distances_m < _FARTHEST_TOWN_M
    return band[is_near], distances_m[is_near]


@functools.cache
def _file() -> GazetteerFile:
    return GazetteerFile(FILE)


def _read(rows: Iterable[int]) -> Iterator[Entry]:
    return map(_decode, _file().rows(rows))


_decode = msgspec.json.Decoder(Entry).decode


@functools.lru_cache(maxsize=1 << 12)
def _entry(row: int) -> Entry:
    return next(_read([row]))


@functools.cache
def _town_vectors() -> "NDArray[np.float64]":
    """The unit vector of each of `towns()`."""
    every = _file().positions()
    large = every[every["row"] < _file().span("towns").stop]
    large = large[large["row"].argsort()]
    return _on_unit_sphere(large["lat"] / STEPS_PER_DEGREE, large["lon"] / STEPS_PER_DEGREE)


@functools.cache
def _candidates_in_cell(
    row: float, column: float
) -> "tuple[NDArray[np.intp], NDArray[np.float64]]":
    """The numbers and unit vectors of the towns that may be the nearest to a point in a cell."""
    import numpy as np

    x, y, z = _on_unit_sphere((row + 0.5) * _CELL_DEG, (column + 0.5) * _CELL_DEG)
    xs, ys, zs = vectors = _town_vectors()
    closeness = xs * x + ys * y + zs * z
    # By the triangle inequality, as no point of a cell is 3/4 of its side from its centre.
    reach = np.arccos(min(closeness.max(), 1)) + np.radians(1.5 * _CELL_DEG)
    numbers = np.flatnonzero(closeness >= np.cos(reach))
    return numbers, vectors[:, numbers]


@functools.cache
def _towns_in(country_code: str) -> list[int]:
    return [at for at, town in enumerate(towns()) if town.country_code == country_code]


def _on_unit_sphere(lats: "ArrayLike", lons: "ArrayLike") -> "NDArray[np.float64]":
    import numpy as np

    lat, lon = np.radians(lats), np.radians(lons)
    return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
