"""The inverted index of places: top-k retrieval across any number of segments.

Each segment numbers its places from the most important down, so the first matches are the best.
All segments sort by one total order, so merged results never depend on the index's layout.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from replaymap.core.ranks import importance_at
from replaymap.core.records import Place
from replaymap.geo.point import EARTH_RADIUS_M, Box, Point
from replaymap.simulate import postings
from replaymap.simulate.places.fuzzy.documents import NAME, Document
from replaymap.simulate.places.grid import Grid
from replaymap.simulate.places.place_terms import PlaceTerms
from replaymap.simulate.places.vocabulary import Vocabulary
from replaymap.simulate.postings import Clause, Numbers, Postings, load_array, term
from replaymap.snapshot.segment import Segment
from replaymap.snapshot.table import Table

# With more matches than this, the grid finds the nearest sooner than measuring each one does.
_MOST_TO_MEASURE = 1_000
_OUTSIDE_THE_FENCES = 0.4


Indexed = PlaceTerms | Document
"""A place with its index terms, for Nominatim's dialect or for fuzzy search."""
E = TypeVar("E", bound=Indexed)


class AnyOf(NamedTuple):
    """An OR clause: a place must have one of the terms."""

    terms: Sequence[int]


class Weighted(NamedTuple):
    """A place that has one of the terms gains the weight."""

    terms: Sequence[int]
    weight: float


class WeightedOr(NamedTuple):
    """A query for the places that gain the most weight, among those with a seed term."""

    seeds: Sequence[int]
    clauses: Sequence[Weighted]
    centres: Sequence[tuple[Point, float]] = ()
    """With a radius in metres. A place gains a quarter more at one, and half that at its radius."""
    fences: Sequence[tuple[Point, float]] = ()
    """Circles. A place outside all of them keeps only a part of its gain."""


@dataclass(frozen=True, slots=True)
class Scope:
    """The filters of a search, apart from its text."""

    needs: tuple[AnyOf, ...] = ()
    boxes: tuple[Box, ...] = ()
    near: Point | None = None
    """Orders the results by distance from this point, not by importance."""
    radius_m: float = math.inf


def importance(place: Place) -> float:
    return importance_at(place.effective_rank) if place.importance is None else place.importance


class PlaceIndex(Generic[E]):
    def __init__(self, table: Table[Place], kind: type[E]) -> None:
        self._table = table
        self._parts: list[_SegmentIndex[E]] = [
            _SegmentIndex(table, one, kind) for one in table.segments
        ]
        self.count = functools.lru_cache(maxsize=1 << 14)(self._count)

    def __len__(self) -> int:
        return len(self._table)

    def best(self, needs: Sequence[AnyOf], scope: Scope, count: int) -> list[E]:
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

    def top_weighted(self, query: WeightedOr, scope: Scope, count: int) -> list[E]:
        """The places that gain the most, down to half of the best. `scope.near` is ignored."""
        found = (part.top_weighted(query, scope, count) for part in self._parts)
        best = list(itertools.islice(heapq.merge(*found), count))
        return [part.entry(number) for key, number, part in best if 2 * key[0] <= best[0][0][0]]

    def has(self, terms: Sequence[int]) -> bool:
        """Whether any place has one of the terms."""
        return any(map(self.count, terms))

    def has_each(self, terms: Sequence[int]) -> list[bool]:
        """For each term, whether any place has it. This is quick for many terms that none has."""
        listed = set[int]().union(*(part.postings.find(terms) for part in self._parts))
        return [one in listed and self.count(one) > 0 for one in terms]

    def corrections(self, word: str) -> set[str]:
        """The words of names that are one typo away."""
        words = (one for part in self._parts for one in part.vocabulary.corrections(word))
        return {one for one in words if self.count(term(NAME, one))}

    def completions(self, prefix: str, count: int) -> list[str]:
        """The first words of names with a prefix, in alphabetical order."""
        words = heapq.merge(*(part.vocabulary.completions(prefix) for part in self._parts))
        distinct = (word for word, _ in itertools.groupby(words))
        return list(
            itertools.islice((one for one in distinct if self.count(term(NAME, one))), count)
        )

    def _count(self, wanted: int) -> int:
        """A term's document frequency. Rows that a newer segment replaces don't count."""
        return sum(part.count(wanted) for part in self._parts)


