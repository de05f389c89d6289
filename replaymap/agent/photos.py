"""Opening a task's photo, and sizing it for a model."""

import functools
import math
from pathlib import Path

import PIL.Image
import PIL.ImageOps

from replaymap.errors import InputError
from replaymap.models.chat import Image


def open_photo(path: str | Path) -> PIL.Image.Image:
    """The pixels, upright."""
    try:
        with PIL.Image.open(path) as photo:
            return PIL.ImageOps.exif_transpose(photo).convert("RGB")
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{path} can't be read as a picture: {error}") from error


def fitted(pixels: PIL.Image.Image, area: tuple[int, int], multiple: int = 1) -> PIL.Image.Image:
    """The picture with its area within a range, and each side a multiple of some pixels."""
    least, most = area
    size = [max(1, round(side / multiple)) * multiple for side in pixels.size]
    if not least <= math.prod(size) <= most:
        target, rounded = (most, math.floor) if math.prod(size) > most else (least, math.ceil)
        scale = math.sqrt(target / math.prod(pixels.size))
        size = [max(1, rounded(side * scale / multiple)) * multiple for side in pixels.size]
    return pixels.resize((size[0], size[1]), PIL.Image.Resampling.BICUBIC)


# A group's episodes all show one photo. The digest is here to tell a rewritten file from the old.
@functools.lru_cache(maxsize=64)
def shown_photo(path: str, sha256: str, area: tuple[int, int]) -> Image:
    """The photo as a model sees it: upright, sized, and without metadata."""
    return Image.of_pixels(fitted(open_photo(path), area))
