"""Turning a stream of changes to one table into new Parquet files."""

from collections import Counter
from typing import Generic

from replaymap.core.keys import hash_key
from replaymap.snapshot.manifest import Folder, TableState
from replaymap.snapshot.schemas import DIGEST_MODULUS, R, as_stored, digest, merged
from replaymap.snapshot.table import Table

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
        # By key, the row that is stored and the one to take its place.
        self._pending: dict[str, tuple[R | None, R | None]] = {}
        self._pending_bytes = 0
        # By a key's hash, the new file that holds it. A file is indexed only if a key comes again.
        self._written: dict[int, Table[R]] = {}
        self._put_hashes: set[int] = set()
        self._put_origins: set[str] = set()

    def put(self, row: R) -> None:
        row, size = as_stored(row)
        key = row.key
        stored, old = self._stored_and_current(key)
        if self._replace:
            key_hash = hash_key(key)
            old = old if key_hash in self._put_hashes else None
            self._put_hashes.add(key_hash)
            self._put_origins.add(row.origin)
        self._pending_bytes += size
        self._stage(key, stored, row if old is None else merged(old, row))

    def remove(self, key: str) -> None:
        self._stage(key, self._stored_and_current(key)[0], None)

    def finish(self) -> TableState:
        if self._replace:
            for row in self._parent:
                if row.origin in self._put_origins and hash_key(row.key) not in self._put_hashes:
                    self.remove(row.key)
        self._write_pending()
        origins = {origin: count for origin, count in sorted(self._origins.items()) if count}
        return TableState(tuple(self._files), origins, f"{self._digest % DIGEST_MODULUS:x}")

    def _stored_and_current(self, key: str) -> tuple[R | None, R | None]:
        if key in self._pending:
            return self._pending[key]
        stored = self._written.get(hash_key(key), self._parent).get(key)
        return stored, stored

    def _stage(self, key: str, stored: R | None, row: R | None) -> None:
        self._pending[key] = stored, row
        full = len(self._pending) >= FILE_ROWS or self._pending_bytes >= FILE_BYTES
        if full and (keys := self._write_pending()):
            file = Table(self._folder, self._kind, TableState((self._files[-1],)))
            self._written |= dict.fromkeys(map(hash_key, keys), file)

    def _write_pending(self) -> list[str]:
        """Writes the pending rows that change something, and returns their keys."""
        changed = {}
        for key, (old, row) in self._pending.items():
            if difference := digest(row) - digest(old):
                changed[key] = row
                self._digest += difference
                for counted, step in ((old, -1), (row, 1)):
                    if counted is not None:
                        self._origins[counted.origin] += step
        self._pending, self._pending_bytes = {}, 0
        if changed:
            self._files.append(self._folder.add_data(self._kind, changed))
        return list(changed)
