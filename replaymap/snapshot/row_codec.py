"""Compressing the rows of a large key table, so that each can still be read alone.

Rows repeat their field names and much of their text, which a zstd dictionary holds just once.
"""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, Final

import zstandard

_DICTIONARY_BYTES: Final = 32 * 2**10
_LEVEL: Final = 1
_FORMAT: Final = zstandard.FORMAT_ZSTD1_MAGICLESS


def train_dictionary(rows: Sequence[bytes]) -> bytes:
    """With too few rows to train on, their text serves as it is."""
    try:
        trained = zstandard.train_dictionary(
            _DICTIONARY_BYTES, list(rows), k=200, d=8, level=_LEVEL
        )
    except zstandard.ZstdError:
        return b"".join(rows)[:_DICTIONARY_BYTES].ljust(8)
    return trained.as_bytes()


def compressed(dictionary: bytes, rows: Iterable[bytes]) -> list[bytes]:
    settings = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, format=_FORMAT, write_dict_id=False, write_content_size=True
    )
    shared = zstandard.ZstdCompressionDict(dictionary)
    return list(
        map(zstandard.ZstdCompressor(dict_data=shared, compression_params=settings).compress, rows)
    )


class RowDecompressor(threading.local):
    """zstd's context is not safe to share, so each thread gets its own."""

    def __init__(self, dictionary: bytes) -> None:
        shared = zstandard.ZstdCompressionDict(dictionary)
        self.decompress: Any = zstandard.ZstdDecompressor(shared, format=_FORMAT).decompress
