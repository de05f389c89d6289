"""Building an inverted index with an external merge sort, in memory that does not grow with it."""

import itertools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.parallel import in_order, worker_count
from replaymap.simulate.postings import Numbers, load_array
from replaymap.tabular.arrays import values_of
from replaymap.tabular.cells import Cells

Run = NDArray[np.uint64]
"""Postings in order, each as a term in the high half and an item's number in the low."""

_MERGED_AT_ONCE = 1 << 21


def terms_of(field: str, texts: Cells) -> Cells:
    """`postings.term` of each text."""
    joined = pc.binary_join_element_wise(field, texts.values, "").cast(pa.binary())
    return Cells(texts.rows, pa.array(np.fromiter(map(crc32, values_of(joined)), np.uint32)))


def run_of(parts: Iterable[Cells]) -> Run:
    """The distinct postings of some terms, whose rows are the items."""
    cells = Cells.joined(*parts)
    run: Run = cells.values.to_numpy().astype(np.uint64) << 32 | cells.rows.view(np.uint64)
    run.sort()
    return run[_is_first(run)]


class PostingsWriter:
    """Takes runs, which wait on disk, and writes the files that `Postings` reads."""

    def __init__(self, stem: Path) -> None:
        self._stem, self._spool = stem, stem.with_suffix(".runs")
        self._ends = [0]
        self._firsts: list[int] = []
        self._spool.touch()

    def add(self, run: Run, first: int) -> None:
        """The run's items count from `first`."""
        with self._spool.open("ab") as file:
            file.write(run.data)
        self._ends.append(self._ends[-1] + len(run))
        self._firsts.append(first)

    def finish(self, renumbered: Numbers | None = None) -> None:
        """Item `i` is filed as `renumbered[i]`."""
        spooled, stem = load_array(self._spool, np.uint64), self._stem
        self._spool.unlink()
        runs = [spooled[start:end] for start, end in itertools.pairwise(self._ends)]
        # Terms are hashes, so equal ranges of them have about as many postings.
        ranges = len(spooled) // _MERGED_AT_ONCE + 1
        bounds = (np.arange(ranges, dtype=np.uint64) << 32) // ranges << 32
        cuts = [np.append(run.searchsorted(bounds), len(run)) for run in runs]

        def merged(at: int) -> tuple[Numbers, NDArray[np.int64], Numbers]:
            pieces = zip(runs, cuts, self._firsts, strict=True)
            shifted = [run[cut[at] : cut[at + 1]] + first for run, cut, first in pieces]
            pairs = np.concatenate([np.empty(0, np.uint64), *shifted])
            del shifted
            items, terms = pairs.view("<u4").reshape(-1, 2).T
            if renumbered is not None:
                items[:] = renumbered[items]
            pairs.sort()
            starts = np.flatnonzero(_is_first(terms))
            return terms[starts], starts, items.copy()

        workers, count = worker_count() if ranges > 1 else 1, 0
        with (
            ThreadPoolExecutor(workers) as threads,  # numpy sorts without the GIL.
            stem.with_suffix(".terms").open("wb") as terms_file,
            stem.with_suffix(".starts").open("wb") as starts_file,
            stem.with_suffix(".items").open("wb") as items_file,
        ):
            for terms, starts, items in in_order(threads, merged, range(ranges), workers):
                terms_file.write(terms.data)
                starts_file.write((starts + count).data)
                items_file.write(items.data)
                count += len(items)
            starts_file.write(np.int64(count).tobytes())


def _is_first(ordered: Run | Numbers) -> NDArray[np.bool_]:
    is_first = np.ones(len(ordered), np.bool_)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return is_first
