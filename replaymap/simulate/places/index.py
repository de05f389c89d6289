"""The inverted index of places: top-k retrieval across any number of segments.

Each segment numbers its places from the most important down, so the first matches are the best.
All segments sort by one total order, so merged results never depend on the index's layout.
"""

import functools
import heapq
import itertools
import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replaymap.core.records import Place
from replaymap.files import write_array
from replaymap.geo import hilbert
from replaymap.geo.point import EARTH_RADIUS_M, Box, Point
from replaymap.simulate import postings
from replaymap.simulate.places.grid import Grid
from replaymap.simulate.places.vocabulary import Vocabulary
from replaymap.simulate.places.wording import (
    LONGEST_START,
    NAME,
    START,
    PlaceTerms,
    terms_of,
)
from replaymap.simulate.postings import Clause, Numbers, Postings, PostingsWriter, load_array, term
from replaymap.snapshot.segment import Segment
from replaymap.snapshot.table import Table

# With more matches than this, the grid finds the nearest sooner than measuring each one does.
_MOST_TO_MEASURE = 1_000
_MOST_TO_COUNT = 256


class AnyOf(NamedTuple):
    """An OR clause: one of the terms, or a name word with this prefix or one typo away."""

    terms: Sequence[int]
    starting_with: str = ""
    misread_as: str = ""


@dataclass(frozen=True, slots=True)
class Scope:
    """The filters of a search, apart from its text."""

    needs: tuple[AnyOf, ...] = ()
    boxes: tuple[Box, ...] = ()
    near: Point | None = None
    """Orders the results by distance from this point, not by importance."""
    radius_m: float = math.inf


def importance_at(rank: int) -> float:
    """The importance that Nominatim gives a place of which it knows only the size."""
    return 0.40001 - rank / 75


def importance(place: Place) -> float:
    return importance_at(place.effective_rank) if place.importance is None else place.importance


class PlaceIndex:
    def __init__(self, table: Table[Place]) -> None:
        self._parts = [_SegmentIndex(table, segment) for segment in table.segments]
        self.count = functools.lru_cache(maxsize=1 << 14)(self._count)

    def best(self, needs: Sequence[AnyOf], scope: Scope, count: int) -> list[PlaceTerms]:
        """The first places that meet every need, by distance if the scope has a centre."""
        needs, found = [*needs, *scope.needs], []
        for part in reversed(self._parts):
            numbers, distances = part.best(needs, scope, count)
            if distances:
                found.append((part, numbers, distances))
            # The oldest segments are the largest, and spare the others most of their search.
            if scope.near is not None and len(distances) == count > 0:
                scope = replace(scope, radius_m=distances[-1])
        if len(found) < 2:
            return [part.entry(one) for part, numbers, _ in found for one in numbers.tolist()]
        merged = heapq.merge(
            *(part.keyed(numbers, distances) for part, numbers, distances in found)
        )
        return [part.entry(number) for _, number, part in itertools.islice(merged, count)]

    def has(self, terms: Sequence[int]) -> bool:
        """Whether any place has one of the terms."""
        return any(part.has(terms) for part in self._parts)

    def _count(self, wanted: int) -> int:
        """How many places have a term, up to a few hundred."""
        total = 0
        for part in self._parts:
            if total < _MOST_TO_COUNT:
                total += len(part.best([AnyOf([wanted])], Scope(), _MOST_TO_COUNT - total)[0])
        return total


