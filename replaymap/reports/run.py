"""The page of a run: its results, a map of guesses and truths, and every episode."""

import math
from collections.abc import Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Final, Generic, TypeVar

import msgspec
import numpy as np

from replaymap.agent.episode import Episode
from replaymap.agent.final_answer import in_datum
from replaymap.agent.task import Task
from replaymap.evaluation import runs, tables
from replaymap.evaluation.results import Results
from replaymap.evaluation.runs import Run
from replaymap.evaluation.score import run_results
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.models.chat import Image
from replaymap.reports.basemap import basemap
from replaymap.reports.page import picture_url, write_page
from replaymap.scoring.judges import ModelCall
from replaymap.scoring.metrics import FARTHEST_M, Grades, summarise
from replaymap.scoring.protocols import LEVELS, Grade
from replaymap.snapshot.store import Snapshot

_PIXELS_IN_ALL: Final = 120_000_000
"""Pictures shrink as a run grows, to keep its page at some tens of megabytes."""
_LONGEST_PX: Final = (96, 640)
_MOST_GROUPS: Final = 12
_CURVE_M: Final = np.geomspace(10, FARTHEST_M, 240)

H = TypeVar("H", bound=Hashable)


class _Pool(dict[H, int], Generic[H]):
    """Numbers things as they come, so that the page holds each prompt and picture once."""

    def __missing__(self, key: H) -> int:
        return self.setdefault(key, len(self))


class _Message(msgspec.Struct, omit_defaults=True):
    role: str
    text: int
    pictures: list[int] = []
    tags: list[str] = []


class _Row(msgspec.Struct, omit_defaults=True):
    task: str
    sample: int | None
    label: str
    truth: Point | None
    answer: str
    guess: Point | None
    error_m: float | None
    levels: dict[str, bool]
    columns: dict[str, str]
    stop: str
    messages: list[_Message]


def write_run_page(run: Run, path: Path, snapshot: Snapshot | None = None) -> None:
    """With a snapshot, the map shows its streets."""
    results = run_results(run)
    texts: _Pool[str] = _Pool()
    images: _Pool[Image] = _Pool()
    rows = list(_rows(run, texts, images))
    fitting_px = math.isqrt(_PIXELS_IN_ALL // max(1, len(images)))
    longest_px = int(np.clip(fitting_px, *_LONGEST_PX))
    with ThreadPoolExecutor() as threads:
        pictures = list(
            threads.map(lambda i: picture_url(run.image(i).content, longest_px), images)
        )
    write_page(
        path,
        "run.html",
        title=f"{results.model} as {results.system}",
        terms=run.lock.terms,
        lock=run.lock,
        results=results,
        stats=list(_stats(results)),
        facts=list(tables.facts(results)),
        headline=tables.headline(results),
        details=list(_details(run.sheet, results)),
        basemap=basemap((row.truth for row in rows if row.truth), snapshot),
        data={
            "rows": rows,
            "texts": list(texts),
            "pictures": pictures,
            "curves": _curves(run.sheet, results),
            "curve_m": _CURVE_M.round(1).tolist(),
        },
    )


def _rows(run: Run, texts: _Pool[str], images: _Pool[Image]) -> Iterator[_Row]:
    episodes = {(episode.task, episode.sample): episode for episode in run.transcripts}
    verified = {each.task: each for each in run.rows(runs.VERIFIER, ModelCall)}
    order = {task.id: at for at, task in enumerate(run.tasks)}
    for mark in sorted(run.sheet.marks, key=lambda mark: order[mark.task]):
        task = run.tasks[order[mark.task]]
        if mark.sample is not None and (episode := episodes.get((task.id, mark.sample))):
            yield _row(task, mark, episode.stop, list(_messages(episode, texts, images)))
        elif asked := verified.get(task.id):
            said = _Message("user", texts[asked.prompt]), _Message("assistant", texts[asked.reply])
            yield _row(task, mark, "verifier", list(said))


def _row(task: Task, mark: Grade, stop: str, messages: list[_Message]) -> _Row:
    guess = in_datum(mark.guess, task.datum, Datum.WGS84)
    names = (task.extra.get("name"), task.city, task.country)
    return _Row(
        task.id,
        mark.sample,
        label=", ".join(dict.fromkeys(filter(None, names))),
        truth=task.truth,
        answer=guess.place or ", ".join(filter(None, (guess.city, guess.country))) if guess else "",
        guess=guess.point if guess else None,
        error_m=mark.distance_m,
        levels=mark.levels,
        columns=task.extra,
        stop=stop.replace("_", " "),
        messages=messages,
    )


def _messages(episode: Episode, texts: _Pool[str], images: _Pool[Image]) -> Iterator[_Message]:
    """Just what the model saw and said, each observation tagged with where it came from."""
    tags: list[str] = []
    for turn in episode.turns:
        for shown in turn.shown:
            if not (turn.restarts and shown.role == "system"):
                pictures = [images[image] for image in shown.images]
                yield _Message(shown.role, texts[shown.text], pictures, tags)
        yield _Message("assistant", texts[turn.reply], tags=["cut short"] * turn.truncated)
        if seen := turn.observation:
            tags = sorted({receipt.source.value for receipt in seen.receipts})
            tags += ["error"] * seen.error + ["blocked"] * seen.blocked


def _stats(results: Results) -> Iterator[tuple[str, str, str]]:
    """The figures at the top of the page: each one's name, value and interval."""
    found = tables.figures(results)
    wanted = ("country", "city", "3km") if "city" in found else ("500m", "2km", "25km")
    for name in filter(found.__contains__, (*wanted, "median_km")):
        yield tables.title(name), *tables.figure_text(results, name)


def _details(sheet: Grades, results: Results) -> Iterator[tables.Rows]:
    if results.conduct and results.conduct.steps:
        yield tables.progress_by_turn(results.conduct.steps)
    for column in dict.fromkeys((*sheet.tasks[0].extra, *LEVELS[1:])):
        groups = sheet.groups(column)
        if 1 < len(groups) <= min(_MOST_GROUPS, len(sheet.tasks) // 3):
            yield tables.breakdown(column, {key: summarise(one) for key, one in groups.items()})


def _curves(sheet: Grades, results: Results) -> dict[str, list[float]]:
    """For each way of counting, the percentage within each distance."""
    grids = [sheet.errors_m]
    grids += [np.fmin.reduce(sheet.errors_m, axis=1)] if results.best else []
    grids += [sheet.verified().errors_m] if results.verified else []
    known = (np.sort(grid[~np.isnan(grid)]) for grid in grids)
    return {
        name: (100 * errors.searchsorted(_CURVE_M) / errors.size).round(2).tolist()
        for name, errors in zip(tables.readings(results), known, strict=True)
        if errors.size
    }
