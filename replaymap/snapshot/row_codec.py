"""Compressing the rows of a large key table, in blocks so small that one row is quick to read.

Rows repeat their field names and much of their text, which a zstd dictionary holds just once.
"""

import threading
from collections.abc import Iterable, Sequence
from typing import Final

import msgspec
import zstandard

from replaymap.core.records import Place, Record

COMPRESSED_FROM_ROWS = 2**19
"""Compression saves over half of the disk, and adds a few microseconds to each row's use."""

_DICTIONARY_BYTES: Final = 32 * 2**10
_LEVEL: Final = 1
_FORMAT: Final = zstandard.FORMAT_ZSTD1_MAGICLESS
_split = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


def block_rows(kind: type[Record]) -> int:
    """Places are short, and neighbours share most of an address. Other rows may be very long."""
    return 4 if kind is Place else 1


def padding(rows: int, per_block: int) -> int:
    """How many rows go before a file's own, so that it fills a whole number of blocks."""
    return -rows % per_block


def train_dictionary(rows: Sequence[bytes]) -> bytes:
    """With too few rows to train on, their text serves as it is."""
    try:
        trained = zstandard.train_dictionary(
            _DICTIONARY_BYTES, list(rows), k=200, d=8, level=_LEVEL
        )
    except zstandard.ZstdError:
        return b"".join(rows)[:_DICTIONARY_BYTES].ljust(8)
    return trained.as_bytes()


def compressed(dictionary: bytes, rows: Iterable[bytes], per_block: int) -> list[bytes]:
    """Each block is a MessagePack array. The rows must fill the last one."""
    settings = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, format=_FORMAT, write_dict_id=False, write_content_size=True
    )
    shared = zstandard.ZstdCompressionDict(dictionary)
    compress = zstandard.ZstdCompressor(dict_data=shared, compression_params=settings).compress
    blocks = zip(*[map(msgspec.Raw, rows)] * per_block, strict=True)
    return list(map(compress, map(msgspec.msgpack.encode, blocks)))


class BlockReader(threading.local):
    """zstd's context is not safe to share, so each thread gets its own."""

    def __init__(self, dictionary: bytes) -> None:
        shared = zstandard.ZstdCompressionDict(dictionary)
        self._decompress = zstandard.ZstdDecompressor(shared, format=_FORMAT).decompress

    def rows(self, block: memoryview) -> list[msgspec.Raw]:
        return _split(self._decompress(block))
