"""Records as Arrow batches: a table's schema, conversion both ways, and the rows' digests."""

import functools
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import inspect, structs
from numpy.typing import NDArray

from replaymap.core.imagery import Picture
from replaymap.core.records import Exchange, Record
from replaymap.parallel import batched
from replaymap.snapshot.packing import packed_maps, packed_pairs
from replaymap.snapshot.schemas import DIGEST_BYTES, R
from replaymap.tabular.arrays import flags_of, in_schema, values_of

# When and in which spelling a request was made does not change what the snapshot answers.
_UNHASHED_IN_EXCHANGE: Final = ("recorded_at", "url", "request_headers", "request_body")
_HASHED_AT_ONCE_BYTES: Final = 4 * 2**20


class Changes(NamedTuple):
    """A batch of a Parquet file."""

    keys: pa.Array
    is_put: NDArray[np.bool_]
    """For each key, whether it has a row. If not, it is removed."""
    rows: pa.RecordBatch
    """The rows of those that have one."""

    @classmethod
    def of(cls, kind: type[Record], batch: pa.RecordBatch) -> "Changes":
        batch.validate(full=True)
        keys, removed, rows = batch["key"], batch["removed"], conformed(kind, batch)
        # A version's id does not cover these two, so they could hide a row from it.
        if not _is_rightly_filed(keys, removed, rows):
            raise ValueError("a row is wrongly filed")
        is_put = ~flags_of(removed)
        return cls(keys, is_put, rows.filter(is_put) if removed.true_count else rows)


def _is_rightly_filed(keys: pa.Array, removed: pa.Array, rows: pa.RecordBatch) -> bool:
    return (
        (keys.type, removed.type) == (pa.string(), pa.bool_())
        and not (keys.null_count or removed.null_count)
        and pc.or_kleene(removed, pc.equal(keys, keys_of(rows))).true_count == len(rows)
    )


@functools.cache
def schema_of(kind: type[Record]) -> pa.Schema:
    """A column for each field."""
    return pa.schema((f.name, _arrow_type(inspect.type_info(f.type))) for f in structs.fields(kind))


def batch_of(kind: type[Record], rows: Sequence[Record | None]) -> pa.RecordBatch:
    """Records as a batch, in which None is a row of nulls."""
    schema = schema_of(kind)
    nulls = (None,) * len(schema)
    cells = [cell for row in rows for cell in (structs.astuple(row) if row else nulls)]
    columns = [_array(cells[at :: len(schema)], kind) for at, kind in enumerate(schema.types)]
    return pa.record_batch(columns, schema)


def _array(values: list[Any], kind: pa.DataType) -> pa.Array:
    if pa.types.is_struct(kind):
        return pa.array([value and structs.astuple(value) for value in values], kind)
    return pa.array(msgspec.to_builtins(values) if pa.types.is_list(kind) else values, kind)


def conformed(kind: type[Record], batch: pa.RecordBatch) -> pa.RecordBatch:
    """A batch with just the kind's columns, in their types. Those that it lacks are null."""
    return in_schema(batch, schema_of(kind))


def keys_of(batch: pa.RecordBatch) -> pa.Array:
    return pc.binary_join_element_wise(batch["origin"], batch["id"], ":")


def packed(kind: type[Record], batch: pa.RecordBatch) -> pa.Array:
    """Each row of a conformed batch as the MessagePack that decodes to its record."""
    required = {field.name for field in structs.fields(kind) if field.required}
    return packed_maps({name: batch[name] for name in kind.__struct_fields__}, required)


def records_of(kind: type[R], batch: pa.RecordBatch) -> Iterator[R]:
    """The inverse of `batch_of`, for a conformed batch."""
    return map(msgspec.msgpack.Decoder(kind).decode, values_of(packed(kind, batch)))


def to_arrow(kind: type[Record], rows: Mapping[str, Record | None]) -> pa.RecordBatch:
    """Rows as a Parquet file has them, by key. None removes a key, and its columns are null."""
    keys = sorted(rows)
    return filed(batch_of(kind, [rows[key] for key in keys]), pa.array(keys, pa.string()))


def filed(batch: pa.RecordBatch, keys: pa.Array) -> pa.RecordBatch:
    """A batch with the two columns that a Parquet file adds."""
    return batch.add_column(0, "key", keys).add_column(1, "removed", batch["origin"].is_null())


def unknown_columns(kind: type[Record], batch: pa.RecordBatch) -> list[str]:
    """Those that a later release has filled. Without them, rows would lose data and their ids."""
    added = set(batch.column_names) - {"key", "removed", *kind.__struct_fields__}
    return sorted(name for name in added if any(v or v == 0 for v in batch[name].to_pylist()))


def hashed_forms(kind: type[Record], batch: pa.RecordBatch) -> list[bytes]:
    """What each row's digest is taken of. Rows with the same form are the same to a version."""
    unhashed = _UNHASHED_IN_EXCHANGE if kind is Exchange else ()
    # Only the fields are sorted. The order within one, such as an address, can show in a reply.
    names = sorted(set(kind.__struct_fields__).difference(unhashed))
    return values_of(packed_pairs({name: batch[name] for name in names}))


def digest_of(forms: Iterable[bytes]) -> int:
    """The sum of the rows' SHAKE-128 digests, as big-endian numbers."""
    digests, fresh = bytearray(), hashlib.shake_128().copy  # Quicker than making each anew.
    for form in forms:
        state = fresh()
        state.update(form)
        digests += state.digest(DIGEST_BYTES)
    limbs = np.frombuffer(digests, ">u4").reshape(-1, DIGEST_BYTES // 4).sum(0, dtype=np.uint64)
    return sum(limb << 32 * place for place, limb in enumerate(reversed(limbs.tolist())))


def digest_of_batch(kind: type[Record], batch: pa.RecordBatch) -> int:
    """A slice at a time, since the forms take several times the memory of their rows."""
    step = max(1, len(batch) * _HASHED_AT_ONCE_BYTES // (batch.nbytes + 1))
    # Without a copy, a slice of maps would still have the entries of all rows.
    slices = (pa.concat_batches([batch.slice(at, step)]) for at in range(0, len(batch), step))
    return sum(digest_of(hashed_forms(kind, rows)) for rows in slices)


def digest_of_rows(kind: type[Record], rows: Iterable[Record]) -> int:
    groups = batched(rows, 16 if kind is Picture else 2048)
    return sum(digest_of_batch(kind, batch_of(kind, some)) for some in groups)


def _arrow_type(info: inspect.Type) -> pa.DataType:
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
