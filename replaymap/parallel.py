"""Running shards of work on all cores."""

import atexit
import collections
import contextlib
import functools
import gc
import itertools
import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Final, TypeVar

from replaymap.errors import InputError, ReplaymapError

S = TypeVar("S")
T = TypeVar("T")

# Starting the processes takes about as long as working through this many rows.
PARALLEL_ROWS = 100_000

_ALLOCATIONS_PER_COLLECTION: Final = 500_000
_VARIABLE: Final = "REPLAYMAP_WORKERS"


class _Workers(contextlib.ExitStack):
    """One pool at a time, which starts when it is first needed, and a folder for its results."""

    _count = 0

    def at_least(self, count: int) -> tuple[Executor, Path]:
        if count > self._count:
            self.close()
            folder = self.enter_context(tempfile.TemporaryDirectory())
            self._started = self.enter_context(process_pool(count, folder)), Path(folder)
            self._count = count
        return self._started


_shared: Final = ContextVar[_Workers | None]("shared", default=None)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    items = iter(items)
    while batch := list(itertools.islice(items, size)):
        yield batch


def parallel_map(function: Callable[[S], T], shards: Sequence[S], *, rows: int) -> Iterator[T]:
    """As `map`, on all cores if the shards have enough `rows` in all. Few results wait at once."""
    if rows < PARALLEL_ROWS or (workers := min(len(shards), worker_count())) < 2:
        yield from map(function, shards)
        return
    # The caller is one of the workers, and works while the others start.
    left, waiting = collections.deque(shards), collections.deque[Future[Callable[[], T]]]()
    with _Workers() as own:
        pool, folder = (_shared.get() or own).at_least(workers - 1)
        while left or waiting:
            has_next = bool(left) and len(waiting) < 3 * workers
            queued = min(2 * (workers - 1), workers + len(left) - 2)  # The last is the caller's.
            if has_next and sum(not future.done() for future in waiting) < queued:
                path = folder / uuid.uuid4().hex
                waiting.append(pool.submit(_done_to_file, function, left.popleft(), path))
            elif has_next and not waiting[0].done():
                waiting.append(_done_here(function, left.popleft()))
            else:
                yield result_of(waiting.popleft())()


@contextlib.contextmanager
def sharing_workers() -> Iterator[None]:
    """Within this, one `parallel_map` leaves its workers running for the next."""
    with _Workers() as own:
        token = _shared.set(_shared.get() or own)
        try:
            yield
        finally:
            _shared.reset(token)


def _done_here(function: Callable[[S], T], shard: S) -> Future[Callable[[], T]]:
    """An error waits its turn, so that the first bad shard is the one reported."""
    future: Future[Callable[[], T]] = Future()
    try:
        result = function(shard)
        future.set_result(lambda: result)
    except Exception as error:
        future.set_exception(error)
    return future


def _done_to_file(function: Callable[[S], T], shard: S, path: Path) -> Callable[[], T]:
    """With a pipe, the worker would wait for the busy caller to read its result."""
    result = function(shard)
    try:
        with path.open("wb") as file:
            pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    except OSError as error:
        raise ReplaymapError(f"{path}: {error.strerror}. Set TMPDIR to another folder") from error
    return functools.partial(_taken, path)


def _taken(path: Path) -> Any:
    with path.open("rb") as file:
        path.unlink()
        return pickle.load(file)


def in_order(
    pool: Executor, function: Callable[[S], T], items: Iterable[S], ahead: int
) -> Iterator[T]:
    """As `pool.map`, but only so far ahead of the caller, so that results do not pile up."""
    waiting: collections.deque[Future[T]] = collections.deque()
    for item in items:
        waiting.append(pool.submit(function, item))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def first_done(futures: Collection[Future[T]]) -> set[Future[T]]:
    """Waits until some of the futures are done, and returns those."""
    # A wait with no timeout sleeps through a Ctrl-C that the system hands to another thread.
    while not (done := wait(futures, 0.2, FIRST_COMPLETED).done):
        pass
    return done


def result_of(future: Future[T]) -> T:
    """As `future.result()`, with a wait that Ctrl-C ends."""
    first_done([future])
    return future.result()


@contextlib.contextmanager
def process_pool(workers: int, *scratch: str) -> Iterator[Executor]:
    """A pool whose workers are killed if an exception leaves it.

    If the caller is killed, they remove its `scratch` folders.
    """
    # Unlike multiprocessing, loky neither forks a caller's threads nor runs its script again.
    import loky

    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_exit_with_parent,
        initargs=(os.getpid(), scratch),
        # Or numpy starts a thread for each core in each worker, and they spin for a while.
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    is_done = False
    try:
        yield pool
        is_done = True
    except BrokenExecutor as error:
        raise ReplaymapError(
            f"a worker process was killed. If memory ran out, lower {_VARIABLE}"
        ) from error
    finally:
        pool.shutdown(kill_workers=not is_done)


@contextlib.contextmanager
def seldom_collecting() -> Iterator[None]:
    """Slows the garbage collector, which would scan each batch of rows many times for nothing."""
    before = gc.get_threshold()
    # It is off, or another caller will restore it.
    if before[0] in (0, _ALLOCATIONS_PER_COLLECTION):
        yield
        return
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def worker_count() -> int:
    """$REPLAYMAP_WORKERS, or the cores that this process may use. A worker starts no others."""
    if multiprocessing.parent_process():
        return 1
    if not (text := os.environ.get(_VARIABLE, "").strip()):
        import loky

        return int(loky.cpu_count())
    if not text.isdecimal() or not int(text):
        raise InputError(f"{_VARIABLE} must be a number from 1 up, not {text!r}")
    return int(text)


def _exit_with_parent(parent: int, scratch: Sequence[str]) -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        for folder in scratch:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    atexit.register(gc.freeze)  # The parent would wait for a last collection.
