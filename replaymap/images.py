"""Decoding and encoding images, within stated limits and to the same bytes on every CPU."""

import contextlib
import io
import struct
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator
from typing import Any, Final, TypeVar, cast

import cachetools
import deflate
from PIL import Image

from replaymap.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

MAX_PIXELS: Final = 80_000_000
"""Of a picture that we decode."""
MAX_SIDE_PX: Final = 2048
"""Of a picture that we make."""
NO_DATA: Final = (96, 96, 96)
"""The flat grey where part of a view has no imagery."""

_ENTRY_BYTES = 500

# glibc keeps freed memory up to twice the largest block that it has seen freed. Without this one,
# each picture's buffers go back to the system, and paging them in again is 40% of a map's time.
bytes(8 << 20)


def check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise InputError(f"a picture is 1 to {MAX_SIDE_PX} pixels a side, not {width}x{height}")


@contextlib.contextmanager
def opened(content: bytes) -> Iterator[Image.Image]:
    """A picture whose size has been checked. Failing to decode it is an InputError."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP", "GIF"))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except Image.DecompressionBombError:
        raise InputError(f"it has more than {MAX_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError("it is not a whole JPEG, PNG, WebP or GIF image") from error


def decode(content: bytes, longest_px: int | None = None) -> Image.Image:
    """An image with its metadata. Its size is checked before anything is decompressed.

    A JPEG that is shrunk to `longest_px` is never decoded in full.
    """
    with opened(content) as image:
        if longest_px:
            image.thumbnail((longest_px, longest_px), reducing_gap=1.0)
        image.load()
        return image


def width_of(content: bytes) -> int:
    with opened(content) as image:
        return image.width


def to_png(image: Image.Image) -> bytes:
    """An RGB image as a PNG. Flat colours need no row filters, and Pillow's can't be turned off."""
    # A row starts with its filter's number, which the padding of the row before supplies.
    rows = b"\0" + memoryview(image.tobytes("raw", "RGB", 3 * image.width + 1))[:-1]
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", *image.size, 8, 2, 0, 0, 0),
        b"IDAT" + deflate.zlib_compress(rows, 1),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def to_jpeg(image: Image.Image, quality: int = 88) -> bytes:
    """An RGB image as a JPEG with no metadata."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality, comment=b"", xmp=b"")
    return buffer.getvalue()


def kept(megabytes: int) -> Callable[[F], F]:
    """Caches a function's latest images or arrays, up to a total size. Threads may share it."""

    def decorate(function: F) -> F:
        cache = cachetools.LRUCache[Any, Any](megabytes << 20, _bytes_in)
        return cast(F, cachetools.cached(cache, lock=threading.Lock())(function))

    return decorate


def _bytes_in(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_bytes_in, value))
    if isinstance(value, Image.Image):
        return 4 * value.width * value.height + _ENTRY_BYTES
    return getattr(value, "nbytes", 0) + _ENTRY_BYTES
