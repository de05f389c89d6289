"""Finding the photos in a folder, and the one that a row of a task file means."""

import functools
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from replaymap.files import cache_folder, write_whole
from replaymap.images import PHOTO_SUFFIXES
from replaymap.tabular import Row

_ADVICE: Final = "give --images FOLDER"


def is_photo(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


class PhotoFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._found_as: dict[Path, Path] = {}

    def find(self, row: Row, cell: Any, *, any_folder: bool) -> Path:
        """The file for a path, or for the `{bytes, path}` in which Parquet data sets keep one.

        Published sets carry their authors' own paths. So an absolute path, or with `any_folder`
        a relative one, may match by its file's name alone if just one photo has that name.
        """
        if isinstance(cell, list) and len(cell) == 1:
            cell = cell[0]
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, bytes):
            path = cache_folder("photos") / hashlib.sha256(cell).hexdigest()
            if not path.exists():
                write_whole(path, cell)
            return path
        if not isinstance(cell, str | int):
            raise row.error("image must be one photo's path")
        written = Path(str(cell).replace("\\", "/"))
        path = self._folder / written
        if not os.path.isfile(path):  # noqa: PTH113 (it takes any name, however bad)
            by_name = any_folder or written.is_absolute() or len(written.parts) == 1
            match self._by_name.get(written.name, []):
                case [only] if by_name:
                    path = only
                case [first, second, *_]:
                    raise row.error(f"{cell} could be {first} or {second}: {_ADVICE}")
                case _:
                    raise row.error(f"the photo {cell} is not in {self._folder}: {_ADVICE}")
        # Otherwise a missing paris/1.jpg would be taken for rome/1.jpg.
        other = self._found_as.setdefault(path, written) if len(written.parts) > 1 else written
        if other != written:
            raise row.error(f"{other} and {cell} can't both be {path}: one of them is missing")
        return path.resolve()

    def has(self, name: str) -> bool:
        return name in self._by_name

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in walk_files(self._folder):
            if is_photo(path.name):
                found[path.name].append(path)
                found[path.stem].append(path)
        return found


def walk_files(folder: Path) -> Iterator[Path]:
    """The files under a folder, in order, without hidden ones. Links to folders elsewhere are
    followed once. A folder that can't be listed is yielded itself, so that it is counted.
    """
    visited, unlisted = [folder.resolve()], list[OSError]()

    def is_new(path: Path) -> bool:
        if path.is_symlink():
            target = path.resolve()
            if any(target.is_relative_to(each) or each.is_relative_to(target) for each in visited):
                return False
            visited.append(target)
        return True

    for parent, folders, names in os.walk(folder, onerror=unlisted.append, followlinks=True):
        shown = (name for name in sorted(folders) if not name.startswith("."))
        folders[:] = [name for name in shown if is_new(Path(parent, name))]
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
    yield from (Path(error.filename) for error in unlisted)
