"""The world's countries, states and towns of 15,000 people or more, from GeoNames (CC BY 4.0)."""

import functools
import gzip
from array import array
from bisect import bisect_left
from collections.abc import Collection
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Final, Literal

import msgspec

from replaymap.geo.point import Box, Point
from replaymap.text.folding import fold
from replaymap.text.spellings import without_division

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

FILE: Final = Path(__file__).parents[1] / "data" / "gazetteer.json.gz"
CONTINENTS: Final = {
    "AF": "Africa",
    "AN": "Antarctica",
    "AS": "Asia",
    "EU": "Europe",
    "NA": "North America",
    "OC": "Oceania",
    "SA": "South America",
}
_MOST_ENTRIES = 1 << 16


class Entry(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A country or state lies at the town nearest to the centre of its population."""

    kind: Literal["country", "state", "town"]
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
    alternates: tuple[str, ...] = ()
    extent: Box | None = None
    """The box around a country's or state's towns."""
    local_name: str = ""
    """A country's name in its own main language."""
    continent_code: str = ""

    @property
    def point(self) -> Point:
        return Point(self.lat, self.lon)

    @property
    def fame(self) -> float:
        """Its people, but fewer for a state, so that `Beijing` and `São Paulo` are the cities."""
        return self.population * {"country": 100, "state": 0.1, "town": 1}[self.kind]

    @property
    def country(self) -> "Entry":
        return countries()[self.country_code]

    @property
    def continent(self) -> str:
        return CONTINENTS[self.country.continent_code]


@functools.cache
def entries() -> tuple[Entry, ...]:
    """Countries, then states, then towns, each from the most populous down."""
    return msgspec.json.decode(gzip.decompress(FILE.read_bytes()), type=tuple[Entry, ...])


@functools.cache
def towns() -> tuple[Entry, ...]:
    return tuple(entry for entry in entries() if entry.kind == "town")


@functools.cache
def countries() -> dict[str, Entry]:
    """By lower-case ISO code."""
    return {entry.country_code: entry for entry in entries() if entry.kind == "country"}


def named(name: str) -> list[Entry]:
    """Whatever has this name in any language: countries, then main names, then by fame."""
    folded = fold(name)
    found = _with_name(folded) or _with_name(fold(without_division(name.strip())))
    return sorted(
        found, key=lambda one: (one.kind != "country", fold(one.name) != folded, -one.fame)
    )


def nearest_town(point: Point, not_in: Collection[str] = ()) -> Entry:
    """`not_in` has the codes of countries to pass over, unless that leaves none."""
    x, y, z = _on_unit_sphere(point.lat, point.lon)
    xs, ys, zs = _town_positions()
    closeness = xs * x + ys * y + zs * z
    for code in not_in:
        closeness[_towns_in(code)] -= 3
    return towns()[int(closeness.argmax())]


def _with_name(folded: str) -> list[Entry]:
    keys, first = _name_keys(), _key_of(folded)
    found = keys[bisect_left(keys, first) : bisect_left(keys, first + _MOST_ENTRIES)]
    return [entries()[key - first] for key in found]


@functools.cache
def _name_keys() -> "array[int]":
    """Each name's key plus its entry's number. A dict would take 25 MB in every server worker."""
    keys = array("Q")
    for number, entry in enumerate(entries()):
        names = {entry.name, *entry.alternates, *map(without_division, entry.alternates)}
        keys.extend(_key_of(folded) + number for folded in set(map(fold, names)) if folded)
    return array("Q", sorted(keys))


def _key_of(folded: str) -> int:
    return int.from_bytes(blake2b(folded.encode(), digest_size=6).digest()) * _MOST_ENTRIES


@functools.cache
def _town_positions() -> "NDArray[np.float64]":
    return _on_unit_sphere([town.lat for town in towns()], [town.lon for town in towns()])


@functools.cache
def _towns_in(country_code: str) -> list[int]:
    return [at for at, town in enumerate(towns()) if town.country_code == country_code]


def _on_unit_sphere(lats: "ArrayLike", lons: "ArrayLike") -> "NDArray[np.float64]":
    import numpy as np

    lat, lon = np.radians(lats), np.radians(lons)
    return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
