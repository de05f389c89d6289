"""Text in pinned fonts, the same on every machine.

Latin, Greek, Cyrillic and CJK are drawn a character at a time. Other scripts go through `shaping`.
"""

import functools
import math
import textwrap
import unicodedata
from typing import Final

from PIL import Image, ImageDraw, ImageFont

from replaymap.simulate import shaping
from replaymap.simulate.font_files import FONT_AWESOME, NOTO_CJK, NOTO_SANS, FontFile, path_of

Colour = tuple[int, int, int]

MAX_CHARACTERS: Final = 80

_FONTS: Final = (NOTO_SANS, NOTO_CJK)
# A line's height and its baseline, in ems. Shaped scripts stack marks above and below a letter.
_PLAIN_LINE, _SHAPED_LINE = (1.3, 1.0), (1.65, 1.12)
_MISSING = "\U0010ffff"  # No font has it, so each draws its box.
_PLAIN_WEIGHT, _BOLD_WEIGHT, _NORMAL_WIDTH = 500, 680, 100
_SHAPED_BLOCKS = range(0x0590, 0x1100)


def has_glyphs(text: str) -> bool:
    """Whether the fonts have a glyph for every character of a text."""
    return all(_is_shaped(piece) or _face_of(piece) is not None for piece in _pieces(text))


def measure(text: str, size_px: int, *, bold: bool = False) -> tuple[int, int]:
    """The size of a `text_mask`."""
    lines = text.split("\n")
    width = max(_width(line, size_px, bold) for line in lines)
    return round(width) + 2 * (size_px // 8 + 1), _line_px(text, size_px)[0] * len(lines)


def text_mask(text: str, size_px: int, *, bold: bool = False) -> Image.Image:
    """Centred lines of text as a mask. Characters that the fonts lack are drawn as boxes."""
    mask = Image.new("L", measure(text, size_px, bold=bold))
    height_px, baseline_px = _line_px(text, size_px)
    for number, line in enumerate(text.split("\n")):
        x = (mask.width - _width(line, size_px, bold)) / 2
        baseline = baseline_px + number * height_px
        for piece in _pieces(line):
            glyph, (left, top) = _glyph(piece, size_px, bold)
            mask.paste(255, (round(x) + left, baseline + top), glyph)
            x += _advance(piece, size_px, bold)
    return mask


def icon_mask(char: str, size_px: int) -> Image.Image:
    """A character of the icon font, cropped to its ink."""
    font = _opened(FONT_AWESOME, size_px)
    mask = Image.new("L", (2 * size_px, 2 * size_px))
    ImageDraw.Draw(mask).text((size_px, size_px), char, 255, font, "mm")
    return mask.crop(mask.getbbox())


def wrapped(text: str, columns: int) -> str:
    """A text broken between words into lines of about `columns` Latin letters."""
    text = _normalized(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    unspaced = 2 * wide > len(text)
    lines = math.ceil((len(text) + wide) / columns)
    width = math.ceil(len(text) / lines) if unspaced else columns
    return "\n".join(textwrap.wrap(text, width, break_long_words=unspaced))


def draw_text(
    image: Image.Image,
    text: str,
    box: tuple[int, int, int, int],
    colour: Colour | str = "black",
    *,
    bold: bool = True,
) -> None:
    """Draws a text as large as fits, centred in a box (left, top, right, bottom) of an image."""
    left, top, right, bottom = box

    def largest_px(layout: str) -> int:
        width, height = measure(layout, 32, bold=bold)
        return int(32 * min(0.97 * (right - left) / width, (bottom - top) / height))

    layouts = [text, *(wrapped(text, max(1, len(text) * share // 10)) for share in (7, 5))]
    layout = max(dict.fromkeys(layouts), key=largest_px)
    mask = text_mask(layout, max(1, largest_px(layout)), bold=bold)
    corner = (left + right - mask.width) // 2, (top + bottom - mask.height) // 2
    image.paste(colour, corner, mask)


def _normalized(text: str) -> str:
    words = unicodedata.normalize("NFC", text).split()
    kept = (char for char in " ".join(words) if char.isprintable() or char in shaping.JOINERS)
    return "".join(kept)[:MAX_CHARACTERS]


@functools.lru_cache(maxsize=16384)
def _pieces(line: str) -> tuple[str, ...]:
    """From left to right: characters, and runs that are shaped together."""
    line = _normalized(line)
    return tuple(shaping.runs_of(line) if _needs_shaping(line) else filter(str.isprintable, line))


def _needs_shaping(text: str) -> bool:
    return not text.isascii() and any(map(shaping.script_of, text))


def _is_shaped(piece: str) -> bool:
    return bool(shaping.script_of(piece[0]))


def _line_px(text: str, size_px: int) -> tuple[int, int]:
    height, baseline = _SHAPED_LINE if _needs_shaping(text) else _PLAIN_LINE
    return round(height * size_px), round(baseline * size_px)


def _width(line: str, size_px: int, bold: bool) -> float:
    return sum(_advance(piece, size_px, bold) for piece in _pieces(line))


def _weight(bold: bool) -> int:
    return _BOLD_WEIGHT if bold else _PLAIN_WEIGHT


def _opened(file: FontFile, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.FreeTypeFont(path_of(file), size_px, layout_engine=ImageFont.Layout.BASIC)


@functools.lru_cache(maxsize=64)
def _font(face: int, size_px: int, bold: bool) -> ImageFont.FreeTypeFont:
    font = _opened(_FONTS[face], size_px)
    if face == 0:
        font.set_variation_by_axes([_weight(bold), _NORMAL_WIDTH])
    return font


@functools.lru_cache(maxsize=16384)
def _face_of(char: str) -> int | None:
    if ord(char) not in _SHAPED_BLOCKS:
        for face in range(len(_FONTS)):
            font = _font(face, 16, False)
            if bytes(font.getmask(char)) != bytes(font.getmask(_MISSING)):
                return face
    return None


def _face_and_glyph(char: str) -> tuple[int, str]:
    """The font for a character, and the character to draw: itself, or a box."""
    face = _face_of(char)
    return (0, _MISSING) if face is None else (face, char)


@functools.lru_cache(maxsize=16384)
def _advance(piece: str, size_px: int, bold: bool) -> float:
    if _is_shaped(piece):
        return shaping.advance(piece, size_px, _weight(bold))
    face, char = _face_and_glyph(piece)
    return _font(face, size_px, bold).getlength(char)


def _glyph(piece: str, size_px: int, bold: bool) -> tuple[Image.Image, tuple[int, int]]:
    if _is_shaped(piece):
        return shaping.render(piece, size_px, _weight(bold))
    # Only small glyphs are cached, so that the cache's size in bytes is bounded too.
    return (_cached_glyph if size_px <= 64 else _render_glyph)(piece, size_px, bold)


def _render_glyph(char: str, size_px: int, bold: bool) -> tuple[Image.Image, tuple[int, int]]:
    """A glyph's mask, and its offset from the text's origin."""
    face, char = _face_and_glyph(char)
    font = _font(face, size_px, bold)
    # The CJK font has one weight, so an outline thickens it to match.
    stroke = size_px / (70 if bold else 140) if face else 0
    left, top, right, bottom = map(round, font.getbbox(char, anchor="ls", stroke_width=stroke))
    mask = Image.new("L", (right - left + 2, bottom - top + 2))
    ImageDraw.Draw(mask).text((1 - left, 1 - top), char, 255, font, "ls", stroke_width=stroke)
    return mask, (left - 1, top - 1)


_cached_glyph = functools.lru_cache(maxsize=8192)(_render_glyph)
