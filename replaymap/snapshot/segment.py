"""A run of one table's Parquet files, as a memory-mapped table of rows by key."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import msgspec

from replaymap.parallel import parallel_map
from replaymap.snapshot.blobs import read_blob
from replaymap.snapshot.cache import derived, mapped
from replaymap.snapshot.fingerprint import code_fingerprint
from replaymap.snapshot.manifest import DataFile, Folder, short_hash
from replaymap.snapshot.schemas import BLOB_COLUMN, TABLE_OF, R

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

    from replaymap.snapshot.spatial import RTree

    Positions = NDArray[np.int32]

T = TypeVar("T")

_CODE = code_fingerprint(__name__)  # Every index over a segment depends on its positions.


def runs_of(files: Sequence[DataFile]) -> list[Sequence[DataFile]]:
    """Groups commits' files so that each run is more than eight times the size of the next.

    There are then few runs to search, and a small commit leaves the large runs' indexes alone.
    """
    before, cuts = [0, *itertools.accumulate(file.rows for file in files)], [0]
    for end in range(1, len(files) + 1):
        if end < len(files) and files[end].continues:
            continue
        while len(cuts) > 1 and (
            before[cuts[-1]] - before[cuts[-2]] <= 8 * (before[end] - before[cuts[-1]])
        ):
            cuts.pop()
        cuts.append(end)
    return [files[start:end] for start, end in itertools.pairwise(cuts)]


class Segment(Generic[R]):
    """Each key of the run has a position, in the order of the keys' hashes."""

    def __init__(self, folder: Folder, kind: type[R], files: Sequence[DataFile]) -> None:
        self._folder, self._kind, self._files = folder, kind, files
        row_count = sum(file.rows for file in files)
        # Hashes fall by their first bits into buckets, of one or two each.
        self._shift = 64 - max(row_count.bit_length() - 1, 1)
        content = repr(([file.name for file in files], _CODE))
        self.name = f"{TABLE_OF[kind]}-{short_hash(content)}"
        self._has_blobs = BLOB_COLUMN in kind.__struct_fields__
        self.derived("rows", self._build, self._load)

    def derived(self, name: str, build: Callable[[Path], None], load: Callable[[Path], T]) -> T:
        """An index over this segment. See `cache.derived`."""
        return derived(f"{self.name}-{name}", build, load, stacklevel=2)

    def find(self, key_hash: int) -> int | None:
        bucket = key_hash >> self._shift
        position, end = self._buckets[bucket], self._buckets[bucket + 1]
        while position < end:
            if self.hashes[position] == key_hash:
                return position
            position += 1
        return None

    def has(self, hashes: "NDArray[np.uint64]") -> "NDArray[np.bool_]":
        import numpy as np

        from replaymap.ndarrays import are_in

        return are_in(hashes, np.frombuffer(self.hashes, np.uint64))

    def row(self, position: int) -> R | None:
        """The row at a position, or None if its key was removed."""
        block, at = divmod(self._numbers[position], self._block_rows)
        packed = self._rows[self._ends[block] : self._ends[block + 1]]
        row = self._decode(self._blocks.rows(packed)[at] if self._blocks else packed)
        if self._has_blobs and row:
            blob = read_blob(self._folder, self._kind, self._files, getattr(row, BLOB_COLUMN))
            return msgspec.structs.replace(row, **{BLOB_COLUMN: blob})
        return row

    def __iter__(self) -> Iterator[tuple[int, R]]:
        """Positions and rows, also those that a later segment overrides."""
        for position in range(len(self.hashes)):
            if (row := self.row(position)) is not None:
                yield position, row

    def map(
        self,
        function: "Callable[[pa.RecordBatch], T]",
        columns: Collection[str] | None = None,
        *,
        is_quick: bool = False,
    ) -> "Iterator[tuple[Positions, T]]":
        """Maps a function over the rows, in Arrow batches and on all cores: how indexes are built.

        Each result comes with the positions of its batch's rows. The function must pickle. With
        `columns`, all others are null. One that `is_quick` is worth workers only for more rows.
        """
        import numpy as np

        from replaymap.snapshot.row_codec import padding

        rows = [file.rows for file in self._files]
        ends = np.cumsum([count + padding(count, self._block_rows) for count in rows])
        positions = np.full(ends[-1], -1, np.int32)
        positions[np.frombuffer(self._numbers, np.uint32)] = np.arange(len(self.hashes), dtype="i4")
        by_file = (positions[start:end] for start, end in zip(ends - rows, ends, strict=True))
        work = functools.partial(_map_file, self._folder, self._kind, function, columns)
        shards = list(zip(self._files, by_file, strict=True))
        count = len(positions) // 10 if is_quick else len(positions)
        return itertools.chain.from_iterable(parallel_map(work, shards, rows=count))

    @functools.cached_property
    def rtree(self) -> "RTree":
        from replaymap.snapshot.spatial import BOX_COLUMNS, RTree, boxes_of

        def build(folder: Path) -> None:
            RTree.build_from_arrays(folder, self.map(boxes_of, BOX_COLUMNS, is_quick=True))

        return self.derived("tree", build, RTree)

    def _build(self, folder: Path) -> None:
        from replaymap.snapshot.key_table import write_key_table

        write_key_table(folder, self._folder, self._kind, self._files, self._shift)

    def _load(self, folder: Path) -> None:
        self.hashes = mapped(folder / "hashes").cast("Q")
        self._buckets = mapped(folder / "buckets").cast("I")
        self._numbers = mapped(folder / "numbers").cast("I")
        self._ends = mapped(folder / "ends", scattered=True).cast("Q")
        self._rows = mapped(folder / "rows", scattered=True)
        self._decode: Callable[[memoryview | msgspec.Raw], R | None]
        self._decode = msgspec.msgpack.Decoder(self._kind | None).decode
        self._blocks, self._block_rows = None, 1
        if dictionary := (folder / "dictionary").read_bytes():
            from replaymap.snapshot.row_codec import BlockReader, block_rows

            self._blocks, self._block_rows = BlockReader(dictionary), block_rows(self._kind)


def _map_file(
    folder: Folder,
    kind: type[R],
    function: "Callable[[pa.RecordBatch], T]",
    columns: Collection[str] | None,
    shard: "tuple[DataFile, Positions]",
) -> "list[tuple[Positions, T]]":
    from replaymap.snapshot.batches import conformed
    from replaymap.tabular.arrays import flags_of

    (file, positions), results = shard, []
    # The key table was built from the same bytes, so their rows have been checked.
    with folder.parquet(TABLE_OF[kind], file) as reader:
        for batch in reader.large_batches(None, ["removed", *(columns or kind.__struct_fields__)]):
            own, positions = positions[: len(batch)], positions[len(batch) :]
            is_latest = (own >= 0) & ~flags_of(batch["removed"])
            if is_latest.any():
                rows = conformed(kind, batch if is_latest.all() else batch.filter(is_latest))
                results.append((own[is_latest], function(rows)))
    return results
