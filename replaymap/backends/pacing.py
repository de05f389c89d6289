"""Keeping to a rate limit, across all the threads and processes of this machine."""

import contextlib
import time

from filelock import FileLock

from replaymap.files import cache_folder
from replaymap.snapshot.manifest import short_hash


def wait_turn(upstream: str, rate: float) -> None:
    """Returns no sooner than 1 / rate seconds after the last caller for this upstream did."""
    last_call = cache_folder("pacing") / short_hash(upstream)
    with FileLock(last_call.with_suffix(".lock"), poll_interval=0.005):
        with contextlib.suppress(FileNotFoundError, ValueError):  # A crash can leave it garbled.
            elapsed = max(0.0, time.time() - float(last_call.read_bytes()))
            time.sleep(max(0.0, 1 / rate - elapsed))
        last_call.write_text(repr(time.time()))
