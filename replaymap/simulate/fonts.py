"""Text in pinned fonts, the same on every machine: Latin, Greek, Cyrillic and CJK."""

import contextlib
import functools
import hashlib
import importlib.util
import math
import textwrap
import unicodedata
from pathlib import Path
from typing import Final

from PIL import Image, ImageDraw, ImageFont

from replaymap.errors import ReplaymapError

Colour = tuple[int, int, int]

MAX_CHARACTERS: Final = 80

_FONTS: Final = (  # Package, file and SHA-256.
    (
        "fontpkg_noto_sans",
        "files/NotoSans[wdth,wght].ttf",
        "bfb7bb691513f12e734dc346c03a03f784912432d7e3fa8e56efcf906fe86b3d",
    ),
    (
        "noto_cjk_sans_jp_regular",
        "NotoSansCJKjp-Regular.otf",
        "68a3fc98800b2a27b371f2fb79991daf3633bd89309d4ffaa6946fd587f375b5",
    ),
)
_LINE_HEIGHT = 1.3
_MISSING = "\U0010ffff"  # No font has it, so each draws its box.
_PLAIN_WEIGHT, _BOLD_WEIGHT, _NORMAL_WIDTH = 500, 680, 100
# These scripts need a text shaper such as HarfBuzz, which reorders and joins letters.
_NEEDS_SHAPING = range(0x0590, 0x1100)


def has_glyphs(text: str) -> bool:
    """Whether the fonts have a glyph for every character of a text."""
    return all(_face_of(char) is not None for char in _normalized(text))


def measure(text: str, size_px: int, *, bold: bool = False) -> tuple[int, int]:
    """The size of a `text_mask`."""
    lines = text.split("\n")
    width = max(_width(line, size_px, bold) for line in lines)
    return round(width) + 2 * (size_px // 8 + 1), round(_LINE_HEIGHT * size_px) * len(lines)


def text_mask(text: str, size_px: int, *, bold: bool = False) -> Image.Image:
    """Centred lines of text as a mask. Characters that the fonts lack are drawn as boxes."""
    mask = Image.new("L", measure(text, size_px, bold=bold))
    for number, line in enumerate(text.split("\n")):
        x = (mask.width - _width(line, size_px, bold)) / 2
        baseline = size_px + number * round(_LINE_HEIGHT * size_px)
        for char in _normalized(line):
            glyph, (left, top) = _glyph(char, size_px, bold)
            mask.paste(255, (round(x) + left, baseline + top), glyph)
            x += _advance(char, size_px, bold)
    return mask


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
    return "".join(filter(str.isprintable, " ".join(words)))[:MAX_CHARACTERS]


def _width(line: str, size_px: int, bold: bool) -> float:
    return sum(_advance(char, size_px, bold) for char in _normalized(line))


@functools.cache
def _font_file(face: int) -> Path:
    """A font in its package, whose code is never run. Any other font would change our images."""
    package, name, sha256 = _FONTS[face]
    spec = importlib.util.find_spec(package)
    for folder in (spec and spec.submodule_search_locations) or ():
        with contextlib.suppress(OSError), Path(folder, name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                return Path(folder, name)
    raise ReplaymapError(f"the font {name} is missing or altered: reinstall the package {package}")


@functools.lru_cache(maxsize=64)
def _font(face: int, size_px: int, bold: bool) -> ImageFont.FreeTypeFont:
    font = ImageFont.FreeTypeFont(_font_file(face), size_px, layout_engine=ImageFont.Layout.BASIC)
    if face == 0:
        font.set_variation_by_axes([_BOLD_WEIGHT if bold else _PLAIN_WEIGHT, _NORMAL_WIDTH])
    return font


@functools.lru_cache(maxsize=16384)
def _face_of(char: str) -> int | None:
    if ord(char) not in _NEEDS_SHAPING:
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
def _advance(char: str, size_px: int, bold: bool) -> float:
    face, char = _face_and_glyph(char)
    return _font(face, size_px, bold).getlength(char)


def _glyph(char: str, size_px: int, bold: bool) -> tuple[Image.Image, tuple[int, int]]:
    # Only small glyphs are cached, so that the cache's size in bytes is bounded too.
    return (_cached_glyph if size_px <= 64 else _render_glyph)(char, size_px, bold)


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
