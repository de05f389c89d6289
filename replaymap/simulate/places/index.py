"""The inverted index of places: top-k retrieval across any number of segments.

Each segment numbers its places from the most important down, so the first matches are the best.
All segments sort by one total order, so merged results never depend on the index's layout.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from replaymap.core.ranks import importance_at
from replaymap.core.records import Place
from replaymap.files import write_array
from replaymap.geo.point import Box, Point
from replaymap.ndarrays import Numbers, are_in
from replaymap.parallel import sharing_workers
from replaymap.simulate import posting_lists
from replaymap.simulate.places.distances import are_inside, nearest
from replaymap.simulate.places.fuzzy.documents import NAME, Document
from replaymap.simulate.places.order import PlaceOrder, order_of
from replaymap.simulate.places.place_terms import PlaceTerms
from replaymap.simulate.places.vocabulary import Vocabulary
from replaymap.simulate.places.weighted_or import WeightedOr
from replaymap.simulate.posting_lists import NO_NUMBER, NO_NUMBERS, Clause, PostingList
from replaymap.simulate.postings import Postings, load_array, term
from replaymap.snapshot.segment import Segment
from replaymap.snapshot.table import Table

# With more matches than this, the grid finds the nearest sooner than measuring each one does.
_MOST_TO_MEASURE = 1_000
# The rows that a larger segment overrides are noted on disk, so that opening stays quick.
_MOST_TO_COMPARE = 4_096
_CACHED_TERMS = 1 << 14

Indexed = PlaceTerms | Document
"""A place with its index terms, for Nominatim's dialect or for fuzzy search."""
E = TypeVar("E", bound=Indexed)

_Ranked = list[tuple[float, int]]
"""The costs and the numbers of some of a segment's places, lowest first."""


class AnyOf(NamedTuple):
    """An OR clause: a place must have one of the terms."""

    terms: Sequence[int]


def any_of(field: str, *texts: str) -> AnyOf:
    return AnyOf([term(field, text) for text in texts])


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
    @sharing_workers()
    def __init__(self, table: Table[Place], kind: type[E]) -> None:
        self._table = table
        # The oldest segments are the largest, and spare the others most of their search.
        self._parts: list[_SegmentIndex[E]] = [
            _SegmentIndex(table.segments[:at], one, kind) for at, one in enumerate(table.segments)
        ][::-1]
        self.count = functools.lru_cache(maxsize=_CACHED_TERMS)(self._count)

    def __len__(self) -> int:
        return len(self._table)

    def best(self, needs: Sequence[AnyOf], scope: Scope, count: int) -> list[E]:
        """The first places that meet every need, by distance if the scope has a centre."""
        needs, found = [*needs, *scope.needs], []
        for part in self._parts:
            found.append(ranked := part.best(needs, scope, count))
            if scope.near is not None and len(ranked) == count > 0 and part is not self._parts[-1]:
                scope = replace(scope, radius_m=ranked[-1][0])
        return self._merged(found, count)

    def top_weighted(self, query: WeightedOr, scope: Scope, count: int) -> list[E]:
        """The places that gain the most, down to half of the best. `scope.near` is ignored."""
        found, half, last = [], 0.0, 0.0
        for part in self._parts:
            if ranked := part.top_weighted(query, scope, count, least=max(half, last)):
                half = max(half, -ranked[0][0] / 2)
                last = max(last, -ranked[-1][0]) if len(ranked) == count else last
            found.append(ranked)
        return self._merged([[one for one in some if -one[0] >= half] for some in found], count)

    def has(self, terms: Sequence[int]) -> bool:
        """Whether any place has one of the terms."""
        return any(map(self.count, terms))

    def texts_in(self, field: str, texts: Iterable[str]) -> list[str]:
        """The texts that are some place's term in a field. It is quick for many that are not."""
        by_term = {term(field, text): text for text in texts}
        listed = {one for part in self._parts for one in part.postings.find(by_term)}
        return [text for one, text in by_term.items() if one in listed and self.count(one)]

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
        return sum([part.count(wanted) for part in self._parts])

    def _merged(self, found: list[_Ranked], count: int) -> list[E]:
        """The first of all segments' places, in their one total order."""
        pairs = [(part, ranked) for part, ranked in zip(self._parts, found, strict=True) if ranked]
        if len(pairs) < 2:
            return [part.entry(number) for part, ranked in pairs for _, number in ranked]
        every = [
            (cost, part.sort_key(number), number, part)
            for part, ranked in pairs
            for cost, number in ranked
        ]
        return [part.entry(number) for _, _, number, part in sorted(every)[:count]]


