"""The sizes in a Parquet file's page headers, which pyarrow decodes by and does not show.

A footer's sizes are never checked, so they can lie. The headers are in Thrift's compact protocol.
"""

from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

_BOOLEANS: Final = (1, 2)
_INTEGERS: Final = (4, 5, 6)
_BINARY: Final = 8
_STRUCT: Final = 12
# The numbers of `PageHeader`'s fields in parquet.thrift.
_DECOMPRESSED, _COMPRESSED, _DATA, _DICTIONARY, _DATA_V2 = 2, 3, 5, 7, 8
_VALUES: Final = 1
_ENCODING_IN: Final = {_DATA: 2, _DATA_V2: 4}
_DELTA_BYTE_ARRAY: Final = 7


class ChunkSize(NamedTuple):
    decompressed_bytes: int
    values: int
    dictionary_bytes: int
    most_prefix_bytes: int
    """What values that start as the one before them could add: each as much as its page has."""


def chunk_size(source: pa.NativeFile, chunk: pq.ColumnChunkMetaData) -> ChunkSize:
    """Raises ValueError if a header is damaged."""
    at = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
    end, size, values, dictionary, prefixes = at + chunk.total_compressed_size, 0, 0, 0, 0
    try:
        while at < end and values < chunk.num_values:
            source.seek(at)
            page = _struct(source)
            at = source.tell() + page[_COMPRESSED]
            size += page[_DECOMPRESSED]
            for kind in page.keys() & _ENCODING_IN:
                values += page[kind][_VALUES]
                if page[kind][_ENCODING_IN[kind]] == _DELTA_BYTE_ARRAY:
                    prefixes += page[kind][_VALUES] * page[_DECOMPRESSED]
            dictionary += page[_DECOMPRESSED] * (_DICTIONARY in page)
    except (LookupError, AttributeError, TypeError, RecursionError) as error:
        raise ValueError("a page's header is damaged") from error
    return ChunkSize(size, values, dictionary, prefixes)


def _struct(source: pa.NativeFile) -> dict[int, Any]:
    """A struct's integers and structs, by field number. No integer in a header is negative."""
    fields: dict[int, Any] = {}
    number = 0
    while head := source.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _varint(source) >> 1
        if kind in _INTEGERS:
            fields[number] = _varint(source) >> 1
        elif kind == _STRUCT:
            fields[number] = _struct(source)
        elif kind == _BINARY:
            source.seek(_varint(source), 1)
        elif kind not in _BOOLEANS:
            raise KeyError(kind)
    return fields


def _varint(source: pa.NativeFile) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte: int = source.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value
