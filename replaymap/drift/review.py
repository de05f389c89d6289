"""A whole `drift` job: the audit, its impact, and the checkpoint from which it can resume."""

import contextlib
import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from replaymap.agent.task import Task
from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Request
from replaymap.core.records import Place
from replaymap.drift import impact
from replaymap.drift.audit import Audit, audit
from replaymap.drift.caller import THREADS, Caller, Progress
from replaymap.drift.changes import Change
from replaymap.drift.fidelity import fidelity, worth_asking
from replaymap.drift.impact import RunImpact, TaskImpact
from replaymap.drift.plan import AuditPlan, AuditScope, calls_for, endpoint_of, plan_audit
from replaymap.drift.sampling import stratified
from replaymap.errors import InputError
from replaymap.evaluation.runs import Run
from replaymap.files import cache_folder
from replaymap.providers.registry import provider_for, provider_named
from replaymap.simulate.simulator import SIMULATOR_VERSION
from replaymap.snapshot.commit import check_new_tag
from replaymap.snapshot.manifest import short_hash
from replaymap.snapshot.store import Snapshot

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DriftJob:
    """Every request that the job will send, known before the first live call."""

    plan: AuditPlan
    run: Run | None
    simulated: list[Request]
    tasks: Sequence[Task]
    places: dict[str, Place]
    """By task id."""
    save: str | None
    """The tag under which to commit what live says."""

    @property
    def calls(self) -> dict[str, int]:
        """By provider, the calls that it takes if nothing has changed."""
        calls = Counter(self.plan.calls) + calls_for(self.simulated)
        distinct = {place.key: place for place in self.places.values()}
        calls.update(map(impact.provider_of, distinct.values()))
        return dict(sorted(calls.items()))

    def least_seconds(self, options: LiveOptions) -> float:
        """The time that the providers' rate limits alone impose."""
        rated = ((n, options.rate_for(provider_named(name))) for name, n in self.calls.items())
        return max((calls / rate for calls, rate in rated if rate), default=0)


@dataclass(frozen=True)
class Review:
    audit: Audit
    run: RunImpact | None = None
    tasks: TaskImpact | None = None

    @property
    def task_changes(self) -> list[Change]:
        flagged = self.tasks.flagged.values() if self.tasks else ()
        return [change for changes in flagged for change in changes]

    @property
    def changes(self) -> list[Change]:
        return list(dict.fromkeys(self.audit.changes + self.task_changes))

    def has_drifted(self, above: float) -> bool:
        return (self.audit.rate or 0) > above or bool(self.task_changes)

    def to_json(self) -> dict[str, Any]:
        return self.audit.to_json() | {"run": self.run and self.run.to_json(), "tasks": self.tasks}


def plan_job(
    snapshot: Snapshot, scope: AuditScope, run: Run | None, tasks: Sequence[Task], save: str | None
) -> DriftJob:
    """With a run, the audit is of its episodes' calls, in the version that it ran on."""
    if save is not None:
        check_new_tag(snapshot.folder, save)
    if run:
        if run.lock.snapshot not in snapshot.folder.catalogue().versions:
            raise InputError(
                f"{run.path} ran on version {run.lock.snapshot[:12]}, "
                f"which {snapshot.folder.path} does not have"
            )
        snapshot = Snapshot(snapshot.folder, run.lock.snapshot)
        scope = replace(scope, keys=impact.requests_of(run.transcripts, impact.RECORDED))
    simulated = _simulated_calls(snapshot, run, scope) if run else []
    places = {
        task: place
        for task, place in impact.places_of(snapshot, tasks).items()
        if scope.takes(impact.provider_of(place))
        and (scope.area is None or (place.point and place.point in scope.area))
    }
    if tasks and not places:
        raise InputError("the snapshot has no place at any task's label that could be looked up")
    plan = plan_audit(snapshot, scope, may_be_empty=bool(simulated or places))
    return DriftJob(plan, run, simulated, tasks, places, save)


def _simulated_calls(snapshot: Snapshot, run: Run, scope: AuditScope) -> list[Request]:
    if not run.lock.strict and run.lock.simulator != SIMULATOR_VERSION:
        log.warning("This run had another simulator, so its simulated calls stay unchecked.")
        return []
    requests = impact.requests_of(run.transcripts, impact.SIMULATED).values()
    chosen = [one for one in requests if scope.takes(provider_for(one.url).name)]
    return stratified(worth_asking(snapshot, chosen), scope.sample, endpoint_of, scope.seed)


def review(
    job: DriftJob, options: LiveOptions, *, resume: bool, budget: int | None, progress: Progress
) -> Review:
    """With `resume`, replies that an unfinished review of this version paid for are used again."""
    snapshot = job.plan.snapshot
    with _checkpoint(snapshot, options, resume=resume) as checkpoint, LiveBackend(options) as live:
        # Threads that queue for a slow rate limit gain nothing, and hold up Ctrl-C.
        threads = 1 if job.least_seconds(options) > sum(job.calls.values()) / 2 else THREADS
        caller = Caller(live, checkpoint=checkpoint, budget=budget, threads=threads)
        done = audit(job.plan, caller, save=job.save, progress=progress)
        on_run = on_tasks = None
        if job.run:
            replay = ReplayBackend(snapshot, strict=job.run.lock.strict)
            compared = fidelity(replay, caller, job.simulated, progress=progress)
            on_run = impact.run_impact(job.run, done, compared)
            done.unreachable += compared.unreachable
        if job.tasks:
            on_tasks, failures = impact.task_impact(snapshot, job.tasks, job.places, caller)
            done.unreachable += failures
        done.planned_calls, done.calls = job.calls, caller.calls
        if not done.unreachable:
            shutil.rmtree(checkpoint)
    return Review(done, on_run, on_tasks)


@contextlib.contextmanager
def _checkpoint(snapshot: Snapshot, options: LiveOptions, *, resume: bool) -> Iterator[Path]:
    identity = snapshot.version, str(snapshot.folder.path), sorted(options.upstreams.items())
    path = cache_folder("audits") / short_hash(repr(identity))
    with FileLock(path.with_suffix(".lock")):
        if not resume:
            shutil.rmtree(path, ignore_errors=True)
        elif not path.exists():
            log.info("No audit of this version was left unfinished: starting a new one.")
        yield path
