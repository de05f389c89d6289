"""Building an inverted index with an external merge sort, in memory that does not grow with it."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from replaymap.ndarrays import Numbers, is_first
from replaymap.parallel import in_order, worker_count
from replaymap.simulate import compressed_lists
from replaymap.simulate.postings import TERM_BITS, load_array
from replaymap.tabular.cells import Cells

Run = NDArray[np.uint64]
"""Postings in order, each as a term in the high bits and an item's number in the low."""

_ROW_BITS = 64 - TERM_BITS
_MERGED_AT_ONCE, _MOST_MERGES, _MOST_THREADS = 1 << 21, 1 << 10, 8
_SPOOL_BITS = 4
_POSTINGS_PER_BUCKET = 128
_SHORT_VALUES = 1 << 32


def terms_of(field: str, texts: Cells) -> Cells:
    """`postings.term` of each text."""
    return Cells(texts.rows, pa.array(term_array(field, texts.values)))


def term_array(field: str, texts: pa.Array) -> NDArray[np.uint64]:
    encoded = texts.cast(pa.binary()).to_numpy(zero_copy_only=False)
    hashes = np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(encoded))
    hashes >>= _ROW_BITS
    hashes ^= ord(field)
    return hashes


def run_of(parts: Sequence[Cells]) -> Run:
    """The distinct postings of some terms, whose rows are the items: at most 2**20 of them."""
    run, start = np.empty(sum(map(len, parts)), np.uint64), 0
    for part in parts:  # In place, since fresh memory costs more than the arithmetic.
        own = run[start : (start := start + len(part))]
        np.left_shift(part.values.to_numpy(), _ROW_BITS, out=own)
        own |= part.rows.view(np.uint64)
    run.sort()
    return run[is_first(run)]


def items_of(run: Run) -> NDArray[np.int64]:
    return run.view(np.int64) & (1 << _ROW_BITS) - 1


def _cut(run: Run, first: int, count: int, bits: int) -> list[Run]:
    """A run in `count` pieces, one for each value of its first `bits`, from `first` on."""
    bounds = np.arange(first + 1, first + count, dtype=np.uint64) << 64 - bits
    cuts = 0, *run.searchsorted(bounds).tolist(), len(run)
    return [run[start:end] for start, end in itertools.pairwise(cuts)]


class _Merged(NamedTuple):
    """One range of terms."""

    bucket_sizes: NDArray[np.int64]
    keys: Numbers
    values: NDArray[np.int64]
    """A key's one item, or where its length and its items are in `lists`."""
    is_list: NDArray[np.bool_]
    lists: Numbers


def _stored(numbers: Numbers, lengths: NDArray[np.int64]) -> tuple[NDArray[np.int64], Numbers]:
    """Where each of some lists starts, and all of them as they are stored, after their lengths."""
    plain = np.insert(numbers, lengths.cumsum() - lengths, lengths)
    plain_ends = (lengths + 1).cumsum()
    pieces, sizes, done = list[Numbers](), lengths + 1, 0
    for at in np.flatnonzero(lengths >= compressed_lists.SHORTEST_COMPRESSED):
        start, end = plain_ends[at] - lengths[at], plain_ends[at]
        words = compressed_lists.compressed(plain[start:end])
        pieces += plain[done:start], words
        sizes[at], done = 1 + len(words), end
    return sizes.cumsum() - sizes, np.concatenate([*pieces, plain[done:]])


