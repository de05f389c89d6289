"""OpenStreetMap's PBF format, streamed with osmium."""

import io
import itertools
import subprocess
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Final

import osmium
from osmium.osm import RELATION

from replaymap.errors import InputError
from replaymap.files import check_expansion
from replaymap.sources.osm import pbf_to_opl
from replaymap.sources.osm.elements import AREA_TYPES, STREET_TYPE, Element, Objects
from replaymap.sources.osm.opl import read_opl

# Field numbers in the format's fileformat.proto.
_HEADER_DATA_SIZE: Final = 3
_BLOB_RAW_SIZE: Final = 2
_MAX_FIELDS: Final = 8


class PbfReader:
    deleted = 0

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            check_expansion(path, sum(_block_sizes(file)), path.stat().st_size)
        # An absolute path, since osmium would fetch a name that starts with `http:`.
        self._path = str(path.absolute())
        self._file = osmium.io.File(self._path, "pbf")
        if osmium.FileProcessor(self._file, RELATION).header.has_multiple_object_versions:
            raise InputError(f"{path} is a history file: cut it at a date with osmium time-filter")

    def relations(self) -> Iterator[Element]:
        item: Any
        for item in osmium.FileProcessor(self._file, RELATION):
            tags = dict(_each(item.tags))
            listed = _each(item.members) if tags.get("type") in (*AREA_TYPES, STREET_TYPE) else ()
            yield Element(
                f"R{item.id}", tags, None, [(f"{m.type.upper()}{m.ref}", m.role) for m in listed]
            )

    def nodes_and_ways(self, member_ways: Container[str]) -> Iterator[Objects]:
        """osmium writes them out with their positions, so that Python meets no single node."""
        command = [sys.executable, "-P", pbf_to_opl.__file__, self._path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout
            assert process.stderr
            try:
                yield from read_opl(process.stdout)
                cause = " ".join(process.stderr.read().decode(errors="replace").split())
                if process.wait():
                    raise RuntimeError(cause or "its reader was killed, as when memory runs out")
            finally:
                process.kill()


def _each(items: Any) -> Iterator[Any]:
    # Stopping before the iterator's end avoids a C++ exception, which would take most of the time.
    return itertools.islice(items, len(items))


def _block_sizes(file: BinaryIO) -> Iterator[int]:
    """The decompressed size that each block declares. osmium holds it to that, and has no total."""
    while header_size := int.from_bytes(file.read(4)):
        blob_size = _integer_fields(file, header_size).get(_HEADER_DATA_SIZE, 0)
        yield _integer_fields(file, blob_size).get(_BLOB_RAW_SIZE, blob_size)


def _integer_fields(file: BinaryIO, size: int) -> dict[int, int]:
    """The varint fields of the Protocol Buffers message in the next `size` bytes."""
    fields: dict[int, int] = {}
    end = file.tell() + size
    for _ in range(_MAX_FIELDS):
        if file.tell() == end:
            return fields
        (number, wire_type), value = divmod(_varint(file), 8), _varint(file)
        if wire_type == 0:
            fields[number] = value
        else:
            file.seek(min(value, size), io.SEEK_CUR)
    raise ValueError("it is damaged or cut off")


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 64, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise ValueError("it is damaged or cut off")
