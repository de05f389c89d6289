"""The page of a run, and the page that compares two runs task by task."""

from collections.abc import Iterator, Sequence
from typing import Any, Final

import numpy as np

from replaymap.evaluation.runs import Run
from replaymap.evaluation.score import run_results
from replaymap.reports.basemap import basemap
from replaymap.reports.episodes import EpisodeData
from replaymap.reports.page import render_page
from replaymap.scoring import tables
from replaymap.scoring.bootstrap import Floats
from replaymap.scoring.metrics import FARTHEST_M, RADII_M, Grades, compare, summarise
from replaymap.scoring.protocols import LEVELS
from replaymap.scoring.results import Results
from replaymap.snapshot.store import DEMO, Snapshot, locate

_MOST_GROUPS: Final = 12
_CURVE_M: Final = np.geomspace(10, FARTHEST_M, 240)


def run_page(run: Run, snapshot: Snapshot | None = None) -> bytes:
    """With the run's snapshot, the map has streets, walks and search results too."""
    results = run_results(run)
    return render_page(
        "run.html",
        title=_title(run),
        lock=run.lock,
        results=results,
        notes=results.notes,
        stats=_stats(results),
        facts=tables.facts(results),
        headline=tables.headline(results),
        breakdowns=_breakdowns(run.grades, results),
        **_shared_context([run], snapshot, _curves(run.grades, results)),
    )


def comparison_page(a: Run, b: Run, snapshot: Snapshot | None = None) -> bytes:
    """Raises InputError unless the runs have tasks in common, with the same labels."""
    comparison = compare(b.grades, a.grades)
    heading, *rows = tables.comparison(comparison)
    heading[:4] = "", "B", "A", "B − A"
    unlike = a.lock.differences(b.lock)
    shared = {task.id for task in a.tasks} & {task.id for task in b.tasks}
    curves = {
        name: _curve(run.grades.only([task for task in run.tasks if task.id in shared]).errors_m)
        for name, run in (("A", a), ("B", b))
    }
    return render_page(
        "comparison.html",
        title=f"{a.path.resolve().name} and {b.path.resolve().name}",
        names={"A": _title(a), "B": _title(b)},
        comparison=comparison,
        notes=[f"The runs differ in {unlike}."] if unlike else [],
        headline=[[name, in_a, in_b, *rest] for name, in_b, in_a, *rest in (heading, *rows)],
        **_shared_context([a, b], snapshot, curves),
    )


def _shared_context(
    runs: Sequence[Run], snapshot: Snapshot | None, curves: dict[str, list[float]]
) -> dict[str, Any]:
    snapshot = snapshot or _embedded_snapshot(runs[0])
    episodes = EpisodeData(runs, snapshot)
    chart = {"x": _CURVE_M.round(1).tolist(), "series": {k: y for k, y in curves.items() if y}}
    return {
        "terms": {origin: terms for run in runs for origin, terms in run.lock.terms.items()},
        "has_snapshot": snapshot is not None,
        "unlocated": episodes.unlocated,
        "basemap": basemap((point for row in episodes.rows for point in row.points()), snapshot),
        "data": episodes.to_json() | {"curves": chart, "radii_m": RADII_M},
    }


def _embedded_snapshot(run: Run) -> Snapshot | None:
    folder, _ = locate(DEMO)
    is_embedded = run.lock.snapshot in folder.catalogue().versions
    return Snapshot(folder, run.lock.snapshot) if is_embedded else None


def _title(run: Run) -> str:
    return f"{run.lock.model} as {run.lock.system.get('name', '')}"


def _stats(results: Results) -> Iterator[tuple[str, str, str]]:
    """The metrics at the top of the page: each one's name, value and interval."""
    found = tables.metric_values(results)
    wanted = ("country", "city", "3km") if "city" in found else ("500m", "2km", "25km")
    for name in filter(found.__contains__, (*wanted, "median_km")):
        yield tables.title(name), *tables.metric_text(results, name)


def _breakdowns(grades: Grades, results: Results) -> Iterator[tuple[str, tables.Rows]]:
    if results.conduct and results.conduct.steps:
        yield "Error after each turn", tables.progress_by_turn(results.conduct.steps)
    for column in dict.fromkeys((*grades.tasks[0].extra, *LEVELS[1:])):
        groups = grades.groups(column)
        if 1 < len(groups) <= min(_MOST_GROUPS, len(grades.tasks) // 3):
            scores = {value: summarise(group) for value, group in groups.items()}
            yield f"By {column}", tables.breakdown(column, scores)


def _curves(grades: Grades, results: Results) -> dict[str, list[float]]:
    """For pass@1, and any best@N and verifier@N."""
    errors = [grades.errors_m]
    errors += [np.fmin.reduce(grades.errors_m, axis=1)] if results.best else []
    errors += [grades.verified().errors_m] if results.verified else []
    return dict(zip(tables.aggregates(results), map(_curve, errors), strict=True))


def _curve(errors_m: Floats) -> list[float]:
    """The percentage within each distance: the errors' cumulative distribution."""
    known = np.sort(errors_m[~np.isnan(errors_m)])
    return (100 * known.searchsorted(_CURVE_M) / known.size).round(2).tolist() if known.size else []
