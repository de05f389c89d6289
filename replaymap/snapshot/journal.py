"""The write-ahead log of replies that were recorded and are not yet in a version."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from replaymap.core.records import Exchange
from replaymap.errors import SnapshotError
from replaymap.files import write_whole
from replaymap.snapshot.manifest import FORMAT, REPLIES, Folder, short_hash

_DAY_S = 86_400


class JournalEntry(msgspec.Struct, frozen=True):
    """An exchange, and the hashes of the tasks that it was recorded for."""

    exchange: Exchange
    recorded_for: tuple[str, ...] = ()


class _Envelope(msgspec.Struct, frozen=True):
    format: int
    checksum: str
    entry: bytes


class Journal:
    """One file for each key, so that any number of processes can add to it and look in it."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._path = folder, folder.inside(folder.path / "journal")

    def prepare(self) -> None:
        """Comes before `add`, and fails if the folder is read-only."""
        self._folder.make(self._path)
        if not os.access(self._path, os.W_OK):
            raise SnapshotError(f"{self._path} is read-only, so nothing can be recorded")

    def add(self, entry: JournalEntry) -> None:
        content = msgspec.msgpack.encode(entry)
        envelope = _Envelope(FORMAT, _checksum(FORMAT, content), content)
        write_whole(self._file(entry.exchange.key), msgspec.msgpack.encode(envelope))

    def is_first_to(self, action: str) -> bool:
        """True for just one of all the callers that ever name this action."""
        try:
            (self._path / f"{action}.done").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def get(self, key: str) -> Exchange | None:
        path = self._file(key)
        entry = _read(self._folder, path) if path.exists() else None
        return entry.exchange if entry else None

    def __len__(self) -> int:
        return sum(1 for _ in self._path.glob(REPLIES))

    def problems(self) -> Iterator[str]:
        """One line for each damaged entry."""
        for path in sorted(self._path.glob(REPLIES)):
            try:
                _read(self._folder, path)
            except SnapshotError as error:
                yield str(error)

    def waiting(self) -> "Batch":
        return Batch(self._folder, {path: path.lstat() for path in self._path.glob(REPLIES)})

    def _file(self, key: str) -> Path:
        return self._path / f"{short_hash(key)}.reply"


class Batch:
    """The entries that were waiting at one moment."""

    def __init__(self, folder: Folder, files: dict[Path, os.stat_result]) -> None:
        self._folder = folder
        # A later day's reply wins, yet the order in which threads finished changes nothing.
        self._files = sorted(files.items(), key=lambda one: (one[1].st_mtime // _DAY_S, one[0]))

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[JournalEntry]:
        return filter(None, (_read(self._folder, path) for path, _ in self._files))

    def clear(self) -> None:
        # Earliest first: what a kill leaves is applied again, and must not undo a later reply.
        for path, then in self._files:
            now = path.lstat()
            if (now.st_ino, now.st_mtime_ns) == (then.st_ino, then.st_mtime_ns):  # Else refreshed.
                path.unlink()


def _checksum(format_: int, content: bytes) -> str:
    return short_hash(b"%d:%b" % (format_, content))


def _read(folder: Folder, path: Path) -> JournalEntry | None:
    """None if a commit has just taken it."""
    try:
        envelope = msgspec.msgpack.decode(folder.read(path), type=_Envelope)
        if envelope.checksum != _checksum(envelope.format, envelope.entry):
            raise ValueError("its checksum does not match")
        if envelope.format > FORMAT:
            raise SnapshotError(f"{path} has format {envelope.format}: upgrade replaymap")
        return msgspec.msgpack.decode(envelope.entry, type=JournalEntry)
    except SnapshotError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return None
        raise
    except (ValueError, RecursionError) as error:
        raise SnapshotError(f"{path} is damaged: delete it to record it again ({error})") from error
