"""Decoding and encoding images, within stated limits and to the same bytes on every CPU.

Importing this module loads no imaging library, so exact replay can use `image_type`.
"""

import contextlib
import io
import struct
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Final, TypeVar, cast

from replaymap.errors import InputError, MissingExtraError, needs_extra

if TYPE_CHECKING:
    from PIL.Image import Image

F = TypeVar("F", bound=Callable[..., Any])

MAX_PIXELS: Final = 178_000_000
"""Of an image that we decode. Pillow's own limit is just above it."""
MAX_SIDE_PX: Final = 2048
"""Of an image that we draw."""
NO_DATA: Final = (96, 96, 96)
"""The flat grey where part of a view has no imagery."""
PHOTO_SUFFIXES: Final = (
    ".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".avif", ".heic", ".heif",
)  # fmt: skip

# Pillow picks a decoder by content, and its PostScript decoder runs a program.
_FORMATS: Final = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "AVIF", "BMP")
_HEIF_BRANDS: Final = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
_SIGNATURES: Final = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_CACHE_ENTRY_BYTES: Final = 500


def image_type(content: bytes) -> str:
    """The media type of a PNG, JPEG or GIF, from its first bytes. Empty for any other content."""
    return next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), "")


def check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise InputError(f"an image is 1 to {MAX_SIDE_PX} pixels a side, not {width}x{height}")


@contextlib.contextmanager
def open_image(source: bytes | Path) -> Iterator["Image"]:
    """An image of which only the header has been read, and its size checked.

    Failing to decode it inside the block is an InputError.
    """
    from PIL.Image import DecompressionBombError

    name = source if isinstance(source, Path) else "it"
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            image = _read_header(file)
            if image.width * image.height > MAX_PIXELS:
                raise DecompressionBombError
            yield image
    except DecompressionBombError:
        raise InputError(f"{name} has more than {MAX_PIXELS:,} pixels") from None
    except MissingExtraError as error:
        subject = source if isinstance(source, Path) else "a photo"
        raise MissingExtraError(f"{subject} is in HEIC format, and {error}") from error
    except (OSError, EOFError, SyntaxError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None)
        raise InputError(f"{name}: {cause}" if cause else f"{name} is not a whole image") from error


def _read_header(file: BinaryIO) -> "Image":
    import PIL.Image

    try:
        # Pillow warns of ordinary photos, from 89 million pixels.
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            return PIL.Image.open(file, formats=_FORMATS)
    except PIL.UnidentifiedImageError:
        file.seek(0)
        if file.read(11)[4:] not in _HEIF_BRANDS:
            raise
    with needs_extra("formats"):
        import pillow_heif

    file.seek(0)
    return cast("Image", pillow_heif.HeifImageFile(file))


def decode(source: bytes | Path, longest_px: int | None = None) -> "Image":
    """An image with its metadata. A JPEG shrunk to `longest_px` is never decoded in full."""
    with open_image(source) as image:
        if longest_px:
            image.thumbnail((longest_px, longest_px), reducing_gap=1.0)
        image.load()
        return image


def decode_photo(source: bytes | Path) -> "Image":
    """A photo's pixels in RGB, turned upright as its EXIF orientation says."""
    from PIL.ImageOps import exif_transpose

    with open_image(source) as photo:
        exif_transpose(photo, in_place=True)
        if photo.mode.startswith("I;16"):  # Converting alone would clip 16-bit grey to white.
            return photo.convert("I").point(lambda value: value / 257).convert("RGB")
        return photo.convert("RGB")


def width_of(content: bytes) -> int:
    with open_image(content) as image:
        return image.width


def to_png(image: "Image") -> bytes:
    """An RGB image as a PNG. Flat colours need no row filters, and Pillow's can't be turned off."""
    import deflate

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


def to_jpeg(image: "Image", quality: int = 88) -> bytes:
    """An RGB JPEG of the pixels alone: no EXIF, XMP, comment or other metadata."""
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    rgb.save(buffer := io.BytesIO(), "JPEG", quality=quality, comment=b"", xmp=b"")
    return buffer.getvalue()


def raise_malloc_thresholds() -> None:
    """Has glibc reuse the memory of image buffers, which saves 40% of the time to draw a map.

    It keeps freed memory up to twice the largest block that it has seen freed, and gives the rest
    back to the system, from which it must be paged in again. So this frees one large block.
    """
    bytes(8 << 20)


def sized_lru_cache(megabytes: int, **options: Any) -> Callable[[F], F]:
    """A thread-safe LRU cache of a function's images or arrays, bounded by their total size.

    `options` are those of `cachetools.cached`.
    """
    import cachetools

    def decorate(function: F) -> F:
        cache = cachetools.LRUCache[Any, Any](megabytes << 20, _bytes_in)
        cached: Callable[[F], Any] = cachetools.cached(cache, lock=threading.Lock(), **options)
        return cast(F, cached(function))

    return decorate


def _bytes_in(value: object) -> int:
    from PIL.Image import Image

    if isinstance(value, tuple):
        return sum(map(_bytes_in, value))
    if isinstance(value, Image):
        return 4 * value.width * value.height + _CACHE_ENTRY_BYTES
    return getattr(value, "nbytes", 0) + _CACHE_ENTRY_BYTES
