"""Joining shards, which are small snapshots written side by side, without reading their rows.

The result is what one commit of all their rows, in order, would give.
"""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from msgspec.msgpack import encode
from numpy.typing import NDArray

from replaymap.core.records import Record
from replaymap.files import replacing, sync
from replaymap.parallel import batched
from replaymap.snapshot.batches import batch_of, digest_of_rows, records_of
from replaymap.snapshot.edit import FILE_ROWS, TableEdit
from replaymap.snapshot.manifest import DataFile, Folder, TableState
from replaymap.snapshot.schemas import TABLE_OF, merged
from replaymap.snapshot.shards import encode_shard

Part = tuple[Folder, TableState]
"""One shard's state of a table. It has no removals."""


def joined(
    folder: Folder, kind: type[Record], parent: TableState, parts: Sequence[Part]
) -> TableState:
    """A table with the parts' rows added, whose files are then in `folder`."""
    if updates := _updates(parent, parts):
        edit: TableEdit[Any] = TableEdit(folder, kind, parent, replace=False)
        for part in updates:
            for row in _rows(kind, part):
                edit.put(row)
        parent = edit.finish()
    parts = [part for part in parts if part not in updates]

    files, origins, total = [], Counter[str](), 0
    for shard, state in parts:
        files += [_adopted(shard, folder, TABLE_OF[kind], file) for file in state.files]
        origins.update(state.origins)
        total += int(state.digest, 16)
    # A key that several shards have was counted for each, and its rows are to be merged.
    latest: dict[str, Record] = {}
    repeated: list[Record] = []
    differs: set[str] = set()
    for row in _repeated_rows(kind, parts):
        repeated.append(row)
        if old := latest.get(row.key):
            latest[row.key] = new = merged(old, row)
            origins[row.origin] -= 1
            if encode(new) != encode(row):  # Equal maps may differ in order, which is hashed.
                differs.add(row.key)
        else:
            latest[row.key] = row
    total += digest_of_rows(kind, latest.values()) - digest_of_rows(kind, repeated)
    for rows in batched((latest[key] for key in sorted(differs)), FILE_ROWS):
        files.append(folder.add_data(encode_shard(kind, batch_of(kind, rows))))
    return parent.plus(files, origins, total)


def _updates(parent: TableState, parts: Sequence[Part]) -> list[Part]:
    """The parts that share an origin, and so maybe a key, with the table or another such part."""
    origins = set(parent.origins)
    while True:
        updates = [part for part in parts if not origins.isdisjoint(part[1].origins)]
        if not (more := {origin for _, state in updates for origin in state.origins} - origins):
            return updates
        origins |= more


def _adopted(shard: Folder, folder: Folder, table: str, file: DataFile) -> DataFile:
    source, target = shard.data_path(table, file), folder.data_path(table, file)
    folder.make(target.parent)
    if not target.exists():
        try:
            target.hardlink_to(source)
            sync(target.parent)
        except OSError:  # Not every file system has hard links.
            with source.open("rb") as content, replacing(target) as copy:
                shutil.copyfileobj(content, copy)
    return file


def _repeated_rows(kind: type[Record], parts: Sequence[Part]) -> Iterator[Record]:
    """In order, the rows whose keys may be in more than one part."""
    if len(parts) < 2:
        return
    hashes = [np.unique(_key_hashes(kind, part)) for part in parts]
    every = np.concatenate(hashes)
    every.sort()
    repeated = every[1:][every[1:] == every[:-1]]
    for part, own in zip(parts, hashes, strict=True):
        if wanted := set(np.intersect1d(own, repeated).tolist()):
            yield from (row for row in _rows(kind, part) if hash(row.key) in wanted)


def _key_hashes(kind: type[Record], part: Part) -> NDArray[np.int64]:
    shard, state = part
    paths = (shard.data_path(TABLE_OF[kind], file) for file in state.files)
    keys = (pq.ParquetFile(path).read(["key"])["key"].to_numpy() for path in paths)
    return np.concatenate([np.fromiter(map(hash, each), np.int64, len(each)) for each in keys])


def _rows(kind: type[Record], part: Part) -> Iterator[Record]:
    """A part's rows in force, read without the index that a table would build."""
    shard, state = part
    seen: set[str] = set()
    for file in reversed(state.files):
        for changes in shard.batches(kind, file, lambda changes: changes):
            yield from (row for row in records_of(kind, changes.rows) if row.key not in seen)
            seen.update(changes.keys.to_numpy(zero_copy_only=False))
