"""Threads for calls to a model or a tool, which Ctrl-C does not wait for."""

import functools
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, TypeVar

from replaymap.parallel import first_done

S = TypeVar("S")
T = TypeVar("T")


class DaemonExecutor(Executor):
    """Runs each call in a daemon thread of its own. The caller limits how many run at once.

    Python joins a ThreadPoolExecutor's threads at exit, so one hung call would block Ctrl-C.
    """

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(fn(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        self._start(run)
        return future

    def _start(self, run: Callable[[], None]) -> None:
        threading.Thread(target=run, daemon=True).start()


class DaemonPool(DaemonExecutor):
    """Starts calls in the order given, on `size` daemon threads.

    Once a call has failed, those that have not started fail with its error.
    """

    def __init__(self, size: int) -> None:
        self._size, self._waiting = size, queue.SimpleQueue[Callable[[], None] | None]()
        self._failure: BaseException | None = None
        for _ in range(size):
            super()._start(self._work)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._unless_failed, functools.partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Never waits, and lets no further call start."""
        self._failure = CancelledError()
        for _ in range(self._size):
            self._waiting.put(None)

    def _start(self, run: Callable[[], None]) -> None:
        self._waiting.put(run)

    def _work(self) -> None:
        while run := self._waiting.get():
            run()

    def _unless_failed(self, call: Callable[[], T]) -> T:
        if self._failure:
            raise self._failure
        try:
            return call()
        except BaseException as error:
            self._failure = error
            raise


def daemon_map(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """As `map`, with all the calls under way at once."""
    for future in [DaemonExecutor().submit(function, item) for item in items]:
        yield first_done([future]).pop().result()
