"""Derived files: built once, shared between processes, and built again when they look wrong."""

import contextlib
import mmap
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from replaymap.files import cache_folder, sync, write_whole

T = TypeVar("T")

_STAMP = "complete"
_KEPT_UNUSED_S = 30 * 86_400


def derived(name: str, build: Callable[[Path], None], load: Callable[[Path], T]) -> T:
    """Loads the cache folder `name`, which `build` fills first unless it is complete.

    The name must change whenever the content would: put the inputs' hash and a layout number in it.
    """
    folder = cache_folder("indexes") / name
    _mark_used(folder)
    if not _is_complete(folder):
        from filelock import FileLock

        with FileLock(folder.with_name(f"{name}.lock")):
            if not _is_complete(folder):
                # New files, not overwritten ones, so that maps held by other processes stay valid.
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                for path in folder.iterdir():
                    sync(path)
                write_whole(folder / _STAMP, _listing(folder))
        _drop_unused(folder.parent)
    return load(folder)


def mapped(path: Path) -> memoryview:
    """A file's bytes, read-only and shared with every other process that maps it."""
    with path.open("rb") as file:
        if not path.stat().st_size:
            return memoryview(b"")
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _mark_used(folder: Path) -> None:
    with contextlib.suppress(OSError):  # It may be absent, or read-only.
        os.utime(folder)


def _drop_unused(cache: Path) -> None:
    """A process that still maps a dropped index keeps it until it ends."""
    for lock in cache.glob("*.lock"):
        folder = lock.with_suffix("")
        with contextlib.suppress(OSError):  # Another process may be doing the same.
            if time.time() - folder.stat().st_mtime > _KEPT_UNUSED_S:
                shutil.rmtree(folder)
                lock.unlink()


def _is_complete(folder: Path) -> bool:
    try:
        return (folder / _STAMP).read_bytes() == _listing(folder)
    except FileNotFoundError:
        return False


def _listing(folder: Path) -> bytes:
    """Sizes and times catch a truncated or overwritten file without reading gigabytes."""
    files = ((path.name, path.stat()) for path in sorted(folder.iterdir()) if path.name != _STAMP)
    return repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]).encode()
