"""Waiting for work in other threads."""

import signal
import threading
from concurrent.futures import Future

import pytest

from replaymap.parallel import first_done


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