class PostingsWriter:
    """Takes runs, which wait on disk, and writes the files that `Postings` reads.

    A term's first bits choose its spool. Each is deleted once merged, which halves the disk needed.
    """

    def __init__(self, stem: Path) -> None:
        self._stem = stem
        self._spools = [stem.with_suffix(f".runs{at}") for at in range(1 << _SPOOL_BITS)]
        self._ends = [np.zeros(len(self._spools), np.int64)]
        self._firsts: list[int] = []
        self.add(np.empty(0, np.uint64), 0)

    def add(self, run: Run, first: int) -> None:
        """The run's items count from `first`."""
        pieces = _cut(run, 0, len(self._spools), _SPOOL_BITS)
        for spool, piece in zip(self._spools, pieces, strict=True):
            with spool.open("ab") as file:
                file.write(piece.data)
        self._ends.append(np.add(self._ends[-1], list(map(len, pieces))))
        self._firsts.append(first)

    def _ranges(self, bits: int) -> Iterator[tuple[Run, ...]]:
        """For each value of the terms' first bits, what each run has of those."""
        count = 1 << bits - _SPOOL_BITS
        for at, (spool, ends) in enumerate(
            zip(self._spools, np.transpose(self._ends), strict=True)
        ):
            runs = np.split(load_array(spool, np.uint64), ends[1:-1])
            spool.unlink()
            yield from zip(*(_cut(run, at * count, count, bits) for run in runs), strict=True)

    def finish(self, renumbered: Numbers | None = None) -> None:
        """Item `i` is filed as `renumbered[i]`."""
        stem, total = self._stem, int(self._ends[-1].sum())
        last = self._firsts[-1] + (1 << _ROW_BITS)
        item_bits = (last if renumbered is None else int(renumbered.max(initial=1))).bit_length()
        # Terms are hashes, so equal ranges of them have about as many postings. Those of a range
        # share their first bits, which makes room for the items' longer numbers.
        merges = min(total // _MERGED_AT_ONCE, _MOST_MERGES - 1)
        range_bits = max(merges.bit_length(), item_bits - _ROW_BITS, _SPOOL_BITS)
        bucket_bits = max((total // _POSTINGS_PER_BUCKET).bit_length(), TERM_BITS - 32)

        def merged(runs: tuple[Run, ...]) -> _Merged:
            pieces = []
            for run, first in zip(runs, self._firsts, strict=True):
                items = items_of(run) + first
                own = items.view(np.uint64) if renumbered is None else renumbered[items]
                pieces.append(run << range_bits >> range_bits + _ROW_BITS << item_bits | own)
            pairs = np.concatenate(pieces)
            del pieces
            pairs.sort()
            numbers = pairs.astype(np.uint32) & np.uint32((1 << item_bits) - 1)
            pairs >>= item_bits
            terms = pairs[starts := np.flatnonzero(is_first(pairs))]
            buckets = terms.view(np.int64) >> TERM_BITS - bucket_bits
            sizes = np.bincount(buckets, minlength=1 << bucket_bits - range_bits)
            lengths = np.diff(starts, append=len(numbers))
            is_list, values = lengths > 1, numbers[starts].astype(np.int64)
            values[is_list], lists = _stored(numbers[is_list.repeat(lengths)], lengths[is_list])
            return _Merged(sizes, terms.astype(np.uint32), values, is_list, lists)

        workers, key_count, item_count = min(worker_count(), _MOST_THREADS) if merges else 1, 0, 0
        first_list = 1 << item_bits
        value_type = np.uint32 if first_list + 1.5 * total < _SHORT_VALUES else np.uint64
        with (
            ThreadPoolExecutor(workers) as threads,  # numpy sorts without the GIL.
            stem.with_suffix(".buckets").open("wb") as buckets_file,
            stem.with_suffix(".keys").open("wb") as keys_file,
            stem.with_suffix(".values").open("wb") as values_file,
            stem.with_suffix(".items").open("wb") as items_file,
        ):
            buckets_file.write(bytes(8))
            for part in in_order(threads, merged, self._ranges(range_bits), workers):
                buckets_file.write((part.bucket_sizes.cumsum() + key_count).data)
                keys_file.write(part.keys.data)
                values = part.values + part.is_list * (first_list + item_count)
                values_file.write(values.astype(value_type).data)
                items_file.write(part.lists.data)
                key_count, item_count = key_count + len(part.keys), item_count + len(part.lists)
            values_file.write(value_type(first_list).tobytes())
