"""A run of one table's Parquet files, as a memory-mapped table of rows by key."""

import functools
from array import array
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import msgspec

from replaymap.core.keys import hash_key
from replaymap.files import write_array
from replaymap.snapshot.cache import derived, mapped
from replaymap.snapshot.fingerprint import code_fingerprint
from replaymap.snapshot.manifest import DataFile, Folder, short_hash
from replaymap.snapshot.schemas import TABLE_OF, R

if TYPE_CHECKING:
    from replaymap.snapshot.spatial import RTree

T = TypeVar("T")

_CODE = code_fingerprint(__name__)  # Every index over a segment depends on its positions.


def runs_of(files: Sequence[DataFile]) -> list[list[DataFile]]:
    """Groups files so that each run is more than twice the size of the next.

    There are then few runs to search, and a small commit leaves the large runs' indexes alone.
    """
    runs: list[list[DataFile]] = []
    for file in files:
        runs.append([file])
        while len(runs) > 1 and _size(runs[-2]) <= 2 * _size(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    return runs


def _size(run: Sequence[DataFile]) -> int:
    return sum(file.rows for file in run)


class Segment(Generic[R]):
    """Each key of the run has a position, in the order of the keys' hashes."""

    def __init__(self, folder: Folder, kind: type[R], files: Sequence[DataFile]) -> None:
        self._folder, self._kind, self._files = folder, kind, files
        # Hashes fall by their first bits into buckets, of about one each.
        self._shift = 64 - _size(files).bit_length()
        content = repr(([file.name for file in files], _CODE))
        self._name = f"{TABLE_OF[kind]}-{short_hash(content)}"
        self._decode = msgspec.msgpack.Decoder(kind).decode
        self.derived("rows", self._build, self._load)

    def derived(self, name: str, build: Callable[[Path], None], load: Callable[[Path], T]) -> T:
        """An index over this segment. See `cache.derived`."""
        return derived(f"{self._name}-{name}", build, load, stacklevel=2)

    def find(self, key_hash: int) -> int | None:
        bucket = key_hash >> self._shift
        position, end = self._buckets[bucket], self._buckets[bucket + 1]
        while position < end:
            if self.hashes[position] == key_hash:
                return position
            position += 1
        return None

    def row(self, position: int) -> R | None:
        """The row at a position, or None if its key was removed."""
        start, end = self._spans[2 * position], self._spans[2 * position + 1]
        return self._decode(self._rows[start:end]) if end > start else None

    def __iter__(self) -> Iterator[tuple[int, R]]:
        """Positions and rows, also those that a later segment overrides."""
        for position in range(len(self.hashes)):
            if (row := self.row(position)) is not None:
                yield position, row

    @functools.cached_property
    def rtree(self) -> "RTree":
        from replaymap.snapshot.spatial import RTree

        def build(folder: Path) -> None:
            RTree.build(folder, ((position, row.bounds) for position, row in self))

        return self.derived("tree", build, RTree)

    def _build(self, folder: Path) -> None:
        import numpy as np

        hashes, spans, end = array("Q"), array("Q"), 0
        encode = msgspec.msgpack.Encoder().encode
        with (folder / "rows").open("wb") as rows:
            for file in self._files:
                for key, row in self._folder.rows(self._kind, file):
                    start, end = end, end + (0 if row is None else rows.write(encode(row)))
                    hashes.append(hash_key(key))
                    spans.extend((start, end))
        # Reversed, so that the first of equal hashes is the row written last.
        unique, latest = np.unique(np.frombuffer(hashes, np.uint64)[::-1], return_index=True)
        write_array(folder / "hashes", unique)
        write_array(folder / "spans", np.frombuffer(spans, np.uint64).reshape(-1, 2)[::-1][latest])
        buckets = np.arange((1 << 64 - self._shift) + 1, dtype=np.uint64)
        starts = (unique >> self._shift).searchsorted(buckets)
        write_array(folder / "buckets", starts.astype(np.uint32))

    def _load(self, folder: Path) -> None:
        self.hashes, self._spans = (mapped(folder / name).cast("Q") for name in ("hashes", "spans"))
        self._buckets, self._rows = mapped(folder / "buckets").cast("I"), mapped(folder / "rows")
