"""Averages over tasks, and their bootstrap intervals.

Tasks are resampled, never episodes: the episodes of one task are not independent of each other.
Stored runs hold these metrics, so the method, the seed and the number of resamples never change.
"""

import enum
from collections.abc import Callable, Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

RESAMPLES: Final = 1000
_TAIL: Final = 0.025
_BLOCK_CELLS: Final = 2**18

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Floats]
"""Gives a metric for each row of weights, which say how many times each task counts."""


class Average(enum.Enum):
    MEAN = enum.auto()
    MEDIAN = enum.auto()
    LOWER_MEDIAN = enum.auto()


def statistic(values: Floats, average: Average, shares: Floats | float = 1.0) -> Statistic:
    """The average of `values`: a row for each task, with NaN for an answer that is left out.

    `shares` is, for each task, the weight of one of its answers.
    """
    known = ~np.isnan(values)
    counts = known.sum(axis=1).astype(float) * shares

    def totals(weights: Floats) -> Floats:
        total = weights @ counts
        return np.where(total > 0, total, np.nan)

    if average is Average.MEAN:
        sums = np.nansum(values, axis=1) * shares
        return lambda weights: weights @ sums / totals(weights)
    order = np.argsort(values[known], kind="stable")
    ranked, tasks = values[known][order], np.nonzero(known)[0][order]

    def median(weights: Floats) -> Floats:
        passed = (weights * shares).take(tasks, axis=1).cumsum(axis=1)
        half = totals(weights)[:, None] / 2
        lower, upper = ranked[(passed >= half).argmax(1)], ranked[(passed > half).argmax(1)]
        middle = lower if average is Average.LOWER_MEDIAN else (lower + upper) / 2
        return np.where(np.isnan(half[:, 0]), np.nan, middle)

    return median


def estimates(statistics: Sequence[Statistic], tasks: int) -> tuple[Floats, Floats]:
    """Each statistic on the tasks as they are, and on resamples of them, the same for all."""
    # NumPy keeps RandomState's stream the same for ever, which it does not promise for Generator.
    random = np.random.RandomState(0)
    blocks, step = [], max(1, _BLOCK_CELLS // tasks)
    for start in range(0, RESAMPLES, step):
        rows = min(step, RESAMPLES - start)
        drawn = random.randint(tasks, size=(rows, tasks), dtype=np.int64)
        cells = (drawn + tasks * np.arange(rows)[:, None]).ravel()
        weights = np.bincount(cells, minlength=cells.size).reshape(rows, tasks).astype(float)
        blocks.append([each(weights) for each in statistics])
    return np.concatenate([each(np.ones((1, tasks))) for each in statistics]), np.hstack(blocks)


def interval(resampled: Floats) -> tuple[float, float]:
    """The middle 95% of one statistic's resampled values."""
    low, high = np.quantile(resampled[~np.isnan(resampled)], [_TAIL, 1 - _TAIL], method="linear")
    return float(low), float(high)


def share_interval(resampled: Floats, tasks: int) -> tuple[float, float]:
    """As `interval`, for a percentage."""
    low, high = interval(resampled)
    # Every resample of all-wrong answers is all wrong. The exact binomial bound stands in there.
    margin = 100 * (1 - _TAIL ** (1 / tasks))
    return (100 - margin if low == 100 else low), (margin if high == 0 else high)


def p_value(differences: Floats) -> float:
    """Two-sided, for the hypothesis that resampled differences centre on zero."""
    known = differences[~np.isnan(differences)]
    rarer = min(np.count_nonzero(known <= 0), np.count_nonzero(known >= 0))
    return min(1.0, 2 * (int(rarer) + 1) / (known.size + 1))
