"""The tables of a snapshot, and how two rows with one key are merged."""

from collections.abc import Mapping
from typing import Any, Final, TypeVar

import msgspec
from msgspec import structs

from replaymap.core.imagery import Panorama, Picture, Shape, VectorTile
from replaymap.core.records import Exchange, Page, Place, Record
from replaymap.errors import InputError

R = TypeVar("R", bound=Record)

TABLES: Final[Mapping[str, type[Record]]] = {
    "exchanges": Exchange,
    "places": Place,
    "shapes": Shape,
    "panoramas": Panorama,
    "pictures": Picture,
    "tiles": VectorTile,
    "pages": Page,
}
TABLE_OF: Final = {kind: name for name, kind in TABLES.items()}
BLOB_COLUMN: Final = "content"
"""Of the tables that have one. See `blobs`."""

# A table's digest is the sum of its rows', so a commit pays only for the rows that it changes.
# Sums are forgeable at the usual 256 bits, hence the width.
DIGEST_BYTES: Final = 256
DIGEST_MODULUS: Final = 1 << 8 * DIGEST_BYTES

_encode = msgspec.msgpack.Encoder().encode
_DECODERS: Final[Mapping[type, msgspec.msgpack.Decoder[Any]]] = {
    kind: msgspec.msgpack.Decoder(kind) for kind in TABLE_OF
}
_INTEGERS: Final = {
    kind: [field.name for field in structs.fields(kind) if field.type in (int, int | None)]
    for kind in TABLE_OF
}


def encode_row(row: Record) -> bytes:
    try:
        return _encode(row)
    except (UnicodeError, OverflowError) as error:
        raise InputError(f"{row.key!r} can't be stored: {error}") from error


def decode_row(kind: type[R], key: str, encoded: bytes) -> R:
    """A row with the types that Parquet will give back. Raises InputError if it has others."""
    try:
        row: R = _DECODERS[kind].decode(encoded)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{key!r} can't be stored: {error}") from error
    for name in _INTEGERS[kind]:
        if (getattr(row, name) or 0) >= 2**63:
            raise InputError(f"{key!r} can't be stored: a number is too large")
    return row


def known_fields(row: Record) -> dict[str, Any]:
    """The fields that are neither None nor empty."""
    return {name: value for name, value in structs.asdict(row).items() if value or value == 0}


def merged(old: R, new: R) -> R:
    """The new row, with what only the old one knew. An exchange is replaced whole."""
    if isinstance(new, Exchange):
        return new
    known = known_fields(new)
    if isinstance(old, Place) and isinstance(new, Place):
        known |= _kept_of_place(old, new)
    return structs.replace(old, **known)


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
