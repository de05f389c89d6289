"""The embedded gazetteer as rows of a snapshot."""

import functools
import math
from collections.abc import Callable, Iterator

from replaymap.core.ranks import PLACE_RANKS
from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.geo.point import Point

_CITY_POPULATION = 100_000


def gazetteer_places() -> Iterator[Place]:
    """Every country, state and town of `geo.gazetteer`, with the origin `geonames`."""
    return map(_place, gazetteer.entries())


def towns_in(is_inside: Callable[[Point], bool]) -> Iterator[Place]:
    """An area's towns and villages, and their states and countries."""
    regions, named = [], set[tuple[str, str]]()
    for entry in gazetteer.entries(villages=True):
        if entry.kind != "town":
            regions.append(entry)
        elif is_inside(entry.point):
            named.update(((entry.country_code, ""), (entry.country_code, entry.state)))
            yield _place(entry)
    for entry in regions:
        if (entry.country_code, entry.name if entry.kind == "state" else "") in named:
            yield _place(entry)


@functools.cache
def _small_capitals() -> frozenset[str]:
    """The ids of those that the gazetteer lists as towns, although they have few people."""
    return frozenset(town.id for town in gazetteer.towns() if town.is_village)


def _place(entry: gazetteer.Entry) -> Place:
    kind: str = entry.kind
    if kind == "town" and entry.population >= _CITY_POPULATION:
        kind = "city"
    elif entry.is_village and entry.id not in _small_capitals():
        kind = "village"
    address = {
        kind: entry.name,
        "state": entry.state,
        "country": entry.country.name,
        "country_code": entry.country_code,
    }
    return Place(
        "geonames",
        entry.id,
        name=entry.name,
        lat=entry.lat,
        lon=entry.lon,
        category=f"place={kind}",
        names={"alt_name": ";".join(entry.alternates)} if entry.alternates else {},
        address={part: text for part, text in address.items() if text},
        rank=PLACE_RANKS[kind][0],
        importance=round(math.log10(max(entry.prominence, 10)) * 0.07, 3),
        tags={} if kind == "state" else {"population": str(entry.population)},
        extent=entry.extent,
    )
