"""Reading some row groups of a Parquet file on a server, chosen by the footer's statistics."""

import bisect
import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from replaymap.errors import InputError, input_errors
from replaymap.files import check_expansion
from replaymap.sources.geoparquet import geometry_column
from replaymap.sources.remote import Downloads, RemoteFile, shown
from replaymap.tabular.parquet import ALWAYS_ALLOWED_BYTES

ARROW_ERRORS: Final = (pa.ArrowException, OSError, ValueError, KeyError)
_MAGIC: Final = b"PAR1"
_MAX_FOOTER_BYTES: Final = 256 * 2**20
_EDGES: Final = ("xmin", "ymin", "xmax", "ymax")
_DEGREES: Final = ("", "OGC:CRS84", "EPSG:4326")

RowFilter = Callable[[pa.RecordBatch], Any]
"""Gives a mask of the rows to keep."""


class RemoteParquet:
    def __init__(self, file: RemoteFile, downloads: Downloads) -> None:
        self._file, self._downloads = file, downloads
        size = file.size or 0
        tail = downloads.read(file, size - 8, 8)
        length = int.from_bytes(tail[:4], "little")
        if tail[4:] != _MAGIC or length > min(size - 12, _MAX_FOOTER_BYTES):
            raise InputError(f"{shown(file.url)} is not a whole Parquet file: it has no footer")
        # The footer alone is a file whose metadata can be read.
        self._footer = downloads.path(file, "footer.parquet")
        self._footer.write_bytes(_MAGIC + downloads.read(file, size - 8 - length, length) + tail)
        with self._readable():
            self._metadata = pq.read_metadata(self._footer)
        self._columns = {leaf.path: at for at, leaf in enumerate(self._metadata.schema)}
        self.groups = range(self._metadata.num_row_groups)

    @property
    def has_boxes(self) -> bool:
        """Whether its rows have GeoParquet's `bbox` column, in degrees."""
        geometry = geometry_column(self._footer)
        has_column = all(f"bbox.{edge}" in self._columns for edge in _EDGES)
        return has_column and (geometry is None or geometry.crs in _DEGREES)

    def groups_in(self, outline: shapely.Geometry) -> list[int]:
        """The row groups that may have rows in an area."""

        def may_touch(group: int) -> bool:
            match [self._range(group, f"bbox.{edge}") for edge in _EDGES]:
                case [(west, _), (south, _), (_, east), (_, north)]:
                    return bool(touches(outline, west, south, east, north))
            return True

        return list(filter(may_touch, self.groups))

    def groups_with(self, column: str, sorted_texts: Sequence[str]) -> list[int]:
        """The row groups in which a column may hold one of some texts."""

        def may_hold(group: int) -> bool:
            match self._range(group, column):
                case (str(low), str(high)):
                    at = bisect.bisect_left(sorted_texts, low)
                    return at < len(sorted_texts) and sorted_texts[at] <= high
            return True

        return list(filter(may_hold, self.groups))

    def span(self, group: int) -> range:
        """The bytes of a row group."""
        chunks = map(self._metadata.row_group(group).column, range(len(self._columns)))
        spans = [
            (start := chunk.dictionary_page_offset or chunk.data_page_offset, start + size)
            for chunk in chunks
            if (size := chunk.total_compressed_size)
        ] or [(0, 0)]
        return range(min(spans)[0], max(spans)[1])

    def copy(self, groups: Sequence[int], keep: RowFilter) -> Path | None:
        """A local file of the same name and schema with some rows, or None if there are none."""
        path = self._downloads.path(self._file, f"rows/{self._file.name}")
        path.parent.mkdir(exist_ok=True)
        with contextlib.ExitStack() as stack:
            writer = None
            for batch in (batch for group in groups for batch in self._batches(group)):
                with self._readable():
                    rows = batch.filter(keep(batch))
                if rows.num_rows:
                    writer = writer or stack.enter_context(self._writer(path, rows.schema))
                    writer.write_batch(rows)
        return path if writer else None

    def _writer(self, path: Path, schema: pa.Schema) -> pq.ParquetWriter:
        writer = pq.ParquetWriter(
            path, schema, compression="lz4", write_statistics=False, store_schema=False
        )
        stated = self._metadata.metadata or {}
        writer.add_key_value_metadata({k: v for k, v in stated.items() if k != b"ARROW:schema"})
        return writer

    def _batches(self, group: int) -> Iterator[pa.RecordBatch]:
        span, total = self.span(group), 0
        # A sparse file, which holds only this row group, at its offset.
        with tempfile.TemporaryFile() as sparse:
            sparse.seek(span.start)
            sparse.write(self._downloads.read(self._file, span.start, len(span)))
            with self._readable():
                file = pq.ParquetFile(sparse, metadata=self._metadata, pre_buffer=False)
                for batch in file.iter_batches(row_groups=[group], use_threads=False):
                    total += batch.nbytes
                    check_expansion(Path(self._file.name), total, len(span), ALWAYS_ALLOWED_BYTES)
                    yield batch

    def _range(self, group: int, column: str) -> tuple[Any, Any] | None:
        if column not in self._columns:
            return None
        statistics = self._metadata.row_group(group).column(self._columns[column]).statistics
        return (statistics.min, statistics.max) if statistics and statistics.has_min_max else None

    def _readable(self) -> contextlib.AbstractContextManager[None]:
        return input_errors(f"{shown(self._file.url)} is not readable Parquet", *ARROW_ERRORS)


def rows_in(outline: shapely.Geometry) -> RowFilter:
    """Keeps the rows whose `bbox` touches an area."""
    return lambda batch: touches(outline, *edges_of(batch["bbox"]))


def edges_of(boxes: pa.StructArray) -> list[Any]:
    """West, south, east and north, as arrays."""
    return [boxes.field(edge).to_numpy(zero_copy_only=False) for edge in _EDGES]


def touches(outline: shapely.Geometry, west: Any, south: Any, east: Any, north: Any) -> Any:
    """Whether each box touches an area. The margin keeps a box of no size a valid polygon."""
    margin = np.float64(1e-6)
    shapely.prepare(outline)
    boxes = shapely.box(west - margin, south - margin, east + margin, north + margin)
    return shapely.intersects(outline, boxes)
