"""From grades to metrics: accuracy with intervals, breakdowns, tiers and paired comparisons."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

import msgspec
import numpy as np

from replaymap.agent.task import Task
from replaymap.errors import InputError
from replaymap.geo.point import EARTH_RADIUS_M
from replaymap.scoring import bootstrap
from replaymap.scoring.bootstrap import Average, Floats, Statistic
from replaymap.scoring.protocols import LEVELS, Grade, Protocol
from replaymap.tabular import column_name

RADII_M: Final = {
    "500m": 500, "2km": 2_000, "10km": 10_000, "25km": 25_000, "200km": 200_000, "750km": 750_000
}  # fmt: skip
_OTHER_RADII_M: Final = {"1km": 1_000, "3km": 3_000, "2500km": 2_500_000}
"""Im2GPS reports the first and the last, and GeoVista the second."""
FARTHEST_M: Final = math.pi * EARTH_RADIUS_M
"""The error of an answer that gives no position, unless the protocol says otherwise."""
_EASY_WITHIN_M: Final = 10_000


class Scores(msgspec.Struct, frozen=True, kw_only=True):
    n: int
    """Tasks that count."""
    unanswered: int
    """Answers that gave no position."""
    dropped: int
    """Answers that the protocol left out of every metric."""
    accuracy: dict[str, float]
    """The percentage strictly within each distance."""
    metrics: dict[str, float]
    """The percentage within other distances and right at each level, `median_km` and `mean_km`."""
    intervals: dict[str, tuple[float, float]]
    """95%, for each of the metrics above."""


class Difference(msgspec.Struct, frozen=True):
    value: float
    other: float
    difference: float
    interval: tuple[float, float]
    p: float


class Comparison(msgspec.Struct, frozen=True):
    n: int
    """Tasks that both have."""
    differences: dict[str, Difference]


@dataclass(frozen=True)
class Grades:
    """A task set and its graded answers, of which a task may have several."""

    protocol: Protocol
    tasks: Sequence[Task]
    answers: Sequence[Grade]

    @functools.cached_property
    def rows(self) -> list[list[Grade]]:
        """For each task, the grades of the policy's own answers."""
        by_task = defaultdict(list)
        for grade in self.answers:
            if grade.sample is not None:
                by_task[grade.task].append(grade)
        return [by_task[task.id] for task in self.tasks]

    @property
    def samples(self) -> int:
        return max(map(len, self.rows), default=0)

    def only(self, tasks: Sequence[Task]) -> Self:
        ids = {task.id for task in tasks}
        return replace(
            self, tasks=tasks, answers=[grade for grade in self.answers if grade.task in ids]
        )

    def first(self, k: int) -> Self:
        """These grades with only each task's first k answers."""
        return replace(self, answers=[grade for row in self.rows for grade in row[:k]])

    def verified(self, k: int | None = None) -> Self:
        """These grades with the verifier's answers in place of the policy's.

        With `k`, they are those that it gave on seeing only the first k episodes.
        """
        among = k if k and k < self.samples else 0
        own = (grade for grade in self.answers if grade.sample is None and grade.among == among)
        return replace(self, answers=[msgspec.structs.replace(grade, sample=0) for grade in own])

    def groups(self, column: str) -> dict[str, Self]:
        """These grades split by a column of its tasks."""
        known = sorted({*LEVELS[1:], *(name for task in self.tasks for name in task.extra)})
        if (name := column if column in known else column_name(column)) not in known:
            raise InputError(f"the tasks have no column {column!r}: use {', '.join(known)}")
        values = {
            task.id: getattr(task, name) if name in LEVELS[1:] else task.extra.get(name, "")
            for task in self.tasks
        }
        tasks, grades = defaultdict(list), defaultdict(list)
        for task in self.tasks:
            tasks[values[task.id]].append(task)
        for grade in self.answers:
            grades[values[grade.task]].append(grade)
        return {key: replace(self, tasks=tasks[key], answers=grades[key]) for key in sorted(tasks)}

    @functools.cached_property
    def errors_m(self) -> Floats:
        """A row for each task, with NaN for an answer that takes no part in the distances."""
        unread = None if self.protocol.drops_unread else FARTHEST_M

        def error(task: Task, grade: Grade) -> float | None:
            if grade.distance_m is None and self.protocol.measures(task):
                return unread
            return grade.distance_m

        return self._grid(error)

    def statistics(self, *, best: bool = False, k: int = 0) -> dict[str, Statistic]:
        """Each metric that has a value. `best` and `k` are as for `summarise`."""
        errors = np.fmin.reduce(self.errors_m, axis=1)[:, None] if best else self.errors_m
        grids = {
            name: (np.where(np.isnan(errors), np.nan, 100.0 * (errors < radius_m)), Average.MEAN)
            for name, radius_m in (RADII_M | _OTHER_RADII_M).items()
        }
        for level in LEVELS:
            if any(level in grade.levels for grade in self.answers):
                right = 100 * self._grid(functools.partial(_right_at, level))
                right = np.fmax.reduce(right, axis=1)[:, None] if best else right
                grids[level] = right, Average.MEAN
        if k:
            grids = {name: (_pass_at(k, grid), average) for name, (grid, average) in grids.items()}
        else:
            grids["median_km"] = errors / 1000, self.protocol.median
            grids["mean_km"] = errors / 1000, Average.MEAN
        # Each task counts once, however many answers it has. Whole weights keep a median exact.
        counts = [1 if best or k else max(1, len(row)) for row in self.rows]
        shares = float(math.lcm(*counts)) / np.array(counts)
        return {
            name: bootstrap.statistic(grid, average, shares)
            for name, (grid, average) in grids.items()
            if not np.isnan(grid).all()
        }

    def _grid(self, value: Callable[[Task, Grade], float | None]) -> Floats:
        width = max(1, self.samples)
        cells = [
            [None if grade.dropped else value(task, grade) for grade in row]
            + [None] * (width - len(row))
            for task, row in zip(self.tasks, self.rows, strict=True)
        ]
        return np.array(cells, dtype=float)