class _SegmentIndex(Generic[E]):
    def __init__(self, table: Table[Place], segment: Segment[Place], kind: type[E]) -> None:
        self._table, self._segment = table, segment
        self._kind: type[E] = kind
        name = "fuzzy" if kind is Document else "names"
        segment.derived(
            name, functools.partial(_build, segment, fuzzy=kind is Document), self._load
        )
        self._grid = segment.derived(
            f"{name}-grid", functools.partial(Grid.build, self._points), Grid
        )
        self.entry: Callable[[int], E] = functools.lru_cache(maxsize=1 << 11)(self._entry)

    def _load(self, folder: Path) -> None:
        self.postings, self.vocabulary = Postings(folder / "places"), Vocabulary(folder)
        self._positions = load_array(folder / "positions", np.uint32)
        self._numbers = load_array(folder / "numbers", np.uint32)
        self._sort_keys = load_array(folder / "sort_keys", np.uint64)
        self._points = load_array(folder / "points", np.float64).reshape(-1, 2)

    @functools.cached_property
    def _replaced(self) -> Numbers:
        """The numbers of the places that newer segments override, in order."""
        segments, hashes = self._table.segments, np.frombuffer(self._segment.hashes, np.uint64)
        found = []
        for newer in segments[: segments.index(self._segment)]:
            overriding = np.frombuffer(newer.hashes, np.uint64)
            positions = np.minimum(hashes.searchsorted(overriding), len(hashes) - 1)
            numbers = self._numbers[positions[hashes[positions] == overriding]]
            found.append(np.sort(numbers[numbers != postings.NO_NUMBER]))
        return postings.union(found)

    def count(self, wanted: int) -> int:
        total = 0
        for listed in self.postings.lists([wanted]):
            shorter, longer = sorted((self._replaced, listed), key=len)
            total = len(listed) - (
                int(postings.among(shorter, longer).sum()) if len(shorter) else 0
            )
        return total

    def top_weighted(self, query: WeightedOr, scope: Scope, count: int) -> Iterator["_Keyed[E]"]:
        lists = self.postings.lists
        needed = [lists(query.seeds), *(lists(need.terms) for need in scope.needs)]
        numbers = next(self._matching(needed, scope, 1 << 32), _NONE) if all(needed) else _NONE
        if not len(numbers := self._in_force(numbers)):
            return iter(())
        gains = np.zeros(len(numbers))
        for terms, weight in query.clauses:
            if clause := lists(terms):
                gains += weight * postings.among_any(numbers, clause)
        if query.centres or query.fences:
            gains *= _location_factors(self._points[numbers], query)
        order = (costs := -gains.round(6)).argsort(kind="stable")[:count]
        return self.keyed(numbers[order], costs[order].tolist())

    def best(self, needs: Sequence[AnyOf], scope: Scope, count: int) -> tuple[Numbers, list[float]]:
        """The numbers and distances of this segment's best."""
        clauses = [self.postings.lists(need.terms) for need in needs]
        if not all(clauses):
            return _NONE, []
        if scope.near is not None:
            return self._nearest(clauses, scope, scope.near, count)
        numbers = self._first(clauses, scope, count)
        return numbers, [0.0] * len(numbers)

    def keyed(self, numbers: Numbers, distances: list[float]) -> Iterator["_Keyed[E]"]:
        """With the keys that order places across segments."""
        hashes = map(self._segment.hashes.__getitem__, self._positions[numbers].tolist())
        keys = zip(distances, self._sort_keys[numbers].tolist(), hashes, strict=True)
        return zip(keys, numbers.tolist(), itertools.repeat(self))

    def _entry(self, number: int) -> E:
        place = self._segment.row(int(self._positions[number]))
        assert place is not None
        return self._kind(place)

    def _matching(self, clauses: list[Clause], scope: Scope, first_batch: int) -> Iterator[Numbers]:
        for numbers in postings.intersection(clauses, first_batch):
            for box in scope.boxes:
                numbers = numbers[_inside(self._points[numbers], box)]
            yield numbers

    def _in_force(self, numbers: Numbers) -> Numbers:
        if not (len(self._replaced) and len(numbers)):
            return numbers
        return numbers[~postings.among(numbers, self._replaced)]

    def _first(self, clauses: list[Clause], scope: Scope, count: int) -> Numbers:
        found = _NONE
        for numbers in self._matching(clauses, scope, first_batch=max(count, 256)):
            more = self._in_force(numbers)[: count - len(found)]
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
            nearest = self._in_force(in_order)[:count]
            if len(nearest) == count or not reach_m < scope.radius_m:
                return nearest, distances[numbers.searchsorted(nearest)].tolist()
            sample *= 4


_NONE: Numbers = np.empty(0, np.uint32)
_Keyed = tuple[tuple[float, int, int], int, _SegmentIndex[E]]


def _location_factors(points: NDArray[np.float64], query: WeightedOr) -> NDArray[np.float64]:
    factors = np.ones(len(points))
    for centre, radius_m in query.centres:
        factors = np.maximum(factors, 1 + 0.25 / (1 + _distances_m(points, centre) / radius_m))
    if query.fences:
        inside = [_distances_m(points, centre) < radius_m for centre, radius_m in query.fences]
        factors[~np.any(inside, axis=0)] *= _OUTSIDE_THE_FENCES
    return factors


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


def _build(segment: Segment[Place], folder: Path, *, fuzzy: bool) -> None:
    from replaymap.simulate.places.indexing.build import build_index

    build_index(segment, folder, fuzzy=fuzzy)
