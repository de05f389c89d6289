"""Shards: rows that any process has encoded and hashed, so that a commit has only to file them.

A table's digest is a sum over its rows, so a version's id does not depend on how they were cut.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from replaymap.core.keys import hash_keys
from replaymap.core.records import Record
from replaymap.geo.point import Box
from replaymap.snapshot.schemas import BLOB_COLUMN, TABLE_OF, TABLES

if TYPE_CHECKING:
    import pyarrow as pa


class Shard(msgspec.Struct, frozen=True):
    """Rows of one table. Committing it is the same as committing its records in order."""

    table: str
    content: bytes
    """A Parquet file."""
    hashes: bytes
    """The hash of each row's key, as uint64."""
    digest: int
    origins: dict[str, int]
    """How many rows each origin has."""

    def records(self) -> Iterator[Record]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from replaymap.snapshot.batches import conformed, records_of

        kind = TABLES[self.table]
        for batch in pq.ParquetFile(pa.BufferReader(self.content)).iter_batches():
            yield from records_of(kind, conformed(kind, batch))


def encode_shard(kind: type[Record], batch: "pa.RecordBatch") -> Shard:
    """`batch` has columns that are named as the kind's fields. Those that it lacks are unknown."""
    from replaymap.snapshot.batches import conformed, filed, keys_of

    batch = conformed(kind, batch)
    return encode_changes(kind, filed(batch, keys_of(batch)))


def encode_changes(kind: type[Record], changes: "pa.RecordBatch") -> Shard:
    """As `encode_shard`, for rows as a Parquet file has them, which may be removals."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from replaymap.snapshot.batches import digest_of_batch
    from replaymap.tabular.arrays import values_of

    content = pa.BufferOutputStream()
    # Most other columns repeat too little for a dictionary, which is slow to write and to check.
    keys = [
        f"{field.name}.key_value.key" for field in changes.schema if pa.types.is_map(field.type)
    ]
    numbers = ["lat", "lon", *(f"extent.{edge}" for edge in Box.__struct_fields__)]
    codecs: str | dict[str, str] = "zstd"
    levels: int | None = 1
    if BLOB_COLUMN in changes.column_names:  # See `blobs`.
        codecs, levels = dict.fromkeys(("key", "id", "panorama"), "zstd"), None
    pq.write_table(
        pa.table(changes),
        content,
        compression=codecs,
        compression_level=levels,
        use_dictionary=["origin", "category", *keys],
        use_byte_stream_split=numbers,
        write_statistics=["origin", *numbers],
    )
    rows = changes.filter(pc.invert(changes["removed"])) if changes["id"].null_count else changes
    return Shard(
        TABLE_OF[kind],
        content.getvalue().to_pybytes(),
        hash_keys(values_of(changes["key"].cast(pa.binary()))).tobytes(),
        digest_of_batch(kind, rows),
        {one["values"]: one["counts"] for one in pc.value_counts(rows["origin"]).to_pylist()},
    )
