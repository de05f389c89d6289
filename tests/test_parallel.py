"""Work in other threads and processes."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import nullcontext

import pytest

from replaymap.errors import ReplaymapError
from replaymap.parallel import (
    PARALLEL_ROWS,
    first_done,
    parallel_map,
    process_pool,
    sharing_workers,
)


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


@pytest.mark.slow
def test_passes_that_share_workers_start_them_once_and_leave_none(monkeypatch):
    monkeypatch.setenv("REPLAYMAP_WORKERS", "2")

    def helpers():
        done = parallel_map(_halved, range(0, 40, 2), rows=PARALLEL_ROWS)
        return {pid for _, pid in done} - {os.getpid()}

    with sharing_workers():
        (first,) = helpers()
        with sharing_workers():
            assert helpers() == {first}
        assert helpers() == {first}
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)
    assert first not in helpers()


@pytest.mark.slow
def test_a_pass_that_needs_more_workers_replaces_the_shared_ones(monkeypatch):
    monkeypatch.setenv("REPLAYMAP_WORKERS", "3")
    with sharing_workers():
        (_, first), _ = parallel_map(_halved, [0, 2], rows=PARALLEL_ROWS)
        assert first != os.getpid()
        assert len(list(parallel_map(_halved, range(0, 40, 2), rows=PARALLEL_ROWS))) == 20
        with pytest.raises(ProcessLookupError):
            os.kill(first, 0)


@pytest.mark.slow
def test_a_worker_starts_no_blas_threads():
    with process_pool(1) as pool:
        assert pool.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"


@pytest.mark.slow
def test_a_temporary_folder_that_can_t_be_written_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("REPLAYMAP_WORKERS", "2")
    monkeypatch.setattr("tempfile.TemporaryDirectory", lambda: nullcontext(str(tmp_path / "gone")))
    with pytest.raises(ReplaymapError, match=r"gone.*Set TMPDIR"):
        list(parallel_map(_halved, range(0, 40, 2), rows=PARALLEL_ROWS))


@pytest.mark.slow
def test_a_killed_caller_leaves_no_results_behind(tmp_path):
    script = (
        "import os; from replaymap.parallel import *\n"
        "for _ in parallel_map(abs, range(40), rows=PARALLEL_ROWS):\n"
        "    print(os.listdir(os.environ['TMPDIR']), flush=True); os.kill(os.getpid(), 9)"
    )
    variables = os.environ | {"REPLAYMAP_WORKERS": "2", "TMPDIR": str(tmp_path)}
    # This returns once the worker, which shares the pipe, has ended too.
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert done.stdout.startswith(b"['tmp")
    assert not any(tmp_path.iterdir())
