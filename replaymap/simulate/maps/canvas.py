"""An anti-aliased surface for a map's few flat colours.

Pillow has no anti-aliasing, so shapes are supersampled: drawn at twice the size and averaged. They
are drawn as palette indices, in a quarter of the memory, and through Pillow's C core, because
`ImageDraw`'s own overhead is more than a small shape costs.
"""

import itertools
from typing import Final

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

from replaymap.simulate.maps.style import LAND, STYLES

SUPERSAMPLING: Final = 2

Path = list[float]
"""Flat coordinates (x0, y0, x1, y1, ...), in the canvas's own pixels."""

_ROUNDED_FROM_PX = 8

_COLOURS = [LAND, *sorted({colour for s in STYLES for colour in (s.fill, s.edge) if colour})]
_PALETTE = np.zeros((256, 4), np.uint16)
_PALETTE[: len(_COLOURS), :3] = [ImageColor.getrgb(colour) for colour in _COLOURS]
# For any two neighbouring pixels, the sum of each channel, with 1 for rounding.
_PAIR_SUMS = (_PALETTE[:, None] + _PALETTE + 1).view(np.uint64).ravel()


def _mean(sums: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """The colours of pixels, from the sums of their four subpixels."""
    return (sums.view(np.uint16) >> 2).astype(np.uint8).view(np.uint32)


_PAIR_COLOURS = _mean(_PAIR_SUMS + _PAIR_SUMS)


class Canvas:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._indexed = Image.new("L", (size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING))
        self._draw = ImageDraw.Draw(self._indexed).draw

    def fill(self, polygons: list[list[Path]], colour: str) -> None:
        """Each polygon is its outer ring, and then its holes."""
        ink = _COLOURS.index(colour)
        for rings in polygons:
            if len(rings) == 1:
                self._draw.draw_polygon(rings[0], ink, True)
            else:
                self._fill_around(rings[0], rings[1:], ink)

    def _fill_around(self, outer: Path, holes: list[Path], ink: int) -> None:
        """Pillow draws no holes, so what lies under each is copied first, and put back."""
        kept = []
        for hole in holes:
            ring = np.reshape(hole, (-1, 2))
            low, high = ring.min(axis=0).clip(0), np.minimum(ring.max(axis=0), self._indexed.size)
            if (low < high).all():
                left, top, right, bottom = map(int, (*low, *high))
                mask = Image.new("1", (right - left, bottom - top))
                ImageDraw.Draw(mask).draw.draw_polygon((ring - low).ravel().tolist(), 1, True)
                kept.append((self._indexed.crop((left, top, right, bottom)), (left, top), mask))
        self._draw.draw_polygon(outer, ink, True)
        for under, corner, mask in kept:
            self._indexed.paste(under, corner, mask)

    def stroke(self, paths: list[Path], colour: str, width_px: float) -> None:
        ink, width = _COLOURS.index(colour), max(1, round(width_px * SUPERSAMPLING))
        for path in paths:
            self._draw.draw_lines(path, ink, width)
        if width >= _ROUNDED_FROM_PX:
            # Pillow's own round joints are many times slower, and leave the ends square.
            radius, flat = width // 2 - 1, list(itertools.chain.from_iterable(paths))
            for x, y in set(zip(flat[::2], flat[1::2], strict=True)):
                self._draw.draw_ellipse((x - radius, y - radius, x + radius, y + radius), ink, True)

    def image(self) -> Image.Image:
        width, height = self._size
        pairs = np.frombuffer(self._indexed.tobytes(), np.uint16).reshape(height, 2, width)
        upper, lower = pairs[:, 0].ravel(), pairs[:, 1].ravel()
        # Nearly everywhere the two rows are alike, and one of them gives the colour.
        colours = _PAIR_COLOURS.take(upper)
        edges = np.flatnonzero(upper != lower)
        colours[edges] = _mean(_PAIR_SUMS.take(upper[edges]) + _PAIR_SUMS.take(lower[edges]))
        return Image.frombytes("RGB", self._size, colours.data, "raw", "RGBX")
