"""Threads for calls to a model, which Ctrl-C does not wait for."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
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

        threading.Thread(target=run, daemon=True).start()
        return future


def daemon_map(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """As `map`, with all the calls under way at once."""
    for future in [DaemonExecutor().submit(function, item) for item in items]:
        yield first_done([future]).pop().result()
