"""Text shaping with HarfBuzz, for scripts whose letters join, stack or run from right to left."""

import functools
import itertools
import unicodedata
from typing import Any, Final

import uharfbuzz as hb
from bidi.algorithm import get_display
from PIL import Image

from replaymap.simulate.font_files import NOTO_BY_SCRIPT, path_of

JOINERS: Final = "\u200c\u200d"
"""Invisible, but they decide how Persian and Indic letters join."""

# The bidirectional algorithm drops joiners, so marks, which it keeps in place, stand in for them.
_AS_MARKS = str.maketrans(JOINERS, "\ufe00\ufe01")
_AS_JOINERS = str.maketrans("\ufe00\ufe01", JOINERS)
_SUBPIXELS: Final = 64


@functools.lru_cache(maxsize=16384)
def script_of(char: str) -> str:
    """Empty for a character that is drawn without shaping, or that its script's font lacks."""
    script = unicodedata.name(char, "").partition(" ")[0].partition("-")[0]
    has_glyph = script in NOTO_BY_SCRIPT and _font(script, 16, 400).get_nominal_glyph(ord(char))
    return script if has_glyph else ""


def runs_of(line: str) -> list[str]:
    """A line's pieces from left to right: runs to shape, in logical order, and other characters."""
    clusters: list[str] = []
    for char in str(get_display(line.translate(_AS_MARKS))):
        # The algorithm leaves each mark after its letter, whatever the direction.
        is_mark = unicodedata.bidirectional(char) == "NSM"
        if is_mark and clusters and script_of(clusters[-1][0]):
            clusters[-1] += char.translate(_AS_JOINERS)
        elif char.translate(_AS_JOINERS) not in JOINERS:
            clusters.append(char)
    runs = []
    for (script, is_reversed), group in itertools.groupby(clusters, _kind):
        run = list(group)
        runs += ["".join(reversed(run) if is_reversed else run)] if script else run
    return runs


def _kind(cluster: str) -> tuple[str, bool]:
    """Its script, and whether it runs from right to left. Digits don't, in Arabic either."""
    return script_of(cluster[0]), unicodedata.bidirectional(cluster[0]) in ("R", "AL")


def advance(run: str, size_px: int, weight: int) -> float:
    positions = _shaped(run, size_px, weight).glyph_positions
    return float(sum(at.x_advance for at in positions) / _SUBPIXELS)


def render(run: str, size_px: int, weight: int) -> tuple[Image.Image, tuple[int, int]]:
    """A run's mask, and its offset from the start of the baseline."""
    font, glyphs = _font(script_of(run[0]), size_px, weight), _shaped(run, size_px, weight)
    rasterizer, x = hb.RasterDraw(), 0
    rasterizer.scale_factor = _SUBPIXELS, _SUBPIXELS
    for glyph, at in zip(glyphs.glyph_infos, glyphs.glyph_positions, strict=True):
        rasterizer.transform = 1, 0, 0, -1, x + at.x_offset, -at.y_offset
        rasterizer.draw_glyph(font, glyph.codepoint)
        x += at.x_advance
    image = rasterizer.render()
    assert image
    box = image.extents
    mask = Image.frombytes("L", (box.width, box.height), image.buffer, "raw", "L", box.stride)
    return mask, (box.x_origin, box.y_origin)


def _shaped(run: str, size_px: int, weight: int) -> Any:
    glyphs = hb.Buffer()
    glyphs.add_str(run)
    glyphs.language = "und"  # Else the machine's locale would choose between letter forms.
    glyphs.guess_segment_properties()
    glyphs.direction = "rtl" if _kind(run)[1] else "ltr"
    hb.shape(_font(script_of(run[0]), size_px, weight), glyphs)
    return glyphs


@functools.lru_cache(maxsize=256)
def _font(script: str, size_px: int, weight: int) -> Any:
    font = hb.Font(hb.Face(hb.Blob.from_file_path(path_of(NOTO_BY_SCRIPT[script]))))
    font.scale = size_px * _SUBPIXELS, size_px * _SUBPIXELS
    font.set_variations({"wght": weight})
    return font
