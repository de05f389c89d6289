"""Checking a run against its hashes, and regenerating its results from its episodes."""

import functools
import hashlib
import json
import math
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import msgspec

from replaymap.agent.answers import Guess
from replaymap.agent.tool import CallRecord
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Source
from replaymap.errors import InputError
from replaymap.evaluation import runs
from replaymap.evaluation.lock import check_providers, check_snapshot, first_difference
from replaymap.evaluation.runs import AlteredRunError, Run
from replaymap.evaluation.score import run_predictions, run_results
from replaymap.models.chat import Image
from replaymap.scoring.results import Results
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot

_LAST_DIGIT: Final = 0.0101
"""Another NumPy may round a tie such as 50.625 the other way. The hashes catch so small an edit."""


class Reproduction(msgspec.Struct, frozen=True, kw_only=True):
    identical: bool
    difference: str = ""
    """The first, if there is one."""
    results: Results | None = None
    """As regenerated."""
    answers_read_otherwise: int = 0
    """Replies in which this release reads other coordinates than the run's release did."""
    calls: int | None = None
    """Backend calls that were made again, if there was a snapshot."""
    simulated_otherwise: int = 0
    """Those of them that had no recording, and get another reply from this release."""


def reproduce(
    path: str | Path | Run, snapshot: SnapshotName | Snapshot | None = None
) -> Reproduction:
    """Checks the run at `path` against its hashes, and regenerates its results.

    It needs no model, key or network. Given the `snapshot`, it also repeats each backend call. An
    altered run is a result that is not `identical`. Raises InputError if `path` is no finished run,
    or a call needs a provider that `load_plugin` has not loaded.
    """
    pinned = None if snapshot is None else open_snapshot(snapshot)
    try:
        run = runs.open_run(path)
        run.check_lines(but=runs.RESULTS)
        _check_images(run)
        _check_distances(run)
        results = _checked_results(run)
        changes = list(_repeat_calls(run, pinned)) if pinned else None
    except AlteredRunError as error:
        return Reproduction(identical=False, difference=str(error))
    return Reproduction(
        identical=True,
        results=results,
        answers_read_otherwise=_read_otherwise(run),
        calls=None if changes is None else len(changes),
        simulated_otherwise=sum(changes or ()),
    )


def _check_images(run: Run) -> None:
    @functools.cache
    def check(image: Image) -> Image:
        return Image(run.image(image).digest)

    for episode in run.transcripts:
        episode.map_images(check)


def _check_distances(run: Run) -> None:
    tasks = {task.id: task for task in run.tasks}
    for grade in run.grades.answers:
        now = None if grade.dropped else run.grades.protocol.measure(tasks[grade.task], grade.guess)
        # Maths libraries differ in the last digits.
        if not math.isclose(now or 0, grade.distance_m or 0, abs_tol=1e-3):
            raise AlteredRunError(
                f"{run.path / runs.GRADES}: task {grade.task} is graded as {grade.distance_m} m "
                f"off, but its guess is {now} m from its label"
            )


def _checked_results(run: Run) -> Results:
    path, results = run.path / runs.RESULTS, run_results(run)
    try:
        stored = dict(json.loads(run.read(runs.RESULTS)))
    except (ValueError, TypeError, RecursionError):
        stored = {}  # The hashes will say where it is broken.
    stored.pop("notes", None)  # Their wording may change.
    regenerated = msgspec.json.decode(msgspec.json.encode(results))
    if found := first_difference(stored, regenerated, tolerance=_LAST_DIGIT):
        key, then, now = found[0], *map(reprlib.repr, found[1:])
        raise AlteredRunError(f"{path} has {key} {then}, but the episodes give {now}")
    run.lines(runs.RESULTS)
    # `score` reports the metrics of later releases too. A reproduction has the run's own.
    for scores in filter(None, (results, results.best, results.verified)):
        for name in scores.metrics.keys() - stored.get("metrics", {}).keys():
            del scores.metrics[name], scores.intervals[name]
    return results


def _read_otherwise(run: Run) -> int:
    """A grade stores the parsed answer, so that a better parser does not break old runs."""
    stored = {(grade.task, grade.sample, grade.among): grade.guess for grade in run.grades.answers}
    count = 0
    for prediction in run_predictions(run):
        then = stored.get((prediction.task.id, prediction.sample, prediction.among))
        # What the geocoder said that day stands in for the geocoder.
        if not (then and then.resolved):
            now = run.grades.protocol.read(prediction, lambda name: Guess())
            one, other = now and now.point, then and then.point
            count += one.distance_m(other) > 0.01 if one and other else one != other
    return count


def _repeat_calls(run: Run, snapshot: Snapshot) -> Iterator[bool]:
    """For each call, whether its reply was simulated and is now another."""
    try:
        check_snapshot(run.lock, snapshot)
    except InputError as error:
        raise AlteredRunError(str(error)) from error
    check_providers(run.lock)
    backend = ReplayBackend(snapshot, strict=run.lock.strict)
    for episode in run.transcripts:
        for then in episode.all_receipts:
            if run.lock.record and then.source is Source.MISS:
                continue  # It failed live, and the snapshot can't say how.
            reply = backend.send(then.request)
            now = CallRecord(then.request, reply.source, hashlib.sha256(reply.body).hexdigest())
            if now != then and Source.RECORDED in (then.source, now.source):
                raise AlteredRunError(
                    f"task {episode.task}: the snapshot now gives another reply ({now.source}) "
                    f"than the run's ({then.source}) to {then.request.url}"
                )
            yield now != then
