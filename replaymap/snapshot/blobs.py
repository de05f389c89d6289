"""Images and tiles are stored once. A table's index holds only where each lies in its Parquet file.

They are compressed already, so that column is written as it is, and each value can be read alone.
"""

import struct
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from replaymap.core.records import Record
from replaymap.errors import SnapshotError
from replaymap.snapshot.manifest import DataFile, Folder
from replaymap.snapshot.schemas import BLOB_COLUMN, TABLE_OF

if TYPE_CHECKING:
    import pyarrow as pa

_POINTER: Final = struct.Struct("<?IQII")  # True, the file's number, offset, length and CRC-32.
_INLINE: Final = b"\0"


class BlobFinder:
    """Replaces the blobs of one file's batches, in order, with pointers."""

    def __init__(self, content: bytes, number: int) -> None:
        self._content, self._number, self._offset = content, number, 0

    def with_pointers(self, rows: "pa.RecordBatch") -> "pa.RecordBatch":
        import pyarrow as pa

        pointers = [
            self._pointer(blob.as_py()) if blob.is_valid else None for blob in rows[BLOB_COLUMN]
        ]
        column = rows.schema.get_field_index(BLOB_COLUMN)
        return rows.set_column(column, BLOB_COLUMN, pa.array(pointers, pa.binary()))

    def _pointer(self, blob: bytes) -> bytes:
        start = self._content.find(blob, self._offset)
        if start < 0:  # The file's writer compressed this column, so the index keeps a copy.
            self._offset = len(self._content)
            return _INLINE + blob
        self._offset = start + len(blob)
        return _POINTER.pack(True, self._number, start, len(blob), zlib.crc32(blob))


def read_blob(
    folder: Folder, kind: type[Record], files: Sequence[DataFile], pointer: bytes
) -> bytes:
    if pointer.startswith(_INLINE):
        return pointer[1:]
    _, number, start, length, checksum = _POINTER.unpack(pointer)
    path = folder.data_path(TABLE_OF[kind], files[number])
    blob = folder.read(path, start, length)
    if zlib.crc32(blob) != checksum:
        raise SnapshotError(f"{path} is damaged: its content does not match its name")
    return blob
