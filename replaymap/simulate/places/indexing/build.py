"""Writing one segment's index: the postings of its places, and the words of their names."""

import functools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replaymap.core.records import Place
from replaymap.files import write_array
from replaymap.parallel import seldom_collecting
from replaymap.simulate.places.indexing.columns import PlaceColumns, filter_terms
from replaymap.simulate.places.indexing.fuzzy_terms import fuzzy_terms
from replaymap.simulate.places.indexing.strict_terms import strict_terms
from replaymap.simulate.places.order import PlaceOrder
from replaymap.simulate.places.vocabulary import DELETION, LONGEST_MISREAD, may_be_misread
from replaymap.simulate.postings_writer import PostingsWriter, Run, items_of, run_of, terms_of
from replaymap.snapshot.segment import Segment
from replaymap.tabular.arrays import flags_of, values_of
from replaymap.tabular.cells import Cells

_AT_ONCE = 1 << 18
_COLUMNS = [name for name in Place.__struct_fields__ if name not in ("id", "geometry")]


def build_index(segment: Segment[Place], order: PlaceOrder, folder: Path, *, fuzzy: bool) -> None:
    writer, words, count = PostingsWriter(folder / "places"), [pa.array([], pa.large_string())], 0
    numbers = np.empty(len(order.positions), np.uint32)
    work = functools.partial(_indexed, fuzzy=fuzzy)
    for positions, (run, more_words) in segment.map(work, _COLUMNS):
        writer.add(run, count)
        numbers[count : count + len(positions)] = order.numbers[positions]
        count += len(positions)
        words.append(more_words.cast(pa.large_string()))
        if sum(map(len, words)) > 2 * len(words[0]) + _AT_ONCE:
            words = [pc.unique(pa.chunked_array(words))]
    writer.finish(numbers)
    write_vocabulary(folder, pc.unique(pa.chunked_array(words)))


@seldom_collecting()
def _indexed(batch: pa.RecordBatch, *, fuzzy: bool) -> tuple[Run, pa.Array]:
    places = PlaceColumns(batch)
    terms, words = fuzzy_terms(places) if fuzzy else (strict_terms(places), pa.array([], "str"))
    run = run_of([*terms, *filter_terms(places)])
    if (is_closed := flags_of(batch["closed"])).any():
        run = run[~is_closed[items_of(run)]]
    return run, words


def write_vocabulary(folder: Path, words: pa.Array) -> None:
    """What `Vocabulary` reads: the words in order, and an index of their `deletions`."""
    writer, words = PostingsWriter(folder / "by_deletion"), words.sort()
    for first in range(0, len(words), _AT_ONCE):
        some = words[first : first + _AT_ONCE].cast(pa.string())
        left = Cells.of(some).where(np.fromiter(map(may_be_misread, values_of(some)), np.bool_))
        terms = []
        for at in range(LONGEST_MISREAD + 1):
            left = left.where(pc.greater_equal(pc.utf8_length(left.values), at))
            shorter = pc.utf8_replace_slice(left.values, at, at + 1, "")
            terms.append(terms_of(DELETION, Cells(left.rows, shorter)))
        writer.add(run_of(terms), first)
    writer.finish()
    ends = np.append(0, pc.binary_length(words).to_numpy()).cumsum(dtype=np.int64)
    (folder / "words.text").write_bytes(words.buffers()[2][: ends[-1]])
    write_array(folder / "words.ends", ends)
