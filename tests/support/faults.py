"""Running a function in a forked process that is killed, or whose disk fills, part-way."""

import itertools
import os
import resource
import signal
import sys
import traceback

_WRITES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.truncate"}


def _forked(prepare, function):
    if (pid := os.fork()) == 0:
        status = 0
        try:
            prepare()
            function()
        except OSError:
            status = 2
        except BaseException:
            traceback.print_exc()
            status = 1
        os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kills(function, before_each=lambda: None):
    """Kills `function` with SIGKILL at its first, second, ... step on disk, yielding after each."""
    for fatal_step in itertools.count():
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
        if (status := _forked(prepare, function)) == 0:
            return
        assert status == -signal.SIGKILL
        yield fatal_step


def with_full_disk(function, room_bytes):
    """0 if `function` ends well when no file may grow past a size, and 2 after an OSError."""
    limit = (room_bytes, room_bytes)
    return _forked(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit), function)