class _SegmentIndex:
    def __init__(self, table: Table[Place], segment: Segment[Place]) -> None:
        self._table, self._segment = table, segment
        self._is_newest = segment is table.segments[0]
        segment.derived("names", functools.partial(_build, segment), self._load)
        self._grid = segment.derived("grid", functools.partial(Grid.build, self._points), Grid)
        self.entry = functools.lru_cache(maxsize=1 << 11)(self._entry)

    def _load(self, folder: Path) -> None:
        self._postings, self._vocabulary = Postings(folder / "places"), Vocabulary(folder)
        self._positions = load_array(folder / "positions", np.int64)
        self._numbers = load_array(folder / "numbers", np.uint32)
        self._sort_keys = load_array(folder / "sort_keys", np.uint64)
        self._points = load_array(folder / "points", np.float64).reshape(-1, 2)

    def best(self, needs: Sequence[AnyOf], scope: Scope, count: int) -> tuple[Numbers, list[float]]:
        """The numbers and distances of this segment's best."""
        clauses = []
        for need in needs:
            if not (clause := self._clause(need)):
                return _NONE, []
            clauses.append(clause)
        if scope.near is not None:
            return self._nearest(clauses, scope, scope.near, count)
        numbers = self._first(clauses, scope, count)
        return numbers, [0.0] * len(numbers)

    def has(self, terms: Sequence[int]) -> bool:
        clause = self._postings.lists(terms)
        return bool(clause) and (self._is_newest or len(self._first([clause], Scope(), 1)) > 0)

    def keyed(
        self, numbers: Numbers, distances: list[float]
    ) -> Iterator[tuple[tuple[float, int, int], int, "_SegmentIndex"]]:
        """With the keys that order places across segments."""
        hashes = map(self._segment.hashes.__getitem__, self._positions[numbers].tolist())
        keys = zip(distances, self._sort_keys[numbers].tolist(), hashes, strict=True)
        return zip(keys, numbers.tolist(), itertools.repeat(self))

    def _entry(self, number: int) -> PlaceTerms:
        place = self._segment.row(int(self._positions[number]))
        assert place is not None
        return PlaceTerms(place)

    def _clause(self, need: AnyOf) -> Clause:
        terms = list(need.terms)
        if len(need.starting_with) > LONGEST_START:
            terms += [term(NAME, word) for word in self._vocabulary.completions(need.starting_with)]
        elif need.starting_with:
            terms.append(term(START, need.starting_with))
        if need.misread_as:
            terms += [term(NAME, word) for word in self._vocabulary.corrections(need.misread_as)]
        return self._postings.lists(terms)

    def _matching(self, clauses: list[Clause], scope: Scope, first_batch: int) -> Iterator[Numbers]:
        for numbers in postings.intersection(clauses, first_batch):
            for box in scope.boxes:
                numbers = numbers[_inside(self._points[numbers], box)]
            yield numbers

    def _first_in_force(self, numbers: Numbers, count: int) -> Numbers:
        if self._is_newest or not len(numbers):
            return numbers[:count]
        # Few rows are ever overridden, so check only the first ones if that is enough.
        kept = self._table.in_force(self._segment, self._positions[numbers[:count]])
        if len(kept) < count < len(numbers):
            kept = self._table.in_force(self._segment, self._positions[numbers])[:count]
        return self._numbers[kept]

    def _first(self, clauses: list[Clause], scope: Scope, count: int) -> Numbers:
        found = _NONE
        for numbers in self._matching(clauses, scope, first_batch=max(count, 256)):
            more = self._first_in_force(numbers, count - len(found))
            found = np.concatenate((found, more)) if len(found) else more
            if len(found) == count:
                break
        return found

    def _nearest(
        self, clauses: list[Clause], scope: Scope, centre: Point, count: int
    ) -> tuple[Numbers, list[float]]:
        rarest = min(map(postings.size, clauses))
        # So many places of any kind should hold twice as many matches as are wanted.
        sample, reach_m = 2 * count * len(self._points) // rarest, 0.0
        while True:
            nearby = []
            if rarest > max(sample, _MOST_TO_MEASURE):
                reach_m, around = self._grid.around(centre, sample, reach_m, scope.radius_m)
                # The grid lacks places with no position, which a search without limit may find.
                nearby = [[around]] if reach_m < math.inf else []
            else:
                reach_m = scope.radius_m
            numbers = next(self._matching([*clauses, *nearby], scope, 1 << 32), _NONE)
            distances = _distances_m(self._points[numbers], centre)
            within = np.flatnonzero(distances <= reach_m)
            in_order = numbers[within[distances[within].argsort(kind="stable")]]
            nearest = self._first_in_force(in_order, count)
            if len(nearest) == count or not reach_m < scope.radius_m:
                return nearest, distances[numbers.searchsorted(nearest)].tolist()
            sample *= 4


_NONE: Numbers = np.empty(0, np.uint32)


def _inside(points: NDArray[np.float64], box: Box) -> NDArray[np.bool_]:
    lat, lon = points.T
    is_east, is_west = lon >= box.west, lon <= box.east
    between = is_east & is_west if box.west <= box.east else is_east | is_west
    inside: NDArray[np.bool_] = between & (lat >= box.south) & (lat <= box.north)
    return inside


def _distances_m(points: NDArray[np.float64], centre: Point) -> NDArray[np.float64]:
    """To the millimetre, which hides that processors differ in a sine's last bit."""
    lat, lon = np.radians(points).T
    centre_lat, centre_lon = math.radians(centre.lat), math.radians(centre.lon)
    across = np.sin((lon - centre_lon) / 2) ** 2 * np.cos(lat) * math.cos(centre_lat)
    chord = np.sqrt(np.minimum(np.sin((lat - centre_lat) / 2) ** 2 + across, 1))
    distances: NDArray[np.float64] = (2 * EARTH_RADIUS_M * np.arcsin(chord)).round(3)
    # A place with no position is farther than any radius, but still matches a name.
    distances[np.isnan(distances)] = math.inf
    return distances


def _build(segment: Segment[Place], folder: Path) -> None:
    writer, vocabulary = PostingsWriter(folder / "places"), set[str]()
    positions, weights, points, middles = array("q"), array("d"), array("d"), array("d")
    for position, place in segment:
        entry = PlaceTerms(place)
        writer.add(() if place.closed else terms_of(entry))
        vocabulary |= entry.name_words
        positions.append(position)
        weights.append(importance(place))
        point = place.point
        points.extend((point.lat, point.lon) if point else (math.nan, math.nan))
        middle = place.extent.centre if place.extent else point or Point(0, 0)
        middles.extend((middle.lat, middle.lon))
    # Lower is better. Nominatim lists equals in the order in which its import stored them.
    sort_keys = np.rint((1 - np.clip(weights, 0, 1)) * 250_000).astype(np.uint64) << hilbert.BITS
    sort_keys |= hilbert.hilbert_order(*np.reshape(middles, (-1, 2)).T)
    # Positions follow the keys' hashes, so a stable sort breaks ties alike in every segment.
    order = sort_keys.argsort(kind="stable")
    renumbered = order.argsort().astype(np.uint32)
    numbers = np.zeros(len(segment.hashes), np.uint32)
    numbers[np.array(positions)] = renumbered
    write_array(folder / "numbers", numbers)
    write_array(folder / "positions", np.array(positions)[order])
    write_array(folder / "sort_keys", sort_keys[order])
    write_array(folder / "points", np.array(points).reshape(-1, 2)[order])
    writer.finish(renumbered)
    Vocabulary.build(folder, vocabulary)
