"""Running a function that is killed part-way, whose disk fills, or that has a rival."""

import contextlib
import faulthandler
import itertools
import os
import resource
import signal
import sys
import traceback
from unittest import mock

_WRITES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.truncate"}
_HUNG_S = 120


def _fork(prepare, function):
    if pid := os.fork():
        return pid
    status = 0
    try:
        # A child that inherits a held lock says where it waits, and ends.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        faulthandler.register(signal.SIGALRM, file=sys.__stderr__, chain=True)
        signal.alarm(_HUNG_S)
        prepare()
        function()
    except SystemExit as stopped:
        status = stopped.code or 0
    except OSError:
        status = 2
    except BaseException:
        traceback.print_exc()
        status = 1
    os._exit(status)


def _status(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kills(function, before_each=lambda: None, stride=1):
    """Kills `function` with SIGKILL at its first, second, ... step on disk, yielding after each."""
    for fatal_step in itertools.count(0, stride):
        steps = itertools.count()

        def step(steps=steps, fatal_step=fatal_step):
            if next(steps) == fatal_step:
                os.kill(os.getpid(), signal.SIGKILL)

        def watch(event, arguments, step=step):
            if event in _WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
                step()

        def prepare(step=step, watch=watch):
            sys.addaudithook(watch)
            os.fsync = lambda descriptor: step()

        before_each()
        if (status := _status(_fork(prepare, function))) == 0:
            return
        assert status == -signal.SIGKILL
        yield fatal_step


def with_full_disk(function, room_bytes):
    """0 if `function` ends well when no file may grow past a size, and 2 after an OSError."""
    return _status(_fork(lambda: None, full_disk(room_bytes)(function)))


@contextlib.contextmanager
def full_disk(room_bytes):
    """Within it, no file that this process or a new child writes may grow past a size."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, before[1]))
    try:
        # Python would keep a module's cut-off bytecode, and fail on it ever after.
        with mock.patch.object(sys, "dont_write_bytecode", new=True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def at_once(*functions):
    """Starts each function in a process of its own, all at one moment. Gives their statuses."""
    gate, opener = os.pipe()

    def wait():
        os.close(opener)
        os.read(gate, 1)

    children = [_fork(wait, function) for function in functions]
    os.close(opener)
    os.close(gate)
    return list(map(_status, children))
