"""Threads for calls to a model or a tool, which Ctrl-C does not wait for."""

import functools
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, TypeVar

from replaymap.parallel import result_of

S = TypeVar("S")
T = TypeVar("T")


class DaemonPool(Executor):
    """Starts calls in the order given, on `size` daemon threads.

    Python joins a ThreadPoolExecutor's threads at exit, so one hung call would block Ctrl-C.
    Once a call has failed, those that have not started fail with its error.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]()
        self._failure: BaseException | None = None
        for _ in range(size):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._waiting.put((future, functools.partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Never waits, and lets no further call start."""
        self._failure = CancelledError()
        for _ in range(self._size):
            self._waiting.put(None)

    def _work(self) -> None:
        for future, call in iter(self._waiting.get, None):
            try:
                if self._failure:
                    raise self._failure
                future.set_result(call())
            except BaseException as error:
                self._failure = error
                future.set_exception(error)


def daemon_map(function: Callable[[S], T], items: Sequence[S]) -> Iterator[T]:
    """As `map`, with all the calls under way at once."""
    with DaemonPool(len(items)) as pool:
        for future in [pool.submit(function, item) for item in items]:
            yield result_of(future)
