"""Writing a segment's key table, in memory that does not grow with it.

`rows` has each row as MessagePack, in the order of the files, and `ends` where each ends. `hashes`
has the keys' hashes in order, and `numbers` the row of each. `buckets` has, for each value of a
hash's first bits, where those hashes start. With a `dictionary`, `rows` has compressed blocks
instead, and each file is padded at its start to a whole number of those.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.core.keys import hash_keys
from replaymap.core.records import Record
from replaymap.parallel import parallel_map
from replaymap.snapshot import row_codec
from replaymap.snapshot.batches import Changes, packed
from replaymap.snapshot.blobs import BlobFinder
from replaymap.snapshot.cache import mapped
from replaymap.snapshot.manifest import DataFile, Folder
from replaymap.snapshot.schemas import BLOB_COLUMN, TABLE_OF
from replaymap.tabular.arrays import values_of

SORTED_AT_ONCE = 2**21

_REMOVAL: Final = msgspec.msgpack.encode(None)
_SAMPLE_FILES: Final = 4
_SAMPLE_BYTES: Final = 2**20


class _Packed(NamedTuple):
    hashes: NDArray[np.uint64]
    ends: NDArray[np.int64]
    content: pa.Buffer


def write_key_table(
    target: Path, folder: Folder, kind: type[Record], files: Sequence[DataFile], shift: int
) -> None:
    """A hash's bucket is what is left of it after `shift`."""
    count, numbered = sum(file.rows for file in files), list(enumerate(files))
    is_compressed = count >= row_codec.COMPRESSED_FROM_ROWS
    dictionary = _dictionary(folder, kind, numbered) if is_compressed else b""
    (target / "dictionary").write_bytes(dictionary)
    pack = functools.partial(_pack_file, folder, kind, dictionary)
    with (
        (target / "rows").open("wb") as rows,
        (target / "ends").open("wb") as ends,
        (spool := target / "hashes.unsorted").open("wb") as hashes,
    ):
        ends.write(bytes(8))
        for part in parallel_map(pack, numbered, rows=count):
            hashes.write(part.hashes.data)
            ends.write((rows.tell() + part.ends).data)
            rows.write(part.content)
    _write_lookup(target, np.frombuffer(mapped(spool), np.uint64), shift)
    spool.unlink()


def _write_lookup(target: Path, unsorted: NDArray[np.uint64], shift: int) -> None:
    """Hashes are spread evenly, so they are sorted in equal ranges, one after another."""
    bits, count = (len(unsorted) // SORTED_AT_ONCE).bit_length(), 0
    per_range = 1 << 64 - shift - bits
    with (
        (target / "hashes").open("wb") as hashes_file,
        (target / "numbers").open("wb") as numbers_file,
        (target / "buckets").open("wb") as buckets_file,
    ):
        buckets_file.write(bytes(4))
        for first in range(0, 1 << 64 - shift, per_range):
            numbers = np.concatenate(list(_within(unsorted, first << shift, per_range << shift)))
            numbers = numbers[unsorted[numbers].argsort()]
            hashes = unsorted[numbers]
            starts = np.flatnonzero(np.diff(hashes, prepend=~hashes[:1]))
            # Of the rows with one key, the last is in force.
            numbers_file.write(np.maximum.reduceat(numbers, starts).astype(np.uint32).data)
            hashes_file.write((hashes := hashes[starts]).data)
            sizes = np.bincount((hashes >> shift).view(np.int64) - first, minlength=per_range)
            buckets_file.write((count + sizes.cumsum()).astype(np.uint32).data)
            count += len(hashes)


def _within(hashes: NDArray[np.uint64], low: int, width: int) -> Iterator[NDArray[np.intp]]:
    """The numbers of the hashes in a range."""
    for start in range(0, len(hashes), SORTED_AT_ONCE):
        above = hashes[start : start + SORTED_AT_ONCE] - np.uint64(low)  # Those below wrap around.
        yield start + np.flatnonzero(above <= np.uint64(width - 1))


def _dictionary(folder: Folder, kind: type[Record], files: list[tuple[int, DataFile]]) -> bytes:
    sample = []
    for file in files[:: len(files) // _SAMPLE_FILES + 1]:
        _, rows = next(_packed_rows(folder, kind, file))
        sample += values_of(rows[:: _SAMPLE_FILES * rows.nbytes // _SAMPLE_BYTES + 1])
    return row_codec.train_dictionary(sample)


def _pack_file(
    folder: Folder, kind: type[Record], dictionary: bytes, numbered: tuple[int, DataFile]
) -> _Packed:
    hashes, parts = [], []
    for changes, rows in _packed_rows(folder, kind, numbered):
        hashes.append(hash_keys(values_of(changes.keys.cast(pa.binary()))))
        if len(rows) < len(changes.keys):
            numbers = pc.if_else(changes.is_put, np.cumsum(changes.is_put) - 1, None)
            rows = rows.take(numbers).fill_null(_REMOVAL)
        parts.append(rows)
    if dictionary:
        block_rows = row_codec.block_rows(kind)
        # The padding removes the first row's key, and that row then overrides it.
        padding = row_codec.padding(numbered[1].rows, block_rows)
        hashes.insert(0, hashes[0][:1].repeat(padding))
        every = itertools.chain([_REMOVAL] * padding, *map(values_of, parts))
        parts = [pa.array(row_codec.compressed(dictionary, every, block_rows), pa.large_binary())]
    whole = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
    _, offsets, content = whole.buffers()
    ends = np.frombuffer(offsets, np.int64, len(whole), offset=8)
    return _Packed(np.concatenate(hashes), ends, content[: ends[-1]])


def _packed_rows(
    folder: Folder, kind: type[Record], numbered: tuple[int, DataFile]
) -> Iterator[tuple[Changes, pa.Array]]:
    number, file = numbered
    has_blobs = BLOB_COLUMN in kind.__struct_fields__
    finder = BlobFinder(folder.data(TABLE_OF[kind], file), number) if has_blobs else None

    def pack(changes: Changes) -> tuple[Changes, pa.Array]:
        return changes, packed(kind, finder.with_pointers(changes.rows) if finder else changes.rows)

    return folder.batches(kind, file, pack)
