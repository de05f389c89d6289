"""Writing one segment's index: its places in order of importance, and their postings."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.core.ranks import importance_at
from replaymap.core.records import Place
from replaymap.files import write_array
from replaymap.geo import hilbert
from replaymap.geo.point import Box
from replaymap.parallel import seldom_collecting
from replaymap.simulate.places.indexing.columns import PlaceColumns, filter_terms
from replaymap.simulate.places.indexing.fuzzy_terms import fuzzy_terms
from replaymap.simulate.places.indexing.strict_terms import strict_terms
from replaymap.simulate.places.vocabulary import LONGEST_MISREAD, may_be_misread
from replaymap.simulate.postings import NO_NUMBER, load_array
from replaymap.simulate.postings_writer import PostingsWriter, Run, items_of, run_of, terms_of
from replaymap.snapshot.segment import Segment
from replaymap.tabular.arrays import flags_of, values_of
from replaymap.tabular.cells import Cells

_AT_ONCE = 1 << 18


class _Indexed(NamedTuple):
    """What a worker makes of a batch."""

    run: Run
    words: pa.Array
    sort_keys: NDArray[np.uint64]
    points: NDArray[np.float64]


def build_index(segment: Segment[Place], folder: Path, *, fuzzy: bool) -> None:
    writer, words, count = PostingsWriter(folder / "places"), [pa.array([], pa.large_string())], 0
    positions = np.empty(len(segment.hashes), np.uint32)
    sort_keys = np.full(len(positions), np.iinfo(np.uint64).max)  # Removals go last.
    with (spool := folder / "points.unsorted").open("wb") as file:
        for own, batch in segment.map(functools.partial(_indexed, fuzzy=fuzzy)):
            writer.add(batch.run, count)
            words.append(batch.words.cast(pa.large_string()))
            if sum(map(len, words)) > 2 * len(words[0]) + _AT_ONCE:
                words = [pc.unique(pa.chunked_array(words))]
            file.write(batch.points.data)
            positions[count : count + len(own)], sort_keys[own] = own, batch.sort_keys
            count += len(own)
    # Positions follow the keys' hashes, so a stable sort breaks ties alike in every segment.
    order = sort_keys.argsort(kind="stable")[:count]
    write_array(folder / "positions", order.astype(np.uint32))
    write_array(folder / "sort_keys", sort_keys[order])
    numbers = np.full(len(positions), NO_NUMBER, np.uint32)
    numbers[order] = np.arange(count, dtype=np.uint32)
    del order, sort_keys
    write_array(folder / "numbers", numbers)
    renumbered = numbers[positions[:count]]
    del numbers, positions
    points = np.empty((count, 2))
    points[renumbered] = load_array(spool, np.float64).reshape(-1, 2)
    write_array(folder / "points", points)
    del points
    spool.unlink()
    writer.finish(renumbered)
    write_vocabulary(folder, pc.unique(pa.chunked_array(words)))


@seldom_collecting()
def _indexed(batch: pa.RecordBatch, *, fuzzy: bool) -> _Indexed:
    places = PlaceColumns(batch)
    terms, words = fuzzy_terms(places) if fuzzy else (strict_terms(places), pa.array([], "str"))
    run = run_of([*terms, *filter_terms(places)])
    if (is_closed := flags_of(batch["closed"])).any():
        run = run[~is_closed[items_of(run)]]
    points = np.column_stack((places.lat, places.lon))
    points[np.isnan(points).any(axis=1)] = np.nan
    return _Indexed(run, words, _sort_keys(places, points), points)


def _sort_keys(places: PlaceColumns, points: NDArray[np.float64]) -> NDArray[np.uint64]:
    """Lower is better. Nominatim lists equals in the order in which its import stored them."""
    batch, middles = places.batch, np.nan_to_num(points)
    edges = map(values_of, batch["extent"].drop_null().flatten())
    centres = [(box.centre.lat, box.centre.lon) for box in map(Box, *edges)]
    middles[flags_of(batch["extent"].is_valid())] = np.reshape(centres, (-1, 2))
    ranks, inverse = np.unique(places.effective_rank, return_inverse=True)
    by_rank = np.array([importance_at(rank) for rank in ranks.tolist()])[inverse]
    weights = pc.coalesce(batch["importance"], by_rank).to_numpy()
    steps = np.rint((1 - np.clip(weights, 0, 1)) * 250_000).astype(np.uint64)
    keys: NDArray[np.uint64] = steps << hilbert.BITS | hilbert.hilbert_order(*middles.T)
    return keys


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
            terms.append(terms_of("", Cells(left.rows, shorter)))
        writer.add(run_of(terms), first)
    writer.finish()
    ends = np.append(0, pc.binary_length(words).to_numpy()).cumsum(dtype=np.int64)
    (folder / "words.text").write_bytes(words.buffers()[2][: ends[-1]])
    write_array(folder / "words.ends", ends)