def _right_at(level: str, task: Task, grade: Grade) -> bool | None:
    return grade.levels.get(level)


def _pass_at(k: int, right: Floats) -> Floats:
    """For each task, the chance in percent that k of its answers include a right one.

    This is the unbiased estimator of Chen et al. (2021), 1 - C(wrong, k) / C(n, k).
    """
    counts = zip((~np.isnan(right)).sum(axis=1), (right == 0).sum(axis=1), strict=True)
    chances = [
        [100 * (1 - math.comb(wrong, min(k, n)) / math.comb(n, min(k, n))) if n else np.nan]
        for n, wrong in counts
    ]
    return np.array(chances)


def smaller_sizes(samples: int) -> list[int]:
    """The powers of two, from 2, below a number of samples."""
    return [2**power for power in range(1, (samples - 1).bit_length())]


def summarise(grades: Grades, *, best: bool = False, k: int = 0) -> Scores:
    """The average over all answers (pass@1), with `best` over each task's best, or pass@`k`."""
    answers = [grade for row in grades.rows for grade in row]
    counted = [grade for grade in answers if not grade.dropped]
    answered = [grade.task for grade in counted if grade.guess and grade.guess.point]
    n = len({grade.task for grade in counted})
    metrics, intervals = {}, {}
    if statistics := grades.statistics(best=best, k=k):
        values, resampled = bootstrap.estimates(list(statistics.values()), len(grades.tasks))
        for name, value, samples in zip(statistics, values, resampled, strict=True):
            is_share = not name.endswith("_km")
            ends = bootstrap.share_interval(samples, n) if is_share else bootstrap.interval(samples)
            metrics[name] = _rounded(name, value)
            intervals[name] = _rounded(name, ends[0]), _rounded(name, ends[1])
    return Scores(
        n=n,
        unanswered=n - len(set(answered)) if best or k else len(counted) - len(answered),
        dropped=len(answers) - len(counted),
        accuracy={name: value for name, value in metrics.items() if name in RADII_M},
        metrics={name: value for name, value in metrics.items() if name not in RADII_M},
        intervals=intervals,
    )


def compare(grades: Grades, other: Grades) -> Comparison:
    """How far the first is above the other, on the tasks that both have, resampled in pairs."""
    ours, theirs = tasks_in_common(grades, other)
    first, second = grades.only(ours).statistics(), other.only(theirs).statistics()
    names = [name for name in first if name in second]
    if not names:
        raise InputError("the two have no metric in common on the tasks that they share")
    statistics = [side[name] for name in names for side in (first, second)]
    values, resampled = bootstrap.estimates(statistics, len(ours))
    differences = {}
    for name, (value, baseline), samples in zip(
        names, values.reshape(-1, 2), resampled[::2] - resampled[1::2], strict=True
    ):
        numbers = value, baseline, value - baseline, *bootstrap.interval(samples)
        value, baseline, gap, low, high = (_rounded(name, number) for number in numbers)
        p = round(bootstrap.p_value(samples), 3)
        differences[name] = Difference(value, baseline, gap, (low, high), p)
    return Comparison(len(ours), differences)


def with_tiers(grades: Grades, references: Sequence[Grades]) -> Grades:
    """Adds the column `tier`: a task is easy if most of the references come within 10 km."""
    near: Counter[str] = Counter()
    seen: set[str] = set()
    for reference in references:
        seen.update(task.id for task in tasks_in_common(grades, reference)[0])
        firsts = zip(reference.tasks, reference.errors_m[:, 0], strict=True)
        near.update(task.id for task, error_m in firsts if error_m < _EASY_WITHIN_M)
    if unknown := next((task for task in grades.tasks if task.id not in seen), None):
        raise InputError(f"no reference has task {unknown.id}, so it has no tier")

    def with_tier(task: Task) -> Task:
        tier = "easy" if near[task.id] > len(references) / 2 else "hard"
        return msgspec.structs.replace(task, extra=task.extra | {"tier": tier})

    return replace(grades, tasks=list(map(with_tier, grades.tasks)))


def tasks_in_common(grades: Grades, other: Grades) -> tuple[list[Task], list[Task]]:
    """Each side's tasks, in the same order. An id that means two places is an error."""
    by_id = {task.id: task for task in other.tasks}
    ours = [task for task in grades.tasks if task.id in by_id]
    if not ours:
        raise InputError("the two have no task id in common")
    for task in ours:
        twin = by_id[task.id]
        if task.point and twin.point:
            differs = task.point.distance_m(twin.point) > 1
        else:
            differs = (task.city, task.country) != (twin.city, twin.country)
        if differs:
            raise InputError(f"task {task.id} has two different labels: these are not one task set")
    return ours, [by_id[task.id] for task in ours]


def _rounded(name: str, value: float) -> float:
    return round(float(value), 3 if name.endswith("_km") else 2)
