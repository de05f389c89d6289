"""Stratified sampling, and the confidence interval of a sampled rate."""

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import itemgetter
from statistics import NormalDist
from typing import Any, Final, TypeVar

T = TypeVar("T")

_Z: Final = NormalDist().inv_cdf(0.975)


def stratified(
    items: Sequence[T], size: int | None, stratum: Callable[[T], Any], seed: int
) -> list[T]:
    """`size` items, or all of them, in a random order. Each stratum gets its share, within one.

    Every item is equally likely to be drawn, so the sample's rate needs no weights.
    """
    rng = random.Random(seed)
    chosen = rng.sample(items, len(items))
    if size is not None and size < len(items):
        ordered = sorted(chosen, key=stratum)
        start = rng.randrange(len(items))
        chosen = [ordered[(start + step * len(items)) // size] for step in range(size)]
        rng.shuffle(chosen)
    return chosen


def evenly(items: Iterable[T], group: Callable[[T], Hashable], most: int) -> list[T]:
    """Up to `most` items, in their order: the first few of each group, shared evenly."""
    seen: Counter[Hashable] = Counter()
    turns = []
    for at, item in enumerate(items):
        seen[key := group(item)] += 1
        if seen[key] <= most:
            turns.append((seen[key], at, item))
    return [item for _, _, item in sorted(sorted(turns)[:most], key=itemgetter(1))]


def interval(found: int, checked: int, population: int) -> tuple[float, float]:
    """The 95% Wilson interval of a rate, for a sample drawn without replacement."""
    if not checked:
        return 0.0, 1.0
    rate = found / checked
    if checked >= population:
        return rate, rate
    spread = _Z**2 * (population - checked) / (population - 1) / checked
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    # What was checked is certain, whatever the rest holds.
    least, most = found / population, 1 - (checked - found) / population
    return max(centre - half, least), min(centre + half, most)
