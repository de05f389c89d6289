"""Replies that were paid for and are not yet in a version."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from replaymap.errors import SnapshotError
from replaymap.files import write_whole
from replaymap.providers.records import Exchange
from replaymap.snapshot.manifest import Folder, short_hash

_DAY_S = 86_400


class Entry(msgspec.Struct, frozen=True):
    exchange: Exchange
    recorded_for: tuple[str, ...] = ()


class Journal:
    """One file for each key, so that any number of processes can add to it and look in it."""

    def __init__(self, folder: Folder) -> None:
        self._path = folder.path / "journal"

    def prepare(self) -> None:
        """Comes before `add`, and fails if the folder is read-only."""
        self._path.mkdir(parents=True, exist_ok=True)
        if not os.access(self._path, os.W_OK):
            raise SnapshotError(f"{self._path} is read-only, so nothing can be recorded")

    def add(self, entry: Entry) -> None:
        write_whole(self._file(entry.exchange.key), msgspec.msgpack.encode(entry))

    def is_first_to(self, deed: str) -> bool:
        """True for just one of all the callers that ever name this deed."""
        try:
            (self._path / f"{deed}.done").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def get(self, key: str) -> Exchange | None:
        try:
            return _read(self._file(key)).exchange
        except FileNotFoundError:
            return None

    def __len__(self) -> int:
        return sum(1 for _ in self._path.glob("*.reply"))

    def waiting(self) -> "Batch":
        return Batch({path: path.stat() for path in self._path.glob("*.reply")})

    def _file(self, key: str) -> Path:
        return self._path / f"{short_hash(key.encode(errors='replace'))}.reply"


class Batch:
    """The entries that were waiting at one moment."""

    def __init__(self, files: dict[Path, os.stat_result]) -> None:
        self._files = files

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[Entry]:
        # Later news of a place wins, yet the order in which threads finished changes nothing.
        order = sorted((stat.st_mtime // _DAY_S, path) for path, stat in self._files.items())
        return (_read(path) for _, path in order)

    def clear(self) -> None:
        for path, stat in self._files.items():
            if os.path.samestat(stat, path.stat()):  # Else it was refreshed in the meantime.
                path.unlink()


def _read(path: Path) -> Entry:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Entry)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SnapshotError(f"{path} is damaged: delete it to record it again ({error})") from error
