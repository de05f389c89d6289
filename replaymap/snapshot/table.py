"""The rows of one table that are in force in one version."""

import bisect
import functools
import heapq
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from replaymap.core.keys import SHORT_HASH_BITS, SHORT_KEY_PREFIX, hash_key, short_hash_of
from replaymap.geo.point import Box
from replaymap.snapshot.cache import derived
from replaymap.snapshot.manifest import Folder, TableState, short_hash
from replaymap.snapshot.schemas import TABLE_OF, R
from replaymap.snapshot.segment import Segment, runs_of

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

T = TypeVar("T")

_LISTED_AT_ONCE = 4096


class Table(Generic[R]):
    """Nothing that it returns depends on how the rows are spread over files and segments."""

    def __init__(self, folder: Folder, kind: type[R], state: TableState) -> None:
        self._folder, self._kind, self.state = folder, kind, state

    @functools.cached_property
    def segments(self) -> list[Segment[R]]:
        """Newest first. A key in one segment overrides that key in those after it."""
        runs = runs_of(self.state.files)
        return [Segment(self._folder, self._kind, run) for run in reversed(runs)]

    def __len__(self) -> int:
        return self.state.count

    def get(self, key: str) -> R | None:
        key_hash = hash_key(key)
        for segment in self.segments:
            if (position := segment.find(key_hash)) is not None:
                row = segment.row(position)
                return row if row is not None and row.key == key else None
        return None

    def full_key(self, key: str) -> str:
        """The key that a short key stands for. Any other key is returned as it is."""
        if key.startswith(SHORT_KEY_PREFIX):
            wanted = short_hash_of(key)
            for segment in self.segments:
                position = bisect.bisect_left(segment.hashes, wanted << 64 - SHORT_HASH_BITS)
                row = segment.row(position) if position < len(segment.hashes) else None
                if row is not None and short_hash_of(row.key) == wanted:
                    return row.key
        return key

    def __iter__(self) -> Iterator[R]:
        """Every row, in the order of the keys' hashes."""
        return self.shard(0, 1)

    def shard(self, number: int, count: int) -> Iterator[R]:
        """One of `count` parts of the rows, in order. The key's hash decides a row's part."""
        streams = [self._by_hash(segment) for segment in self.segments]
        for key_hash, segment, position in heapq.merge(*streams):
            if key_hash % count == number and (row := segment.row(position)) is not None:
                yield row

    def batches(self) -> "Iterator[pa.RecordBatch]":
        """Every row, as Arrow batches, in no particular order."""
        import numpy as np

        for segment in self.segments:
            for positions, batch in segment.map(_unchanged):
                kept = self.in_force(segment, positions.astype(np.int64))
                yield batch.filter(np.isin(positions, kept))

    def derived(self, name: str, build: Callable[[Path], None], load: Callable[[Path], T]) -> T:
        """An index over the rows in force, built again when any changes. See `cache.derived`."""
        rows = f"{TABLE_OF[self._kind]}-{short_hash(self.state.digest)}"
        return derived(f"{rows}-{name}", build, load, stacklevel=2)

    def intersecting(self, box: Box) -> list[R]:
        """The rows whose bounds touch a box, in the order of their keys."""
        return sorted(self._touching(box), key=lambda row: row.key)

    def sample(self, box: Box, count: int) -> list[R]:
        """At most `count` of the rows that touch a box: those whose keys have the least hashes."""
        return sorted(self._touching(box, count), key=lambda row: hash_key(row.key))[:count]

    def _touching(self, box: Box, per_segment: int | None = None) -> Iterator[R]:
        for segment in self.segments:
            positions = self.in_force(segment, segment.rtree.intersecting(box))
            yield from filter(None, map(segment.row, positions[:per_segment].tolist()))

    def in_force(self, segment: Segment[R], positions: "NDArray[np.int64]") -> "NDArray[np.int64]":
        """Those of a segment's positions that no newer segment overrides."""
        import numpy as np

        for newer in self.segments[: self.segments.index(segment)]:
            positions = positions[~newer.has(np.frombuffer(segment.hashes, np.uint64)[positions])]
        return positions

    def has_hashes(self, hashes: "NDArray[np.uint64]") -> "NDArray[np.bool_]":
        """For each hash of a key, whether any file has a row for it, or its removal."""
        import numpy as np

        found = np.zeros(len(hashes), np.bool_)
        for segment in self.segments:
            found |= segment.has(hashes)
        return found

    def _by_hash(self, segment: Segment[R]) -> Iterator[tuple[int, Segment[R], int]]:
        import numpy as np

        for start in range(0, count := len(segment.hashes), _LISTED_AT_ONCE):
            positions = np.arange(start, min(start + _LISTED_AT_ONCE, count))
            for position in self.in_force(segment, positions).tolist():
                yield segment.hashes[position], segment, position


def _unchanged(value: T) -> T:
    return value
