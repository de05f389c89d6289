"""Turning a stream of changes to one table into new Parquet files."""

from collections import Counter
from typing import Generic

from replaymap.snapshot.manifest import Folder, TableState
from replaymap.snapshot.segment import Segment, hash_key
from replaymap.snapshot.table import Table, find_row
from replaymap.snapshot.tables import DIGEST_MODULUS, R, as_stored, digest, merged

# What is held in memory before it becomes a file.
FILE_ROWS = 250_000
FILE_BYTES = 96 * 2**20


class TableEdit(Generic[R]):
    """With `replace`, the rows that are put become all that their origins have in this table."""

    def __init__(self, folder: Folder, kind: type[R], parent: TableState, *, replace: bool) -> None:
        self._folder, self._kind, self._replace = folder, kind, replace
        self._parent = Table(folder, kind, parent)
        self._files = list(parent.files)
        self._origins = Counter(parent.origins)
        self._digest = int(parent.digest, 16)
        self._segments = list(self._parent.segments)
        self._pending: dict[str, R | None] = {}
        self._pending_bytes = 0
        self._put_hashes: set[int] = set()
        self._put_origins: set[str] = set()

    def put(self, row: R) -> None:
        row, size = as_stored(row)
        key = row.key
        old = self._current(key)
        if self._replace:
            key_hash = hash_key(key)
            old = old if key_hash in self._put_hashes else None
            self._put_hashes.add(key_hash)
            self._put_origins.add(row.origin)
        self._pending_bytes += size
        self._stage(key, row if old is None else merged(old, row))

    def remove(self, key: str) -> None:
        self._stage(key, None)

    def finish(self) -> TableState:
        if self._replace:
            for row in self._parent:
                if row.origin in self._put_origins and hash_key(row.key) not in self._put_hashes:
                    self.remove(row.key)
        self._write_pending()
        origins = {origin: count for origin, count in sorted(self._origins.items()) if count}
        return TableState(tuple(self._files), origins, f"{self._digest % DIGEST_MODULUS:x}")

    def _current(self, key: str) -> R | None:
        return self._pending[key] if key in self._pending else find_row(self._segments, key)

    def _stage(self, key: str, row: R | None) -> None:
        self._pending[key] = row
        full = len(self._pending) >= FILE_ROWS or self._pending_bytes >= FILE_BYTES
        if full and self._write_pending():
            self._segments.insert(0, Segment(self._folder, self._kind, self._files[-1:]))

    def _write_pending(self) -> bool:
        """Writes the pending rows that change something, and says whether there were any."""
        changed = {}
        for key, row in self._pending.items():
            old = find_row(self._segments, key)
            if difference := digest(row) - digest(old):
                changed[key] = row
                self._digest += difference
                for counted, step in ((old, -1), (row, 1)):
                    if counted is not None:
                        self._origins[counted.origin] += step
        self._pending, self._pending_bytes = {}, 0
        if changed:
            self._files.append(self._folder.add_data(self._kind, changed))
        return bool(changed)
