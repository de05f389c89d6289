"""Which backend to use, as a value that a worker process can open for itself."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from replaymap.backends.base import Backend
from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.errors import InputError
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot


def pinned_name(snapshot: SnapshotName | Snapshot) -> str:
    """A name for this very version, which holds in any working folder."""
    opened = open_snapshot(snapshot)
    return f"{opened.folder.path}@{opened.version}"


@dataclass(frozen=True)
class BackendSpec:
    """A picklable description of a backend: a replay of `snapshot` or, with `record`, a recorder.

    `strict` and `misses` are those of `ReplayBackend`, and `live` is for recording. Raises
    InputError if they are mixed.
    """

    snapshot: str
    record: bool = False
    strict: bool = False
    misses: Path | None = None
    live: LiveOptions | None = None

    def __post_init__(self) -> None:
        if self.record and (self.strict or self.misses):
            raise InputError("--record asks live for every miss: drop --strict and --misses")
        if not self.record and self.live and (self.live.upstreams or self.live.rate):
            raise InputError("--upstream and --rate are for going live: add --record")

    def pinned(self) -> Self:
        """The same spec, whatever is committed later and whichever folder a worker starts in."""
        misses = self.misses and self.misses.absolute()
        if self.record:
            from replaymap.snapshot.commit import writable

            return replace(self, snapshot=str(writable(self.snapshot).path))
        return replace(self, snapshot=pinned_name(self.snapshot), misses=misses)

    def open(self) -> Backend:
        if self.record:
            from replaymap.backends.recording import RecordingBackend

            return RecordingBackend(self.snapshot, LiveBackend(self.live))
        from replaymap.backends.replay import ReplayBackend

        return ReplayBackend(self.snapshot, strict=self.strict, misses=self.misses)
