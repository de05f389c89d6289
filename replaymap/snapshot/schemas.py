"""The tables of a snapshot: their Parquet form, and the digest of a row."""

import hashlib
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Final, TypeVar, cast

import msgspec
from msgspec import inspect, structs

from replaymap.core.imagery import Panorama, Picture, Shape
from replaymap.core.records import Exchange, Page, Place, Record
from replaymap.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

R = TypeVar("R", bound=Record)

TABLES: Final[Mapping[str, type[Record]]] = {
    "exchanges": Exchange,
    "places": Place,
    "shapes": Shape,
    "panoramas": Panorama,
    "pictures": Picture,
    "pages": Page,
}
TABLE_OF: Final = {kind: name for name, kind in TABLES.items()}

# When and in which spelling a request was made does not change what the snapshot answers.
_UNHASHED_IN_EXCHANGE: Final = ("recorded_at", "url", "request_headers", "request_body")

# A table's digest is the sum of its rows', so a commit pays only for the rows that it changes.
# Sums are forgeable at the usual 256 bits, hence the width.
DIGEST_BYTES: Final = 256
DIGEST_MODULUS: Final = 1 << 8 * DIGEST_BYTES

_encode = msgspec.msgpack.Encoder().encode
_DECODERS: Final = {kind: msgspec.msgpack.Decoder(kind) for kind in TABLE_OF}


def as_stored(row: R) -> tuple[R, int]:
    """A row with the types that Parquet will give back, so that both hash alike, and its size."""
    try:
        encoded = _encode(row)
        stored = _DECODERS[type(row)].decode(encoded)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        raise InputError(f"{row.key!r} can't be stored: {error}") from error
    if any(type(value) is int and value >= 2**63 for value in structs.astuple(stored)):
        raise InputError(f"{row.key!r} can't be stored: a number is too large")
    return cast(R, stored), len(encoded)


def known_fields(row: Record) -> dict[str, Any]:
    """The fields that are neither None nor empty."""
    return {name: value for name, value in structs.asdict(row).items() if value or value == 0}


def digest(row: Record | None) -> int:
    if row is None:
        return 0
    fields = known_fields(row)
    if isinstance(row, Exchange):
        for name in _UNHASHED_IN_EXCHANGE:
            fields.pop(name, None)
    # Only the fields are sorted. The order within one, such as an address, can show in a reply.
    encoded = _encode(sorted(fields.items()))
    return int.from_bytes(hashlib.shake_128(encoded).digest(DIGEST_BYTES))


def merged(old: R, new: R) -> R:
    """The new row, with what only the old one knew. An exchange is replaced whole."""
    if isinstance(new, Exchange):
        return new
    row = structs.replace(old, **known_fields(new))
    if isinstance(old, Place) and isinstance(new, Place):
        return structs.replace(row, **_kept_of_place(old, new))
    return row


def _kept_of_place(old: Place, new: Place) -> dict[str, Any]:
    """Endpoints differ in how much they tell, and a brief reply must not wear a place down."""
    kept: dict[str, Any] = {"names": old.names | new.names, "tags": old.tags | new.tags}
    if new.address.items() <= old.address.items():
        kept["address"] = old.address
    if set(new.address_line.split(", ")) < set(old.address_line.split(", ")):
        kept["address_line"] = old.address_line
    if new.point and new.point != old.point and not (old.extent and new.point in old.extent):
        # It has left its outline behind.
        kept |= {"extent": new.extent, "geometry": new.geometry}
    return kept


def to_arrow(kind: type[Record], rows: Mapping[str, Record | None]) -> "pa.Table":
    """Rows by key, where None removes a key. A removal's other columns are null."""
    import pyarrow as pa

    keys = sorted(rows)
    values = [rows[key] for key in keys]
    columns = {
        "key": pa.array(keys, pa.string()),
        "removed": pa.array([row is None for row in values], pa.bool_()),
    }
    for field in structs.fields(kind):
        column = [None if row is None else getattr(row, field.name) for row in values]
        plain = msgspec.to_builtins(column, builtin_types=(bytes,))
        columns[field.name] = pa.array(plain, _arrow_type(inspect.type_info(field.type)))
    return pa.table(columns)


def from_arrow(kind: type[R], batch: "pa.RecordBatch") -> Iterator[tuple[str, R | None]]:
    """The inverse of `to_arrow`."""
    names = batch.column_names
    for values in zip(*map(_values, batch.columns), strict=True):
        fields = dict(zip(names, values, strict=True))
        key, removed = fields["key"], fields["removed"]
        row = None if removed else msgspec.convert(fields, kind)
        # A version's id does not cover these two, so they could hide a row from it.
        if not (type(key) is str and type(removed) is bool) or (row and row.key != key):
            raise ValueError(f"a row is wrongly filed under {key!r}")
        yield key, row


def _values(column: "pa.Array") -> list[Any]:
    """As `to_pylist`, which is ten times slower for text and maps."""
    import pyarrow as pa

    if pa.types.is_map(column.type):
        pairs = list(zip(_values(column.keys), _values(column.items), strict=True))
        return [dict(pairs[start:end]) for start, end in pairwise(column.offsets.to_pylist())]
    is_text = pa.types.is_string(column.type)
    return list(column.to_numpy(zero_copy_only=False) if is_text else column.to_pylist())


def unknown_columns(kind: type[Record], batch: "pa.RecordBatch") -> list[str]:
    """Those that a later release has filled. Without them, rows would lose data and their ids."""
    added = set(batch.column_names) - {"key", "removed", *kind.__struct_fields__}
    return sorted(name for name in added if any(v or v == 0 for v in batch[name].to_pylist()))


def _arrow_type(info: inspect.Type) -> "pa.DataType":
    import pyarrow as pa

    match info:
        case inspect.UnionType(types=(present, _)):
            return _arrow_type(present)
        case inspect.DictType():
            return pa.map_(_arrow_type(info.key_type), _arrow_type(info.value_type))
        case inspect.VarTupleType():
            return pa.list_(_arrow_type(info.item_type))
        case inspect.StructType():
            return pa.struct([(field.name, _arrow_type(field.type)) for field in info.fields])
    scalars = {
        inspect.StrType: pa.string,
        inspect.BytesType: pa.binary,
        inspect.IntType: pa.int64,
        inspect.FloatType: pa.float64,
        inspect.BoolType: pa.bool_,
    }
    return scalars[type(info)]()
