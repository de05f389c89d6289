"""Scoring a run or a file of answers, under any protocol."""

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
from replaymap.evaluation.runs import Run
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.datum import datum_named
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
        options: A file's columns and encoding.

    Raises:
        InputError: The protocol is unknown, a row is ambiguous, or a run was altered.
    """
    run = runs.open_run(source) if Path(source).is_dir() else None
    if run and (tasks or datum) and not (tiers or against):
        raise InputError("a run has its own labels and datum: drop --tasks and --answer-datum")
    rules = protocol_named(
        protocol or (run.lock.protocol if run else FAIR.name), judged=bool(judge)
    )
    backend = ReplayBackend(snapshot) if snapshot else None
    labels = None if tasks is None else as_tasks(tasks, photos=False)
    stated = datum_named(datum) if datum else None
    judge = CachedModel(open_model(judge), Path(judge_log)) if isinstance(judge, str) else judge

    def graded(path: str | Path | Run, judge: CachedModel | None) -> tuple[Grades, str]:
        """With the judge's name."""
        if not Path(path).is_dir():
            predictions, geocoder = read_predictions(Path(path), labels, stated, options), backend
        else:
            earlier = run if run and path is source else runs.open_run(path)
            geocoder = backend if asks_for_name(earlier.lock) else None
            if earlier.lock.protocol == rules.name and not (judge or geocoder):
                return earlier.grades, earlier.lock.judge
            predictions = run_predictions(earlier)
        return grade_all(predictions, rules, geocoder, judge), judge.model.name if judge else ""

    grades, judge_name = graded(source, judge)
    if run:
        results = results_of(grades, judge_name, run.lock.geocoder, run.lock, run.transcripts)
    else:
        results = results_of(grades, judge_name, GEOCODER if backend else GAZETTEER_ONLY)
    if tiers:
        grades, by = with_tiers(grades, (graded(path, None)[0] for path in tiers)), [*by, "tier"]
    breakdowns = {
        column: {value: summarise(group) for value, group in grades.groups(column).items()}
        for column in dict.fromkeys(by)
    }
    comparison, notes = None, results.notes
    if against:
        other, other_judge = graded(against, judge)
        comparison = compare(grades, other)
        if other_judge != judge_name:
            notes = [*notes, "The two had different judges, so their levels are not comparable."]
        if run and Path(against).is_dir():
            notes = [*notes, *_unlike(run, runs.open_run(against))]
    return msgspec.structs.replace(results, by=breakdowns, against=comparison, notes=notes)


def asks_for_name(lock: Lock) -> bool:
    """Whether a run's answers may be geocoded to an address, or no finer than a town."""
    return lock.system.get("answer") in NAME_FORMATS


def run_results(run: Run) -> Results:
    """Worked out again from the run's grades and episodes."""
    return results_of(run.grades, run.lock.judge, run.lock.geocoder, run.lock, run.transcripts)


def run_predictions(run: Run) -> list[Prediction]:
    return predictions_of(run.tasks, run.transcripts, run.rows(runs.VERIFIER, ModelCall))


def _unlike(run: Run, other: Run) -> list[str]:
    theirs = other.lock.conditions()
    names = [name for name, value in run.lock.conditions().items() if value != theirs[name]]
    return [f"Besides any change of model, the runs differ in {', '.join(names)}."] if names else []
