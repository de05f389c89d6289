"""Lazy ranking by cost, in fixed batches of candidates."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Final, Generic, NamedTuple, TypeVar

from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places.duplicates import is_same_place
from replaymap.simulate.places.index import AnyOf, E, Indexed, PlaceIndex, Scope

T = TypeVar("T")

BATCHES: Final = (20, 80, 320, 1280)
"""Candidates are ranked this many at a time, whatever the page size, so pages never overlap."""


class Pool(Generic[E]):
    """The candidates that satisfy some clauses, cached by batch size."""

    def __init__(self, index: PlaceIndex[E], needs: list[AnyOf], scope: Scope) -> None:
        self._index, self._needs, self.scope = index, needs, scope
        self._found: dict[int, list[E]] = {}

    def best(self, count: int) -> list[E]:
        if count not in self._found:
            self._found[count] = self._index.best(self._needs, self.scope, count)
        return self._found[count]


class Match(NamedTuple):
    cost: float
    entry: Indexed
    partial: bool = False


def first_nonempty(attempts: Iterable[Iterator[T]]) -> Iterator[T]:
    """The items of the first iterator that is not empty. Later ones are never started."""
    for attempt in attempts:
        for first in attempt:
            yield first
            yield from attempt
            return


def ranked(pools: list[Pool[E]], cost: Callable[[E], float]) -> Iterator[Match]:
    seen: set[str] = set()
    for count in BATCHES:
        batch, unfinished = [], []
        for pool in pools:
            found = pool.best(count)
            if len(found) == count:
                unfinished.append(pool)
            for entry in found:
                if (key := entry.place.key) not in seen:
                    seen.add(key)
                    if (total := cost(entry)) < math.inf:
                        total += distance_penalty(entry.place.point, pool.scope.near)
                        batch.append(Match(total, entry))
        batch.sort(key=lambda match: (round(match.cost, 6), -size_of(match.entry.place)))
        yield from gazetteer_last(batch)
        # If a hundred candidates gave no match, a thousand more are unlikely to.
        if not (pools := unfinished) or (not batch and count > BATCHES[0]):
            return


def distance_penalty(point: Point | None, centre: Point | None) -> float:
    """From 0 at the centre, through 0.3 at 10 km, to 1 on the far side of the world."""
    if centre is None:
        return 0
    return math.log10(1 + point.distance_m(centre) / 500) / 4.6 if point else 1


def size_of(place: Place) -> float:
    """The square degrees of its extent."""
    return (box.north - box.south) * box.width_deg if (box := place.extent) else 0


def gazetteer_last(batch: list[Match]) -> Iterator[Match]:
    """A map's record of a town has more detail than the gazetteer's, so it takes that rank."""
    mapped = [match.entry for match in batch if match.entry.place.origin != "geonames"]
    for match in batch:
        if match.entry.place.origin == "geonames":
            yield from (Match(match.cost, one) for one in mapped if is_same_place(match.entry, one))
        yield match
