"""Operations on whole Arrow columns that pyarrow.compute lacks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.ndarrays import Ints, Mask


def per_distinct(function: Callable[[Any], Any], column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Maps a Python function over a column, calling it once for each distinct value but null."""
    encoded = column.dictionary_encode()
    return pa.array(map(function, values_of(encoded.dictionary)), kind).take(encoded.indices)


def per_distinct_row(
    function: Callable[..., Any], columns: Sequence[pa.Array], kind: pa.DataType
) -> pa.Array:
    """As `per_distinct`, with an argument from each column. A map is a list of pairs."""
    firsts, numbers = distinct_rows(columns)
    arguments = (column.take(firsts).to_pylist() for column in columns)
    return pa.array(list(map(function, *arguments)), kind).take(numbers)


def distinct_rows(columns: Sequence[pa.Array]) -> tuple[Ints, Ints]:
    """Where each distinct row is first, and each row's number among those."""
    numbers = codes_of(columns[0])
    for column in columns[1:]:
        numbers = codes_of(pa.array(numbers << 32 | codes_of(column)))
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1)), numbers


def codes_of(column: pa.Array) -> Ints:
    """Numbers a column's distinct values, null included, in the order in which they appear."""
    if pa.types.is_map(column.type):
        pairs = codes_of(column.keys) << 32 | codes_of(column.items)
        buffers = (
            None,
            pa.py_buffer(8 * column.offsets.to_numpy().astype(np.int64)),
            pa.py_buffer(pairs),
        )
        column = pa.Array.from_buffers(pa.large_binary(), len(column), buffers)
    codes: Ints = column.dictionary_encode("encode").indices.to_numpy().astype(np.int64)
    return codes


def values_of(column: pa.Array) -> list[Any]:
    """As `to_pylist`, and faster, for text, bytes, or numbers without nulls."""
    values: list[Any] = column.to_numpy(zero_copy_only=False).tolist()
    return values


def flags_of(mask: pa.Array) -> Mask:
    """A column of booleans, in which null is false."""
    flags: Mask = mask.fill_null(False).to_numpy(zero_copy_only=False)
    return flags


def among(texts: pa.Array, choices: Iterable[str]) -> Mask:
    return flags_of(pc.is_in(texts, pa.array(choices, pa.string())))


def non_empty(texts: pa.Array) -> pa.Array:
    """The texts, with null in place of ""."""
    return pc.if_else(pc.equal(texts, ""), None, texts)


def in_schema(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """A batch with just a schema's columns, in their types. What it lacks is null."""
    names = set(batch.column_names)
    columns = [
        batch[field.name].cast(field.type)
        if field.name in names
        else pa.nulls(len(batch), field.type)
        for field in schema
    ]
    return pa.record_batch(columns, schema)


def concatenated(texts: pa.Array, offsets: NDArray[Any]) -> pa.Array:
    """The texts from each offset to the next as one, without a copy. None of them may be null."""
    _, ends, content = texts.buffers()
    is_large = texts.type in (pa.large_binary(), pa.large_string())
    kept = np.frombuffer(ends, np.int64 if is_large else np.int32).take(offsets + texts.offset)
    return pa.Array.from_buffers(texts.type, len(offsets) - 1, (None, pa.py_buffer(kept), content))


def first_in(lists: pa.Array, items: pa.Array) -> pa.Array:
    """For each list, its first item that is not null. `items` stands for `lists.flatten()`."""
    known = np.flatnonzero(flags_of(items.is_valid()))[::-1]
    first = np.full(len(lists), -1)
    first[pc.list_parent_indices(lists).to_numpy()[known]] = known
    return items.take(pa.array(first, mask=first < 0))


def maps_of(columns: Mapping[str, pa.Array]) -> pa.Array:
    """For each row, a map from the names of these columns to its texts that are not empty."""
    has_text = np.stack([flags_of(pc.not_equal(texts, "")) for texts in columns.values()], axis=1)
    rows, keys = has_text.nonzero()
    offsets = np.append(0, has_text.sum(axis=1).cumsum()).astype(np.int32)
    items = pa.concat_arrays(list(columns.values())).take(keys * len(has_text) + rows)
    return pa.MapArray.from_arrays(offsets, pa.array(list(columns)).take(keys), items)
