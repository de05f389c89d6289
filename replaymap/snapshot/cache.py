"""The on-disk cache of indexes: built once, shared by processes, and rebuilt when damaged."""

import contextlib
import mmap
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from replaymap.files import cache_folder, cache_root, sync, write_whole
from replaymap.parallel import seldom_collecting
from replaymap.snapshot.fingerprint import code_fingerprint

T = TypeVar("T")

_STAMP = "complete"
_KEPT_UNUSED_S = 30 * 86_400
_KEPT_SUPERSEDED_S = 3600
_LARGE_BYTES = 2**28


def derived(
    name: str, build: Callable[[Path], None], load: Callable[[Path], T], stacklevel: int = 1
) -> T:
    """Loads a cache folder, which `build` fills first unless it is complete.

    `name` must identify the input. The code needs no version number: the folder is also keyed by
    the fingerprint of the calling module, which is `stacklevel` frames up, as for a warning.
    """
    caller = sys._getframe(stacklevel).f_globals["__name__"]
    folder = cache_root() / "indexes" / f"{name}@{code_fingerprint(caller)}"
    _mark_used(folder)
    if not _is_complete(folder):  # A cache that is read-only still serves what it has.
        from filelock import FileLock

        folder = cache_folder("indexes") / folder.name
        _mark_used(folder)
        with FileLock(f"{folder}.lock"):
            if not _is_complete(folder):
                # New files, not overwritten ones, so that maps held by other processes stay valid.
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                with seldom_collecting():
                    build(folder)
                for path in folder.iterdir():
                    sync(path)
                write_whole(folder / _STAMP, _listing(folder))
        _drop_unused(folder.parent, name)
    return load(folder)


def mapped(path: Path, *, scattered: bool = False) -> memoryview:
    """A file's bytes, read-only and shared with every other process that maps it.

    If it is large and its reads are `scattered`, the system is told not to read ahead.
    """
    with path.open("rb") as file:
        if not path.stat().st_size:
            return memoryview(b"")
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if scattered and len(content) >= _LARGE_BYTES:
        content.madvise(mmap.MADV_RANDOM)
    return memoryview(content)


def _mark_used(folder: Path) -> None:
    with contextlib.suppress(OSError):  # It may be absent, or read-only.
        os.utime(folder)


def _drop_unused(cache: Path, rebuilt: str) -> None:
    """A process that still maps a dropped index keeps it until it ends."""
    for lock in cache.glob("*.lock"):
        folder = lock.with_suffix("")
        kept_s = _KEPT_SUPERSEDED_S if folder.name.startswith(f"{rebuilt}@") else _KEPT_UNUSED_S
        with contextlib.suppress(OSError):  # Another process may be doing the same.
            if time.time() - folder.stat().st_mtime > kept_s:
                shutil.rmtree(folder)
                lock.unlink()


def _is_complete(folder: Path) -> bool:
    try:
        return (folder / _STAMP).read_bytes() == _listing(folder)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False


def _listing(folder: Path) -> bytes:
    """Sizes and times catch a truncated or overwritten file without reading gigabytes."""
    files = ((path.name, path.stat()) for path in sorted(folder.iterdir()) if path.name != _STAMP)
    return repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]).encode()
