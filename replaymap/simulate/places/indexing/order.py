"""Writing one segment's `PlaceOrder`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.core.ranks import importance_at
from replaymap.core.records import Place
from replaymap.files import write_array
from replaymap.geo import hilbert
from replaymap.geo.point import Box
from replaymap.simulate.places.grid import Grid
from replaymap.simulate.places.indexing.columns import PlaceColumns
from replaymap.simulate.posting_lists import NO_NUMBER
from replaymap.simulate.postings import load_array
from replaymap.snapshot.segment import Segment
from replaymap.tabular.arrays import flags_of, values_of

_COLUMNS = ("lat", "lon", "extent", "rank", "importance")


def write_order(segment: Segment[Place], folder: Path) -> None:
    """Each array is dropped once it is written: for the world's places, one takes up to 1 GB."""
    positions, count = np.empty(len(segment.hashes), np.uint32), 0
    sort_keys = np.full(len(positions), np.iinfo(np.uint64).max)  # Removals go last.
    with (spool := folder / "points.unsorted").open("wb") as file:
        for own, (keys, points) in segment.map(_keys_and_points, _COLUMNS, is_quick=True):
            file.write(points.data)
            positions[count : count + len(own)], sort_keys[own] = own, keys
            count += len(own)
    # Positions follow the keys' hashes, so a stable sort breaks ties alike in every segment.
    order = sort_keys.argsort(kind="stable")[:count]
    write_array(folder / "positions", order.astype(np.uint32))
    write_array(folder / "sort_keys", sort_keys[order])
    numbers = np.full(len(positions), NO_NUMBER, np.uint32)
    numbers[order] = np.arange(count, dtype=np.uint32)
    del order, sort_keys
    write_array(folder / "numbers", numbers)
    points = np.empty((count, 2))
    points[numbers[positions[:count]]] = load_array(spool, np.float64).reshape(-1, 2)
    write_array(folder / "points", points)
    del points, numbers, positions
    spool.unlink()
    Grid.build(load_array(folder / "points", np.float64).reshape(-1, 2), folder)


def _keys_and_points(batch: pa.RecordBatch) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """A lower key is better. Nominatim lists equals in the order in which it stored them."""
    places = PlaceColumns(batch)
    points = np.column_stack((places.lat, places.lon))
    points[np.isnan(points).any(axis=1)] = np.nan
    middles, edges = np.nan_to_num(points), map(values_of, batch["extent"].drop_null().flatten())
    centres = [(box.centre.lat, box.centre.lon) for box in map(Box, *edges)]
    middles[flags_of(batch["extent"].is_valid())] = np.reshape(centres, (-1, 2))
    ranks, inverse = np.unique(places.effective_rank, return_inverse=True)
    by_rank = np.array([importance_at(rank) for rank in ranks.tolist()])[inverse]
    weights = pc.coalesce(batch["importance"], by_rank).to_numpy()
    steps = np.rint((1 - np.clip(weights, 0, 1)) * 250_000).astype(np.uint64)
    return steps << hilbert.BITS | hilbert.hilbert_order(*middles.T), points
