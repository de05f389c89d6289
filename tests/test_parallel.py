"""Work in other threads and processes."""

import os
import signal
import threading
from concurrent.futures import Future

import pytest

from replaymap.parallel import PARALLEL_ROWS, first_done, parallel_map


def test_a_ctrl_c_that_reaches_another_thread_ends_the_wait():
    hung = Future()
    interrupt = threading.Timer(0.1, lambda: signal.pthread_kill(interrupt.ident, signal.SIGINT))
    rescue = threading.Timer(20, hung.set_result, [None])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        interrupt.start(), rescue.start()
        with pytest.raises(KeyboardInterrupt):
            first_done([hung])
    finally:
        rescue.cancel()
        signal.signal(signal.SIGINT, before)
    assert not hung.done()


def _halved(number):
    if number % 2:
        raise ValueError(number)
    return number // 2, os.getpid()


@pytest.mark.slow
def test_the_caller_works_too_and_results_and_errors_come_in_order(monkeypatch):
    monkeypatch.setenv("REPLAYMAP_WORKERS", "2")
    halves, pids = zip(*parallel_map(_halved, range(0, 40, 2), rows=PARALLEL_ROWS), strict=True)
    assert halves == tuple(range(20))
    assert os.getpid() in pids
    assert len(set(pids)) == 2
    # The caller meets the second error while the worker that has the first is still starting.
    with pytest.raises(ValueError, match=r"^1$"):
        list(parallel_map(_halved, [0, 1, 3, 4], rows=PARALLEL_ROWS))
