"""A fingerprint of all that decides what a module computes, to key cached results by."""

import functools
import hashlib
import importlib.util
import os
import re
import sys
import time
from pathlib import Path
from typing import Final

_PACKAGE: Final = Path(__file__).parents[1]
_IMPORTED_NS: Final = time.time_ns()
# Parsing the sources would take 50 times as long. A test compares this with a real import graph.
_IMPORT: Final = re.compile(rb"\n *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*|.*))")


@functools.cache
def code_fingerprint(module: str) -> str:
    """Changes with the source of a module or of any that it imports, directly or not, with the
    libraries that they import, with the embedded data, and with Python's version.
    """
    names = sorted(imported_by(module))
    parts = [sys.version, _data_stamp(_PACKAGE / "data"), *(_module(name)[0] for name in names)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def imported_by(module: str) -> set[str]:
    """A module, and all that it imports, even lazily. A library counts as its top-level name."""
    found, waiting = set(), {module}
    while waiting:
        name = waiting.pop()
        found.add(name)
        waiting |= _module(name)[1] - found
    return found


@functools.cache
def _module(name: str) -> tuple[str, set[str]]:
    """What identifies one module's code, and the modules that it imports."""
    path = _source(name)
    if path is None:
        spec = importlib.util.find_spec(name) if "." not in name else None
        return _stamp(
            Path(spec.origin)
        ) if spec and spec.has_location and spec.origin else "", set()
    source = path.read_bytes()
    identity = hashlib.sha256(source).hexdigest()
    if _IMPORTED_NS < path.stat().st_mtime_ns <= time.time_ns():
        # It was edited while this process ran, so the code in memory may be the older one.
        identity += f"-{_IMPORTED_NS}"
    if b"importlib import resources" in source:  # It has data beside it.
        identity += _data_stamp(path.parent)
    imports = set()
    for plain, origin, members in _IMPORT.findall(source):
        imported = (plain or origin).decode()
        library = imported.partition(".")[0]
        if library == _PACKAGE.name:
            imports.add(imported)
            if (_source(imported) or path).name == "__init__.py":
                submodules = (f"{imported}.{each}" for each in re.findall(r"\w+", members.decode()))
                imports.update(filter(_source, submodules))
        elif library not in sys.stdlib_module_names:
            imports.add(library)
    # The top-level package names the whole public API, and runs none of it.
    return identity, set() if name == _PACKAGE.name else imports


@functools.cache
def _source(name: str) -> Path | None:
    """The file of one of our own modules."""
    package, *parts = name.split(".")
    base = _PACKAGE.joinpath(*parts)
    files = (base.with_suffix(".py"), base / "__init__.py") if package == _PACKAGE.name else ()
    return next(filter(os.path.isfile, files), None)


@functools.cache
def _data_stamp(folder: Path) -> str:
    paths = sorted(folder.iterdir())
    return " ".join(_stamp(path) for path in paths if path.suffix != ".py" and path.is_file())


def _stamp(path: Path) -> str:
    """Large files are told apart by size and time, as Python's own bytecode cache does."""
    stat = path.stat()
    return f"{path} {stat.st_size} {stat.st_mtime_ns}"
