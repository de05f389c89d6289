"""A synthetic OpenStreetMap extract of any size: copies of a real one, a degree apart.

Each copy has ids and blocks of its own, so that no batch of it is more uniform than a real one.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import deflate

from replaymap.tabular.varints import parsers

_ID_STEP = 2**35
# Only what differs between copies. protobuf keeps all other fields as they are.
_PARSE = parsers(
    {
        "BlobHeader": {1: "type bytes", 3: "size uint32"},
        "Blob": {2: "raw_size uint32", 3: "zlib bytes"},
        "Block": {2: "groups Group[]", 20: "lon_offset int64"},
        "Group": {2: "dense DenseNodes", 3: "ways Way[]", 4: "relations Relation[]"},
        "DenseNodes": {1: "ids bytes"},
        "Way": {1: "id int64", 8: "ids bytes"},
        "Relation": {1: "id int64", 9: "ids bytes"},
    }
)


def write_copies(extract: Path, path: Path, count: int) -> None:
    """Up to 360. The extract must lie between 9 and 10 degrees east, with one kind to a block."""
    header, *blocks = _contents(extract)
    kinds = [_PARSE["Block"](block).groups[0].ListFields()[0][0].number for block in blocks]
    with path.open("wb") as file:
        file.write(_blob(b"OSMHeader", header))
        for kind in sorted(set(kinds)):
            own = [block for block, one in zip(blocks, kinds, strict=True) if one == kind]
            for copy in range(count):
                file.writelines(_blob(b"OSMData", _moved(block, copy)) for block in own)


def _contents(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while size := int.from_bytes(file.read(4)):
            blob = _PARSE["Blob"](file.read(_PARSE["BlobHeader"](file.read(size)).size))
            yield bytes(deflate.zlib_decompress(blob.zlib, blob.raw_size))


def _blob(kind: bytes, content: bytes) -> bytes:
    header, blob = _PARSE["BlobHeader"](b""), _PARSE["Blob"](b"")
    blob.raw_size, blob.zlib = len(content), bytes(deflate.zlib_compress(content, 6))
    header.type, header.size = kind, blob.ByteSize()
    return bytes(
        header.ByteSize().to_bytes(4) + header.SerializeToString() + blob.SerializeToString()
    )


def _moved(content: bytes, copy: int) -> bytes:
    block, step = _PARSE["Block"](content), copy * _ID_STEP
    block.lon_offset = ((copy + 189) % 360 - 189) * 10**9
    for group in block.groups:
        _shift(group.dense, step)
        for element in (*group.ways, *group.relations):
            element.id += step
            _shift(element, step)
    return bytes(block.SerializeToString())


def _shift(element: Any, step: int) -> None:
    """Ids are stored as differences, so only the first changes. It is positive, and so doubled."""
    if not (ids := element.ids):
        return
    size = next(at for at, byte in enumerate(ids, 1) if byte < 0x80)
    first = 2 * step + sum((byte & 0x7F) << 7 * at for at, byte in enumerate(ids[:size]))
    *low, high = (first >> shift & 0x7F for shift in range(0, first.bit_length(), 7))
    element.ids = bytes([*(byte | 0x80 for byte in low), high]) + ids[size:]
