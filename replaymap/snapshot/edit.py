"""Turning a stream of changes to one table into new Parquet files."""

from collections import Counter, defaultdict
from typing import Generic

import numpy as np
import pyarrow as pa

from replaymap.core.keys import hash_keys
from replaymap.parallel import batched
from replaymap.snapshot.batches import batch_of, digest_of, hashed_forms, to_arrow
from replaymap.snapshot.hash_map import HashMap
from replaymap.snapshot.manifest import DataFile, Folder, TableState
from replaymap.snapshot.schemas import R, decode_row, encode_row, merged
from replaymap.snapshot.shards import Shard, encode_changes
from replaymap.snapshot.table import Table

# What is held in memory before it becomes a file.
FILE_ROWS = 65_536
FILE_BYTES = 16 * 2**20
_DECODED_AT_ONCE = 1024  # So few rows stay in the CPU's caches until they are columns.


class TableEdit(Generic[R]):
    """With `replace`, the rows that are put become all that their origins have in this table."""

    def __init__(self, folder: Folder, kind: type[R], parent: TableState, *, replace: bool) -> None:
        self._folder, self._kind, self._replace = folder, kind, replace
        self._parent = Table(folder, kind, parent)
        # The new files, and what they add to the parent's totals.
        self._added, self._origins, self._digest = list[DataFile](), Counter[str](), 0
        # By key, its encoded changes in order. None is a removal.
        self._pending: dict[str, list[bytes | None]] = defaultdict(list)
        self._pending_bytes = 0
        # By a key's hash, which of `_sources` has its row. A new file is indexed only if asked.
        self._changed = HashMap()
        self._sources = [self._parent]
        self._put_origins: set[str] = set()

    def put(self, row: R) -> None:
        encoded = encode_row(row)
        self._put_origins.add(row.origin)
        self._pending_bytes += len(encoded)
        self._stage(row.key, encoded)

    def remove(self, key: str) -> None:
        self._stage(key, None)

    def add(self, shard: Shard) -> None:
        """A shard of new keys is filed as it is. Any other is merged row by row."""
        self._write_pending()
        hashes = np.sort(np.frombuffer(shard.hashes, np.uint64))
        is_known = self._parent.has_hashes(hashes) | (self._changed.get(hashes) >= 0)
        if is_known.any() or (hashes[1:] == hashes[:-1]).any():
            for row in shard.records():
                assert isinstance(row, self._kind)
                self.put(row)
        elif len(hashes):
            self._put_origins.update(shard.origins)
            self._file(shard)

    def finish(self) -> TableState:
        self._write_pending()
        for segment in self._parent.segments if self._replace else ():
            untouched = self._changed.get(np.frombuffer(segment.hashes, np.uint64)) < 0
            for position in map(int, self._parent.in_force(segment, np.flatnonzero(untouched))):
                if (row := segment.row(position)) and row.origin in self._put_origins:
                    self.remove(row.key)
        self._write_pending()
        return self._parent.state.plus(self._added, self._origins, self._digest)

    def _stage(self, key: str, change: bytes | None) -> None:
        self._pending[key].append(change)
        if len(self._pending) >= FILE_ROWS or self._pending_bytes >= FILE_BYTES:
            self._write_pending()

    def _write_pending(self) -> None:
        """Writes the pending rows that change something."""
        if not (keys := sorted(self._pending)):
            return
        self._pending_bytes, slices = 0, batched(keys, _DECODED_AT_ONCE)
        if changes := pa.concat_batches(list(map(self._changes_to, slices))):
            self._file(encode_changes(self._kind, changes))

    def _changes_to(self, keys: list[str]) -> pa.RecordBatch:
        hashes = hash_keys(key.encode(errors="replace") for key in keys)
        sources = self._changed.get(hashes)
        self._changed.set(hashes[sources < 0], 0)
        is_stored = (self._parent.has_hashes(hashes) | (sources > 0)).tolist()
        rows: dict[str, R | None] = {}
        replaced: dict[str, R] = {}
        for key, source, may_exist in zip(keys, sources.tolist(), is_stored, strict=True):
            stored = self._sources[max(source, 0)].get(key) if may_exist else None
            row = None if self._replace and source < 0 else stored
            for encoded in self._pending.pop(key):
                change = None if encoded is None else decode_row(self._kind, key, encoded)
                row = merged(row, change) if row and change else change
            if row or stored:
                rows[key] = row
            if stored:
                replaced[key] = stored
        if replaced:
            self._withdraw(replaced, rows)
        return to_arrow(self._kind, rows)

    def _withdraw(self, replaced: dict[str, R], rows: dict[str, R | None]) -> None:
        """Takes stored rows out of the totals, or out of `rows` those that would not change."""
        kind, withdrawn = self._kind, []
        before = hashed_forms(kind, batch_of(kind, list(replaced.values())))
        after = hashed_forms(kind, batch_of(kind, [rows[key] for key in replaced]))
        for key, old, new in zip(replaced, before, after, strict=True):
            if old == new:
                del rows[key]
            else:
                withdrawn.append(old)
                self._origins[replaced[key].origin] -= 1
        self._digest -= digest_of(withdrawn)

    def _file(self, shard: Shard) -> None:
        self._added.append(file := self._folder.add_data(shard))
        self._digest += shard.digest
        self._origins.update(shard.origins)
        self._changed.set(np.frombuffer(shard.hashes, np.uint64), len(self._sources))
        self._sources.append(Table(self._folder, self._kind, TableState((file,))))
