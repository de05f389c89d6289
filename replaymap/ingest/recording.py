"""Carrying out a plan: asking live for what a snapshot lacks, and committing it."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Final

from replaymap.backends.breaker import CircuitBreaker, NotSentError
from replaymap.backends.live import LiveBackend, LiveError, LiveOptions
from replaymap.backends.recording import RecordingBackend
from replaymap.core.records import Exchange
from replaymap.core.terms import TERMS
from replaymap.files import cache_folder
from replaymap.ingest.plans import Job
from replaymap.parallel import first_done
from replaymap.providers.base import Verdict
from replaymap.providers.exchanges import reply_of
from replaymap.snapshot.manifest import short_hash
from replaymap.snapshot.store import Snapshot, SnapshotName, folder_name

log = logging.getLogger(__name__)

CONCURRENCY: Final = 8
_FAILURES_LOGGED: Final = 5
_REFRESH_RESUMES_WITHIN_S: Final = 7 * 86_400


@dataclass
class Recording:
    """What became of a plan. Each request counts once, in one of the numbers."""

    version: str | None = None
    """None if the snapshot is new and nothing was recorded."""
    recorded: int = 0
    known: int = 0
    failed: int = 0
    left: int = 0
    """Not asked, because the budget was spent or a provider stopped."""
    stopped: dict[str, str] = field(default_factory=dict)
    """Why, for each provider or host that could not be asked any more."""


@dataclass(frozen=True)
class Estimate:
    """What a plan would cost: the live calls, and the requests that are recorded already."""

    calls: int
    known: int
    exact: bool
    """False if replies that are not yet known would lead to further calls."""
    by_provider: dict[str, int]
    restricted: list[str]
    """The providers whose replies an export would leave out."""


def record(
    snapshot: SnapshotName | Snapshot,
    plan: Sequence[Job],
    live: LiveOptions | None = None,
    *,
    refresh: bool = False,
    budget: int | None = None,
    concurrency: int = CONCURRENCY,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Recording:
    """Records the plan's jobs in order, and those that their replies lead to.

    However it ends, each reply that arrived is on disk, and the same call takes up the rest.
    `budget` caps the live requests, `concurrency` those in flight, and `refresh` asks again for
    what is recorded. Failed requests are counted in the result, and raise nothing. `live` says
    where requests go, and `on_progress` is called with the numbers of finished and of all jobs.
    Raises InputError if the snapshot can't be written to.
    """
    with RecordingBackend(folder_name(snapshot), LiveBackend(live), quiet=True) as backend:
        refreshed = _Refreshed(backend, plan) if refresh else None
        run = _Run(backend, refreshed, budget, concurrency)
        run.finish(plan, on_progress)
    if refreshed and not run.left and not run.result.stopped:
        refreshed.forget()
    run.result.left = len(run.left)
    run.result.version = backend.folder.catalogue().head if backend.folder.exists else None
    return run.result


def estimate(snapshot: SnapshotName, plan: Sequence[Job], *, refresh: bool = False) -> Estimate:
    """What `record` would ask. This asks nothing, and leaves the snapshot as it is."""
    backend = RecordingBackend(snapshot)
    run = _Run(backend, _Refreshed(backend, plan) if refresh else None, budget=0, concurrency=1)
    run.finish(plan, lambda done, total: None)
    counts = Counter(job.provider.name for job in run.left)
    return Estimate(
        len(run.left),
        run.result.known,
        exact=not any(job.may_add_jobs for job in run.left),
        by_provider=dict(counts),
        restricted=[name for name in counts if TERMS[name].restricted],
    )


class _Refreshed:
    """The keys that an unfinished refresh has paid for, which the snapshot alone can't tell."""

    def __init__(self, backend: RecordingBackend, plan: Sequence[Job]) -> None:
        identity = repr((backend.folder.path.resolve(), sorted(job.key for job in plan)))
        self._path = cache_folder("refreshing") / short_hash(identity)
        self._done: set[str] = set()
        if self._path.exists():
            if time.time() - self._path.stat().st_mtime > _REFRESH_RESUMES_WITHIN_S:
                self.forget()
            else:
                self._done = set(self._path.read_text().split())
                log.info("Resuming a refresh, of which %d requests are done.", len(self._done))

    def __contains__(self, job: Job) -> bool:
        return short_hash(job.key) in self._done

    def add(self, job: Job) -> None:
        with self._path.open("a") as file:
            file.write(f"{short_hash(job.key)}\n")

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)


