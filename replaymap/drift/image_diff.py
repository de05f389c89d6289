"""Block-wise image comparison that tolerates compression artefacts."""

from typing import Final

from PIL import Image, ImageChops

from replaymap.errors import InputError
from replaymap.images import decode

# JPEG's errors cancel within a small block, while a new label or road shifts the block's mean.
# Colour is stored more coarsely than brightness, so it gets larger blocks.
_BLOCK_PX: Final = (4, 16, 16)
_NOISE: Final = (24, 16, 16)
# A digit of a watermark's year covers up to 6 blocks of brightness.
_TOLERATED_BLOCKS: Final = (6, 0, 0)


def changed_share(before: bytes, after: bytes) -> float:
    """The share of an image that changed: 0 for the same one, encoded again."""
    if before == after:
        return 0.0
    old, new = _decoded(before), _decoded(after)
    if old is None or new is None or old.size != new.size:
        return 1.0
    share = 0.0
    bands = zip(old.split(), new.split(), _BLOCK_PX, _NOISE, _TOLERATED_BLOCKS, strict=True)
    for old_band, new_band, block_px, noise, tolerated in bands:
        levels = ImageChops.difference(old_band.reduce(block_px), new_band.reduce(block_px))
        changed = sum(levels.histogram()[noise:])
        if changed > tolerated:
            share = max(share, changed / (levels.width * levels.height))
    return share


def _decoded(content: bytes) -> Image.Image | None:
    try:
        return decode(content).convert("RGBA").convert("YCbCr")
    except InputError:
        return None
