"""Scoring a run or a file of answers, under any protocol."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from replaymap.agent.final_answer import NAME_FORMATS
from replaymap.agent.geocoding import GEOCODER
from replaymap.agent.policy_loader import open_model
from replaymap.agent.task_files import TasksOrPath, as_tasks
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError
from replaymap.evaluation import runs
from replaymap.evaluation.lock import Lock
from replaymap.evaluation.results import results_of
from replaymap.evaluation.runs import Run, open_run
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.datum import datum_named
from replaymap.models.chat import Usage
from replaymap.scoring.analysis import analysis_of
from replaymap.scoring.grading import grade_all, predictions_of
from replaymap.scoring.judges import CachedModel, ModelCall
from replaymap.scoring.metrics import Grades, compare, summarise, with_tiers
from replaymap.scoring.predictions import read_predictions
from replaymap.scoring.protocols import FAIR, Prediction, protocol_named
from replaymap.scoring.results import Results
from replaymap.snapshot.store import Snapshot, SnapshotName

GAZETTEER_ONLY = "GeoNames gazetteer"


def score(
    source: str | Path | Run,
    protocol: str | None = None,
    *,
    tasks: TasksOrPath | None = None,
    datum: str | None = None,
    snapshot: SnapshotName | Snapshot | None = None,
    judge: str | CachedModel | None = None,
    judge_log: str | Path = "judge.jsonl",
    by: Sequence[str] = (),
    tiers: Sequence[str | Path | Run] = (),
    against: str | Path | Run | None = None,
    prices: tuple[float, float] | None = None,
    analyse: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Results:
    """The results of a run, or of a file of predictions.

    Args:
        source: A run, or a table with one answer in each row.
        protocol: By default a run's own, and `fair` for a file.
        tasks: The labels, if a file lacks them.
        datum: Of a file's answers, if it is not that of the labels.
        snapshot: Resolves street addresses, which the gazetteer can't.
        judge: A model that grades countries, states and cities.
        judge_log: The file that caches the judge's calls.
        by: Columns of the tasks to break the results down by.
        tiers: Runs or files whose answers sort the tasks into easy and hard.
        against: A run or file to compare with, task by task.
        prices: Of a million prompt tokens and a million completion tokens, for `cost`.
        analyse: Adds GeoAgent's analyses of a run's episodes. It needs the `analysis` extra.
        options: A file's columns and encoding.

    Raises:
        InputError: The protocol is unknown, a row is ambiguous, or a run was altered.
    """
    run = open_run(source) if Path(source).is_dir() else None
    if run and (tasks or datum) and not (tiers or against):
        raise InputError("a run has its own labels and datum: drop --tasks and --answer-datum")
    if analyse and not run:
        raise InputError(f"{source} has no episodes to analyse: name a run's folder")
    protocol = protocol or (run.lock.protocol if run else FAIR.name)
    grader = Grader(protocol, tasks, datum, snapshot, judge, judge_log, options)
    grades, judge_name = grader.grade(run or source)
    if run:
        results = results_of(grades, judge_name, run.lock.geocoder, run.lock, run.transcripts)
    else:
        results = results_of(grades, judge_name, GEOCODER if snapshot else GAZETTEER_ONLY)
    if tiers:
        grades, by = with_tiers(grades, grader.references(tiers)), [*by, "tier"]
    breakdowns = {
        column: {value: summarise(group) for value, group in grades.groups(column).items()}
        for column in dict.fromkeys(by)
    }
    comparison, notes = None, results.notes
    if against:
        other, other_judge = grader.grade(against)
        comparison = compare(grades, other)
        if other_judge != judge_name:
            notes = [*notes, "The two had different judges, so their levels are not comparable."]
        if (
            run
            and Path(against).is_dir()
            and (unlike := run.lock.differences(open_run(against).lock))
        ):
            notes = [*notes, f"Besides any change of model, the runs differ in {unlike}."]
    return msgspec.structs.replace(
        results,
        by=breakdowns,
        against=comparison,
        cost=None if prices is None else _cost(results.tokens, prices),
        analysis=analysis_of(run.transcripts, grades) if run and analyse else None,
        notes=notes,
    )


class Grader:
    """Grades runs and files under one protocol. The arguments are those of `score`."""

    def __init__(
        self,
        protocol: str = FAIR.name,
        tasks: TasksOrPath | None = None,
        datum: str | None = None,
        snapshot: SnapshotName | Snapshot | None = None,
        judge: str | CachedModel | None = None,
        judge_log: str | Path = "judge.jsonl",
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> None:
        self.protocol = protocol_named(protocol, judged=bool(judge))
        self._backend = ReplayBackend(snapshot) if snapshot else None
        self._labels = None if tasks is None else as_tasks(tasks, photos=False)
        self._datum, self._options = datum_named(datum) if datum else None, options
        self._judge = (
            CachedModel(open_model(judge), Path(judge_log)) if isinstance(judge, str) else judge
        )

    def grade(self, source: str | Path | Run, *, judged: bool = True) -> tuple[Grades, str]:
        """The grades, and the name of any judge."""
        judge, geocoder = self._judge if judged else None, self._backend
        if not Path(source).is_dir():
            predictions = read_predictions(Path(source), self._labels, self._datum, self._options)
        else:
            run = source if isinstance(source, Run) else open_run(source)
            geocoder = geocoder if asks_for_name(run.lock) else None
            if run.lock.protocol == self.protocol.name and not (judge or geocoder):
                return run.grades, run.lock.judge
            predictions = run_predictions(run)
        grades = grade_all(predictions, self.protocol, geocoder, judge)
        return grades, judge.model.name if judge else ""

    def references(self, sources: Sequence[str | Path | Run]) -> list[Grades]:
        """For tiers, which go by distance and so need no judge."""
        return [self.grade(source, judged=False)[0] for source in sources]


def _cost(tokens: Usage | None, prices: tuple[float, float]) -> float:
    if not all(0 <= price < math.inf for price in prices):
        raise InputError("a price must be a number, and not negative")
    if tokens is None:
        raise InputError("there are no token counts to price: only a model's run has them")
    return (tokens.prompt * prices[0] + tokens.completion * prices[1]) / 1e6


def asks_for_name(lock: Lock) -> bool:
    """Whether a run's answers may be geocoded to an address, or no finer than a town."""
    return lock.system.get("answer") in NAME_FORMATS


def run_results(run: Run) -> Results:
    """Worked out again from the run's grades and episodes."""
    return results_of(run.grades, run.lock.judge, run.lock.geocoder, run.lock, run.transcripts)


def run_predictions(run: Run) -> list[Prediction]:
    return predictions_of(run.tasks, run.transcripts, run.rows(runs.VERIFIER, ModelCall))
