"""Writing one segment's `ReverseIndex`."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.files import write_array
from replaymap.geo.point import Box
from replaymap.simulate.places.indexing.columns import PlaceColumns
from replaymap.simulate.places.reverse_index import SPAN_STEP_DEG, road_hash
from replaymap.snapshot.batches import records_of
from replaymap.snapshot.segment import Segment
from replaymap.snapshot.spatial import RTree, boxes_of
from replaymap.tabular.arrays import distinct_rows, flags_of, per_distinct

RoleOf = Callable[[Place], int]
BoxOf = Callable[[Place], Box | None]


def build_reverse_index(
    segment: Segment[Place], folder: Path, role_of: RoleOf, box_of: BoxOf
) -> None:
    """`role_of` is asked once for each kind of place, and `box_of` for each area."""
    count, work = len(segment.hashes), functools.partial(_indexed, role_of, box_of)
    arrays: dict[str, NDArray[Any]] = {
        "roles": np.zeros(count, np.uint8),
        "roads": np.zeros(count, np.uint32),
        "spans": np.zeros((count, 4), np.int32),
    }

    def areas() -> Iterator[tuple[int, Box | None]]:
        for positions, (columns, boxes) in segment.map(work):
            for name, column in columns.items():
                arrays[name][positions] = column
            yield from ((positions[row], box) for row, box in boxes.items())

    RTree.build(folder, areas())
    for name, array in arrays.items():
        write_array(folder / name, array)


def _indexed(
    role_of: RoleOf, box_of: BoxOf, batch: pa.RecordBatch
) -> tuple[dict[str, NDArray[Any]], dict[int, Box | None]]:
    places = PlaceColumns(batch)
    is_open = ~np.isnan(places.lat + places.lon) & ~flags_of(batch["closed"])
    firsts, kinds = distinct_rows(_traits(places))
    roles = np.fromiter(map(role_of, records_of(Place, batch.take(firsts))), np.uint8)
    areas = np.flatnonzero(is_open & (places.effective_rank < ranks.STREET))
    columns = {
        "roles": roles[kinds] * is_open,
        "roads": per_distinct(road_hash, places.road, pa.uint32()).to_numpy(),
        "spans": _spans(places),
    }
    boxes = map(box_of, records_of(Place, batch.take(areas)))
    return columns, dict(zip(areas.tolist(), boxes, strict=True))


def _traits(places: PlaceColumns) -> list[pa.Array]:
    """Places that agree in all of these are of one kind."""
    batch = places.batch
    return [
        *batch.select(["origin", "category", "rank"]).columns,
        pc.binary_slice(batch["geometry"], 0, 5),  # Its type.
        pc.equal(places.label, ""),
        pa.array(places.has(places.address.under("house_number"))),
        pa.array(places.has(places.names.under("addr:housename"))),
        *(places.tags.under(tag).column(places.count) for tag in ("linked_place", "place")),
    ]


def _spans(places: PlaceColumns) -> NDArray[np.int32]:
    has_outline = flags_of(pc.greater(pc.binary_length(places.batch["geometry"]), 0))
    points = [places.lon, places.lat] * 2
    west, south, east, north = np.where(has_outline, boxes_of(places.batch).T, points)
    height, width = (north - south) / 2, (east - west + 360 * (west > east)) / 2
    spans = np.column_stack((south + height, (west + width + 180) % 360 - 180, height, width))
    steps: NDArray[np.int32] = np.rint(np.nan_to_num(spans) / SPAN_STEP_DEG).astype(np.int32)
    return steps
