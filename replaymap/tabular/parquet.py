"""Reading a Parquet file that anyone may have written, in flat memory and within a size limit."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from replaymap.errors import InputError
from replaymap.files import check_expansion
from replaymap.tabular.page_headers import chunk_size

ALWAYS_ALLOWED_BYTES: Final = 2**30
"""Decompressed. A snapshot's files hold a tenth of this at most."""

LARGE_BATCH_ROWS = 65_536

_BATCH_ROWS: Final = 4096
_CONVERTED_ROWS: Final = 256  # Detecting a format reads only the first rows.
_BATCH_BYTES: Final = 16 * 2**20
_VALUE_BYTES: Final = 8
_SMALL_DICTIONARY_BYTES: Final = _BATCH_BYTES // 256


class ParquetReader:
    """Refuses a file whose footer is past the limit at once, and any other when it passes it."""

    def __init__(self, path: Path, source: pa.NativeFile) -> None:
        self._path, self._source, self._file_bytes = path, source, source.size()
        self._file = pq.ParquetFile(
            source, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        self.metadata, self.schema = self._file.metadata, self._file.schema_arrow
        self.names = tuple(self.schema.names)
        groups = list(map(self.metadata.row_group, range(self.metadata.num_row_groups)))
        self.group_rows: list[int] = [group.num_rows for group in groups]
        self._groups = [[group.column(n) for n in range(group.num_columns)] for group in groups]
        chunks = (chunk for chunks in self._groups for chunk in chunks)
        self._check(sum(c.total_uncompressed_size + _VALUE_BYTES * c.num_values for c in chunks))

    def batches(
        self, groups: Iterable[int] | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Batches of about 16 MB at most, unless a single row is larger."""
        total = 0
        for group in range(len(self._groups)) if groups is None else groups:
            rows = self._batch_rows(group, columns)
            for batch in self._file.iter_batches(rows, [group], columns, use_threads=False):
                self._check(total := total + batch.nbytes)
                yield batch

    def large_batches(
        self, groups: Iterable[int] | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        """As `batches`, joined until each is worth the fixed cost of working on whole columns."""
        waiting, rows, size = [], 0, 0
        for batch in self.batches(groups, columns):
            waiting.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if rows >= LARGE_BATCH_ROWS or size >= 2 * _BATCH_BYTES:
                yield pa.concat_batches(waiting)
                waiting, rows, size = [], 0, 0
        if waiting:
            yield pa.concat_batches(waiting)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for batch in self.batches():
            for start in range(0, len(batch), _CONVERTED_ROWS):
                columns = batch.slice(start, _CONVERTED_ROWS).columns
                yield from zip(*map(_values, columns), strict=True)

    def _check(self, size: int) -> None:
        check_expansion(self._path, size, self._file_bytes, ALWAYS_ALLOWED_BYTES)

    def _batch_rows(self, group: int, columns: Sequence[str] | None) -> int:
        starts = tuple(f"{name}." for name in columns or ())
        chunks = {
            column: chunk
            for column, chunk in enumerate(self._groups[group])
            if not starts or f"{chunk.path_in_schema}.".startswith(starts)
        }
        pages = [chunk_size(self._source, chunk) for chunk in chunks.values()]
        size = 1 + sum(page.decompressed_bytes + _VALUE_BYTES * page.values for page in pages)
        self._check(size)
        for (column, chunk), page in zip(chunks.items(), pages, strict=True):
            # A dictionary holds an entry once, however many rows repeat it.
            is_large = page.dictionary_bytes > _SMALL_DICTIONARY_BYTES
            if is_large and chunk.physical_type == "BYTE_ARRAY":
                size += page.values * self._longest_entry(group, column)
        # Real values are far from this worst case, so it only has to stay within the limit.
        size += sum(page.most_prefix_bytes for page in pages) * _BATCH_BYTES // ALWAYS_ALLOWED_BYTES
        return max(1, min(_BATCH_ROWS, _BATCH_BYTES * self.group_rows[group] // size))

    def _longest_entry(self, group: int, column: int) -> int:
        """The length of the longest value in a column's dictionary, which its first row brings."""
        reader = pq.ParquetReader()
        reader.open(
            self._source, metadata=self.metadata, read_dictionary=[column], buffer_size=2**20
        )
        for batch in reader.iter_batches(1, [group], column_indices=[column], use_threads=False):
            leaf = batch.column(0)
            while leaf.type.num_fields:
                leaf = leaf.field(0) if pa.types.is_struct(leaf.type) else leaf.values
            if pa.types.is_dictionary(leaf.type):
                return pc.max(pc.binary_length(leaf.dictionary)).as_py() or 0
            break
        return 0


@contextlib.contextmanager
def opened(path: Path) -> Iterator[ParquetReader]:
    """Opens a user's file. Whatever goes wrong in reading it is an InputError."""
    with readable(path), path.open("rb") as file:
        yield ParquetReader(path, pa.PythonFile(file, "r"))


@contextlib.contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turns what goes wrong in reading a file into an InputError."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or f"not a readable Parquet file ({error})"
        raise InputError(f"{path}: {cause}") from error


def _values(column: pa.Array) -> list[Any]:
    if "[ns" in str(column.type):  # Python's times have microseconds.
        column = column.cast(_in_microseconds(column.type), safe=False)
    values: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    return values


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    fields = [kind.field(number) for number in range(kind.num_fields)]
    fields = [field.with_type(_in_microseconds(field.type)) for field in fields]
    if pa.types.is_map(kind):
        return pa.map_(*fields[0].type)
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if fields:
        return pa.large_list(fields[0])
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_time64(kind):
        return pa.time64("us")
    return pa.duration("us") if pa.types.is_duration(kind) else kind