class _Run:
    """The queue and its bookkeeping live on the calling thread. Workers only ask."""

    def __init__(
        self,
        backend: RecordingBackend,
        refreshed: _Refreshed | None,
        budget: int | None,
        concurrency: int,
    ) -> None:
        self._breaker = CircuitBreaker(backend.live, budget)
        self.result = Recording(stopped=self._breaker.down)
        self.left: list[Job] = []
        self._backend, self._refreshed, self._concurrency = backend, refreshed, concurrency
        self._queue: deque[Job] = deque()
        self._queued: set[tuple[str, object]] = set()
        # These three hold requests' keys. Several jobs can share a request.
        self._started: set[str] = set()
        self._paid: set[str] = set()
        self._expired: set[str] = set()
        self._in_flight: dict[Future[tuple[Exchange, bool]], Job] = {}
        self._logged: set[str] = set()

    def finish(self, plan: Sequence[Job], on_progress: Callable[[int, int], None]) -> None:
        self._push(plan)
        # Leaving this block, on Ctrl-C too, waits for the replies that are being paid for.
        with ThreadPoolExecutor(self._concurrency) as workers:
            while self._queue or self._in_flight:
                if self._queue and self._has_room(self._queue[0]):
                    self._start(self._queue.popleft(), workers)
                else:
                    for future in first_done(self._in_flight):
                        self._settle(self._in_flight.pop(future), future)
                waiting = len(self._queue) + len(self._in_flight)
                on_progress(len(self._queued) - waiting, len(self._queued))

    def _push(self, jobs: Iterable[Job]) -> None:
        """Puts new jobs first, since page tokens and images' URLs expire."""
        new = []
        for job in jobs:
            if (job.key, job.then) not in self._queued:
                self._queued.add((job.key, job.then))
                new.append(job)
        self._queue.extendleft(reversed(new))

    def _has_room(self, job: Job) -> bool:
        if not self._in_flight:
            return True
        same_server = [
            other.key for other in self._in_flight.values() if other.server == job.server
        ]
        # A second's worth at most: Nominatim allows one thread, and Ctrl-C should be prompt.
        rate = self._backend.live.options.rate_for(job.provider) or math.inf
        return (
            len(self._in_flight) < min(self._concurrency, self._breaker.calls_left)
            and len(same_server) < rate
            and job.key not in same_server
        )

    def _start(self, job: Job, workers: ThreadPoolExecutor) -> None:
        exchange = None if self._is_stale(job) else self._backend.known(job.request)
        is_repeat = job.key in self._started
        self._started.add(job.key)
        if exchange:
            self.result.known += not is_repeat
            self._push(job.following(reply_of(exchange)))
        elif is_repeat:
            return
        elif self._breaker.calls_left <= 0 or job.server in self._breaker.down:
            self.left.append(job)
        else:
            self._in_flight[workers.submit(self._ask, job)] = job

    def _is_stale(self, job: Job) -> bool:
        awaits_refresh = self._refreshed is not None and job not in self._refreshed
        return (awaits_refresh or job.key in self._expired) and job.key not in self._paid

    def _ask(self, job: Job) -> tuple[Exchange, bool]:
        outcome = self._backend.record(
            job.request, refresh=self._is_stale(job), recorded_for=job.tasks, through=self._breaker
        )
        if self._refreshed:
            self._refreshed.add(job)
        return outcome

    def _settle(self, job: Job, future: Future[tuple[Exchange, bool]]) -> None:
        try:
            exchange, paid = future.result()
        except NotSentError:
            self.left.append(job)
            return
        except LiveError as error:
            if not (error.verdict is Verdict.RETRY and self._renew_token(job)):
                self._fail(job, error)
            return
        if paid:
            self._paid.add(job.key)
        self.result.recorded += paid
        self.result.known += not paid
        self._push(job.following(reply_of(exchange)))

    def _renew_token(self, job: Job) -> bool:
        """Starts again from page one, if this page's token is from an earlier run."""
        first = job.first_page
        if first is None or first.key in self._paid or not job.provider.page_token(job.request):
            return False
        self._expired.add(first.key)
        self._started -= {first.key, job.key}
        self._queued.discard((job.key, job.then))
        self._queue.appendleft(first)
        self.result.known -= 1
        return True

    def _fail(self, job: Job, error: LiveError) -> None:
        self.result.failed += 1
        is_new = job.server not in self._breaker.down and str(error) not in self._logged
        if is_new and len(self._logged) < _FAILURES_LOGGED:
            self._logged.add(str(error))
            log.warning("%s", error)
