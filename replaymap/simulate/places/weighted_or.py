"""The places of a segment that gain the most weight from a query's terms.

Short posting lists are added up whole. A long one is searched only for the places that could still
be among the best with its weight, as in the MaxScore algorithm.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replaymap.geo.point import Point
from replaymap.ndarrays import Numbers, distinct
from replaymap.simulate.places.distances import Floats, distances_m
from replaymap.simulate.posting_lists import Clause, among_any, decoded, union

Weighted = tuple[Sequence[int], float]
"""A place that has one of the terms gains the weight."""
Circle = tuple[Point, float]
"""A centre, and a radius in metres."""

_AT_A_CENTRE, _OUTSIDE_THE_FENCES = 0.25, 0.4
_WORTH_PRUNING = 48
_ROUNDING = 1e-5


class WeightedOr(NamedTuple):
    """A query for the places that gain the most weight, among those with a seed term."""

    seeds: frozenset[int]
    clauses: Sequence[Weighted]
    centres: Sequence[Circle] = ()
    """A place gains a quarter more at a centre, and half that at its radius."""
    fences: Sequence[Circle] = ()
    """A place outside all of these keeps only a part of its gain."""

    def top(
        self,
        lists: Callable[[Sequence[int]], Clause],
        allowed: Callable[[Numbers], Numbers],
        points: Floats,
        count: int,
        least: float,
    ) -> list[tuple[float, int]]:
        """The negated gains and the numbers of the best. Those under `least` may be left out."""
        short, long = [], []
        for terms, weight in self.clauses:
            if clause := lists(terms):
                if self.seeds.issuperset(terms):
                    short.append((union(clause), weight))
                else:
                    long.append((clause, weight))
                    short += [(decoded(one), 0) for one in lists([*self.seeds.intersection(terms)])]
        rest, highest = sum([weight for _, weight in long]), 1 + _AT_A_CENTRE * bool(self.centres)
        if not short or (sum([weight for _, weight in short]) + rest) * highest < least - _ROUNDING:
            return []
        listed, weights = zip(*short, strict=True)
        every = np.concatenate(listed)
        seeded = distinct(every.copy())
        shares = np.array(weights).repeat([*map(len, listed)])
        gains: Floats = np.bincount(seeded.searchsorted(every), shares).astype(float, copy=False)
        if (numbers := allowed(seeded)) is not seeded:
            gains = gains[seeded.searchsorted(numbers)]

        def hopeful(lows: Floats, highs: Floats) -> NDArray[np.intp]:
            """The rows that may yet reach half of the best's gain, and the first `count`."""
            ordered = np.sort(lows)
            floor = max(least, ordered[-1] / 2, ordered[-count] if len(lows) >= count else 0)
            return (highs >= floor - _ROUNDING).nonzero()[0]

        if not len(numbers):
            return []
        factors = np.ones(len(numbers))
        if self.centres or self.fences:
            if len(numbers) > _WORTH_PRUNING:
                lowest = _OUTSIDE_THE_FENCES if self.fences else 1
                rows = hopeful(gains * lowest, (gains + rest) * highest)
                numbers, gains = numbers[rows], gains[rows]
            factors = self._location_factors(points.take(numbers, axis=0))
        for clause, weight in sorted(long, key=lambda pair: -pair[1]):
            if len(numbers) > _WORTH_PRUNING:
                rows = hopeful(gains * factors, (gains + rest) * factors)
                numbers, gains, factors = numbers[rows], gains[rows], factors[rows]
            gains += weight * among_any(numbers, clause)
            rest -= weight
        order = (costs := np.rint(gains * factors * -1e6)).argsort(kind="stable")[:count]
        return list(zip((costs[order] / 1e6).tolist(), numbers[order].tolist(), strict=True))

    def _location_factors(self, points: Floats) -> Floats:
        centres = list({centre: None for centre, _ in (*self.centres, *self.fences)})
        away_m = dict(zip(centres, distances_m(points, centres), strict=True))
        factors = np.ones(len(points))
        for centre, radius_m in self.centres:
            factors = np.maximum(factors, 1 + _AT_A_CENTRE / (1 + away_m[centre] / radius_m))
        if self.fences:
            is_outside = np.ones(len(points), bool)
            for centre, radius_m in self.fences:
                is_outside &= away_m[centre] >= radius_m
            factors[is_outside] *= _OUTSIDE_THE_FENCES
        return factors
