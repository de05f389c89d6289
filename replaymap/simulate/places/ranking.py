"""Putting the candidates of a search in order."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple, TypeVar

from replaymap.geo.point import Box, Point
from replaymap.simulate.places.duplicates import are_one
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope
from replaymap.simulate.places.wording import PlaceTerms

T = TypeVar("T")

BATCHES: Final = (20, 80, 320, 1280)
"""Candidates are ranked this many at a time, whatever the page size, so pages never overlap."""


class Pool:
    """The places that meet some needs."""

    def __init__(self, index: PlaceIndex, needs: list[AnyOf], scope: Scope) -> None:
        self._index, self._needs, self.scope = index, needs, scope
        self._found: dict[int, list[PlaceTerms]] = {}

    def best(self, count: int) -> list[PlaceTerms]:
        if count not in self._found:
            self._found[count] = self._index.best(self._needs, self.scope, count)
        return self._found[count]


class Match(NamedTuple):
    cost: float
    wording: PlaceTerms
    partial: bool = False


def first_fruitful(attempts: Iterable[Iterator[T]]) -> Iterator[T]:
    """All that the first attempt to give anything gives. Later ones are never started."""
    for attempt in attempts:
        for first in attempt:
            yield first
            yield from attempt
            return


def ranked(pools: list[Pool], cost: Callable[[PlaceTerms], float]) -> Iterator[Match]:
    seen: set[str] = set()
    for count in BATCHES:
        batch, unfinished = [], []
        for pool in pools:
            found = pool.best(count)
            if len(found) == count:
                unfinished.append(pool)
            for wording in found:
                if (key := wording.place.key) not in seen:
                    seen.add(key)
                    if (total := cost(wording)) < math.inf:
                        batch.append(Match(total + _remoteness(wording, pool.scope.near), wording))
        batch.sort(key=lambda match: (round(match.cost, 6), -_area(match.wording.place.extent)))
        yield from _gazetteer_last(batch)
        # After a hundred candidates in vain, a thousand more would only take time.
        if not (pools := unfinished) or (not batch and count > BATCHES[0]):
            return


def _remoteness(wording: PlaceTerms, centre: Point | None) -> float:
    """From 0 at the centre, through 0.3 at 10 km, to 1 on the far side of the world."""
    if centre is None:
        return 0
    point = wording.place.point
    return math.log10(1 + point.distance_m(centre) / 500) / 4.6 if point else 1


def _area(box: Box | None) -> float:
    return (box.north - box.south) * ((box.east - box.west) % 360) if box else 0


def _gazetteer_last(batch: list[Match]) -> Iterator[Match]:
    """A map's own record of a town says more than the gazetteer's, and takes its turn."""
    mapped = [match.wording for match in batch if match.wording.place.origin != "geonames"]
    for match in batch:
        if match.wording.place.origin == "geonames":
            yield from (Match(match.cost, one) for one in mapped if are_one(match.wording, one))
        yield match
