"""The container of OpenStreetMap's PBF format: a header, then compressed blocks of elements."""

from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any, Final

import deflate
import pyarrow as pa
from google.protobuf.message import DecodeError

from replaymap.errors import InputError
from replaymap.files import check_expansion
from replaymap.tabular.varints import parsers

# The format's own limits.
_MAX_HEADER_BYTES: Final = 2**16
_MAX_BLOCK_BYTES: Final = 2**25
_KNOWN_FEATURES: Final = {b"OsmSchema-V0.6", b"DenseNodes"}
_DAMAGED: Final = "it is damaged or cut off"

# From fileformat.proto and osmformat.proto. What NumPy decodes stays as its bytes.
_PARSE: Final = parsers(
    {
        "BlobHeader": {1: "type bytes", 3: "size uint32"},
        "Blob": {
            1: "raw bytes",
            2: "raw_size uint32",
            3: "zlib bytes",
            6: "lz4_raw bytes",
            7: "zstd bytes",
        },
        "Header": {4: "required_features bytes[]"},
        "Block": {
            1: "table Strings",
            2: "groups Group[]",
            17: "granularity int32",
            19: "lat_offset int64",
            20: "lon_offset int64",
        },
        "Strings": {1: "strings bytes[]"},
        "Group": {
            1: "nodes bytes[]",
            2: "dense DenseNodes",
            3: "ways bytes[]",
            4: "relations Relation[]",
        },
        "DenseNodes": {1: "ids bytes", 8: "lats bytes", 9: "lons bytes", 10: "tags bytes"},
        "Relation": {
            1: "id int64",
            2: "keys uint32[]",
            3: "values uint32[]",
            8: "roles uint32[]",
            9: "member_steps sint64[]",
            10: "member_kinds uint32[]",
        },
    }
)


class Blocks:
    """Raises ValueError for a damaged file."""

    def __init__(self, path: Path) -> None:
        self._path, self._spans, total = path, list[tuple[int, int]](), 0
        with path.open("rb") as file:
            kinds = []
            for kind, start, content in _blobs(file):
                total += max(_parsed("Blob", content).raw_size, len(content))
                check_expansion(path, total, path.stat().st_size)
                kinds.append(kind)
                self._spans.append((start, len(content)))
        if kinds[:1] != [b"OSMHeader"] or not {b"OSMData"}.issuperset(kinds[1:]):
            raise ValueError("it is not one header followed by data")
        features = set(self._read("Header", *self._spans.pop(0)).required_features)
        if b"HistoricalInformation" in features:
            raise InputError(f"{path} is a history file: cut it at a date with osmium time-filter")
        if unknown := features - _KNOWN_FEATURES:
            raise ValueError(f"it needs the feature {min(unknown)[:40].decode(errors='replace')!r}")

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, number: int) -> Any:
        return self._read("Block", *self._spans[number])

    def _read(self, message: str, start: int, size: int) -> Any:
        with self._path.open("rb") as file:
            file.seek(start)
            return _parsed(message, _decompressed(_parsed("Blob", file.read(size))))


def _blobs(file: BufferedReader) -> Iterator[tuple[bytes, int, bytes]]:
    """The type, offset and bytes of each."""

    def read(size: int, most: int) -> bytes:
        if size > most or len(content := file.read(size)) < size:
            raise ValueError(_DAMAGED)
        return content

    while file.peek():
        header = _parsed("BlobHeader", read(int.from_bytes(read(4, 4)), _MAX_HEADER_BYTES))
        yield header.type, file.tell(), read(header.size, _MAX_BLOCK_BYTES)


def _decompressed(blob: Any) -> bytes:
    if blob.HasField("raw"):
        return bytes(blob.raw)
    codec = next(filter(blob.HasField, ("zlib", "lz4_raw", "zstd")), None)
    if codec is None or blob.raw_size > _MAX_BLOCK_BYTES:
        raise ValueError("a block is too large, or not compressed with zlib, LZ4 or zstd")
    try:
        if codec == "zlib":
            return bytes(deflate.zlib_decompress(blob.zlib, blob.raw_size))
        return bytes(pa.decompress(getattr(blob, codec), blob.raw_size, codec, asbytes=True))
    except (deflate.DeflateError, OSError):
        raise ValueError(_DAMAGED) from None


def _parsed(message: str, content: bytes) -> Any:
    try:
        return _PARSE[message](content)
    except DecodeError:
        raise ValueError(_DAMAGED) from None
