"""Encoding the rows of an Arrow batch as MessagePack, a whole column at a time.

A row's digest and its entry in the key table are both MessagePack. The bytes are exactly those
that msgspec would write for the record, and version ids depend on that.
"""

from collections.abc import Collection, Mapping
from typing import Final

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replaymap.tabular.arrays import concatenated, per_distinct

_BYTES: Final = pa.large_binary()
_encode = msgspec.msgpack.encode

# How a type announces its length: the first byte of the short form and how many lengths that has,
# then the first byte for a length of 1, 2 and 4 bytes.
_STRING: Final = 0xA0, 32, {1: 0xD9, 2: 0xDA, 4: 0xDB}
_BINARY: Final = 0, 0, {1: 0xC4, 2: 0xC5, 4: 0xC6}
_ARRAY: Final = 0x90, 16, {2: 0xDC, 4: 0xDD}
_MAP: Final = 0x80, 16, {2: 0xDE, 4: 0xDF}
_FLOAT: Final = 0xCB
_BYTE_FORMS: Final = {pa.string(): _STRING, pa.binary(): _BINARY}
_Format = tuple[int, int, dict[int, int]]


def packed_maps(columns: Mapping[str, pa.Array], required: Collection[str]) -> pa.Array:
    """Each row as a map of its fields that are `required`, or neither null nor empty."""
    return _rows(columns, required, _MAP, b"")


def packed_pairs(columns: Mapping[str, pa.Array]) -> pa.Array:
    """Each row as a list of the name and value of each field that is neither null nor empty."""
    return _rows(columns, (), _ARRAY, _header(_ARRAY, 2))


def _rows(
    columns: Mapping[str, pa.Array], required: Collection[str], outer: _Format, start: bytes
) -> pa.Array:
    counts, fields = np.zeros(len(next(iter(columns.values()))), np.int64), []
    for name, column in columns.items():
        lengths = None if name in required else _lengths(column)
        is_known = column.is_valid() if lengths is None else pc.greater(lengths, 0).fill_null(False)
        if name in required and column.null_count:
            raise ValueError(f"a row has no {name}")
        if not is_known.true_count:
            continue
        counts += is_known.to_numpy(zero_copy_only=False)
        header, content = _parts(column, start + _encode(name))
        if content.null_count > column.null_count:
            raise ValueError(f"a row has a null within its {name}")
        fields += [_where(is_known, header), content]
    return _joined(_headers(outer, pa.array(counts)), *fields, null_handling="replace")


def _parts(column: pa.Array, label: bytes = b"") -> tuple[pa.Array | bytes, pa.Array]:
    """The label with each value's header, and its content, which a null anywhere makes null."""
    kind = column.type
    if kind in _BYTE_FORMS:
        return _headers(_BYTE_FORMS[kind], _lengths(column), label), column.cast(_BYTES)
    if pa.types.is_map(kind):
        entries = _joined(per_distinct(_encode, column.keys, _BYTES), *_parts(column.items))
        return _headers(_MAP, _lengths(column), label), _concatenated(column, entries)
    if pa.types.is_list(kind):
        entries = _joined(*_parts(column.values))
        return _headers(_ARRAY, _lengths(column), label), _concatenated(column, entries)
    if pa.types.is_struct(kind):
        fields = zip(kind.names, column.flatten(), strict=True)
        parts = (part for name, field in fields for part in _parts(field, _encode(name)))
        return label + _header(_MAP, kind.num_fields), _joined(*parts)
    if pa.types.is_floating(kind):
        big_endian = pa.array(column.to_numpy(zero_copy_only=False).byteswap()).view(pa.binary(8))
        return label + bytes([_FLOAT]), _where(column.is_valid(), big_endian.cast(_BYTES))
    return label, per_distinct(_encode, column, _BYTES)


def _where(flags: pa.Array, part: pa.Array | bytes) -> pa.Array | bytes:
    """Null in the other rows."""
    return pc.if_else(flags, _as_arrow(part), None) if flags.false_count else part


def _lengths(column: pa.Array) -> pa.Array | None:
    if column.type in _BYTE_FORMS:
        return pc.binary_length(column)
    if pa.types.is_map(column.type) or pa.types.is_list(column.type):
        return pc.if_else(column.is_valid(), np.diff(column.offsets.to_numpy()), None)
    return None


def _headers(form: _Format, lengths: pa.Array, label: bytes = b"") -> pa.Array:
    def header(length: int) -> bytes:
        return label + _header(form, length)

    if (count := (pc.max(lengths).as_py() or 0) + 1) < len(lengths) // 16:  # Quicker than hashing.
        return pa.array(map(header, range(count)), _BYTES).take(lengths)
    return per_distinct(header, lengths, _BYTES)


def _header(form: _Format, length: int) -> bytes:
    short, short_lengths, longer = form
    if length < short_lengths:
        return bytes([short + length])
    size = next(size for size in longer if length < 1 << 8 * size)
    return bytes([longer[size]]) + length.to_bytes(size)


def _concatenated(lists: pa.Array, entries: pa.Array) -> pa.Array:
    if entries.null_count:
        joined = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, entries), _as_arrow(b""))
    else:
        joined = concatenated(entries, lists.offsets.to_numpy())
    return _where(lists.is_valid(), joined)


def _joined(*parts: pa.Array | bytes, null_handling: str = "emit_null") -> pa.Array:
    return pc.binary_join_element_wise(*map(_as_arrow, (*parts, b"")), null_handling=null_handling)


def _as_arrow(part: pa.Array | bytes) -> pa.Array | pa.Scalar:
    return pa.scalar(part, _BYTES) if isinstance(part, bytes) else part