class _SegmentIndex(Generic[E]):
    def __init__(self, newer: list[Segment[Place]], segment: Segment[Place], kind: type[E]) -> None:
        self._segment = segment
        self._kind: type[E] = kind
        self._order = order = order_of(segment)
        self._points = order.points
        build = functools.partial(_build, segment, order, fuzzy=kind is Document)
        segment.derived("fuzzy" if kind is Document else "names", build, self._load)
        numbers = (order.numbers[_overridden(segment, one)] for one in newer)
        known = (np.sort(some[some != NO_NUMBER]) for some in numbers)
        self._replaced = posting_lists.union([some for some in known if len(some)])
        """The numbers of the places that newer segments override, in order."""
        self.entry: Callable[[int], E] = functools.lru_cache(maxsize=1 << 11)(self._entry)
        self._listed = functools.lru_cache(maxsize=_CACHED_TERMS)(self._find)

    def _load(self, folder: Path) -> None:
        self.postings, self.vocabulary = Postings(folder / "places"), Vocabulary(folder)

    def count(self, wanted: int) -> int:
        if (listed := self._listed(wanted)) is None:
            return 0
        if not len(self._replaced):
            return len(listed)
        return len(listed) - len(posting_lists.common(self._replaced, listed))

    def top_weighted(self, query: WeightedOr, scope: Scope, count: int, least: float) -> _Ranked:
        needed = [self._lists(need.terms) for need in scope.needs]

        def allowed(numbers: Numbers) -> Numbers:
            if needed or scope.boxes:
                return next(self._matching([[numbers], *needed], scope, 1 << 32), NO_NUMBERS)
            return self._in_force(numbers)

        return query.top(self._lists, allowed, self._points, count, least) if all(needed) else []

    def best(self, needs: Sequence[AnyOf], scope: Scope, count: int) -> _Ranked:
        """The costs are distances."""
        clauses = [self._lists(need.terms) for need in needs]
        if not all(clauses):
            return []
        if scope.near is not None:
            return self._nearest(clauses, scope, scope.near, count)
        found: list[int] = []
        for numbers in self._matching(clauses, scope, first_batch=max(count, 256)):
            found += numbers[: count - len(found)].tolist()
            if len(found) == count:
                break
        return [(0.0, number) for number in found]

    def sort_key(self, number: int) -> tuple[int, int]:
        """The key that orders places across segments."""
        return self._order.sort_keys[number], self._segment.hashes[self._order.positions[number]]

    def _find(self, wanted: int) -> PostingList | None:
        return self.postings.find((wanted,)).get(wanted)

    def _lists(self, terms: Sequence[int]) -> Clause:
        return [listed for listed in map(self._listed, terms) if listed is not None]

    def _entry(self, number: int) -> E:
        place = self._segment.row(self._order.positions[number])
        assert place is not None
        return self._kind(place)

    def _matching(self, clauses: list[Clause], scope: Scope, first_batch: int) -> Iterator[Numbers]:
        for numbers in posting_lists.intersection(clauses, first_batch):
            for box in scope.boxes:
                numbers = numbers[are_inside(self._points.take(numbers, axis=0), box)]
            yield self._in_force(numbers)

    def _in_force(self, numbers: Numbers) -> Numbers:
        if not (len(self._replaced) and len(numbers)):
            return numbers
        return numbers[~are_in(numbers, self._replaced)]

    def _nearest(self, clauses: list[Clause], scope: Scope, centre: Point, count: int) -> _Ranked:
        rarest = min(map(posting_lists.size, clauses))
        # So many places of any kind should hold twice as many matches as are wanted.
        sample, reach_m = 2 * count * len(self._points) // rarest, 0.0
        while True:
            nearby = []
            if rarest > max(sample, _MOST_TO_MEASURE):
                reach_m, around = self._order.grid.around(centre, sample, reach_m, scope.radius_m)
                # The grid lacks places with no position, which a search without limit may find.
                nearby = [[around]] if reach_m < math.inf else []
            else:
                reach_m = scope.radius_m
            numbers = next(self._matching([*clauses, *nearby], scope, 1 << 32), NO_NUMBERS)
            is_last = not reach_m < scope.radius_m
            if len(numbers) >= (1 if is_last else count):
                rows, away_m = nearest(self._points.take(numbers, axis=0), centre, count, reach_m)
                if len(rows) == count or is_last:
                    return list(zip(away_m.tolist(), numbers[rows].tolist(), strict=True))
            if is_last:
                return []
            sample *= max(4, 2 * count // (len(numbers) + 1))


def _overridden(segment: Segment[Place], newer: Segment[Place]) -> Numbers:
    """The positions of the keys that a newer segment has too."""

    def find() -> Numbers:
        hashes, others = (np.frombuffer(one.hashes, np.uint64) for one in (segment, newer))
        return hashes.searchsorted(others[segment.has(others)]).astype(np.uint32)

    if len(newer.hashes) <= _MOST_TO_COMPARE:
        return find()
    return segment.derived(
        f"under-{newer.name}",
        lambda folder: write_array(folder / "positions", find()),
        lambda folder: load_array(folder / "positions", np.uint32),
    )


def _build(segment: Segment[Place], order: PlaceOrder, folder: Path, *, fuzzy: bool) -> None:
    from replaymap.simulate.places.indexing.build import build_index

    build_index(segment, order, folder, fuzzy=fuzzy)
