"""Transliteration of Chinese and Japanese into Latin letters, by Nominatim's rules.

A Chinese character becomes its pinyin, so that homophones match, and kana become Hepburn. A word
ends only before a Chinese character, and not next to a number: `2号馆` is `2hao guan`.
"""

import functools
import re
import unicodedata
from pathlib import Path

from replaymap.text.folding import HAN, normalized

_HAN_SOUNDS = Path(__file__).parents[1] / "data" / "han-sounds.txt"
_NUMERALS = dict(zip("零〇一二三四五六七八九十", (0, *range(11)), strict=True))
_SILENT = "ー々〆ゝゞヽヾ"
_WORD_START = re.compile("(?<![0-9{0}])(?![{0}々])(?=[{1}])".format("".join(_NUMERALS), HAN))
_EAST_ASIAN = re.compile(f"[{HAN}ぁ-ヿｦ-ﾟ]")
_KANA = re.compile("[ぁ-ゖァ-ヺ]+")
_HEPBURN = {"si": "shi", "ti": "chi", "tu": "tsu", "hu": "fu", "zi": "ji", "di": "dji", "du": "dzu"}
# A small kana is marked `~`. It takes the place of the vowel before it, or doubles a consonant.
_SMALL_KANA = re.compile(
    r"~tsu(?=([^aiueo~])?)|(?:(?<=[sc]h)|(?<=j))i~y|(?<=[^aiueo])[aiueo]~(?!tsu|k)|~"
)


def romanize(text: str) -> tuple[str, ...]:
    """The folded words of a text, with Chinese and Japanese in Latin letters."""
    if is_east_asian(text):
        text = _KANA.sub(_in_latin, " ".join(pieces(text)).translate(_readings()))
    return tuple(normalized(text).split())


def pieces(text: str) -> list[str]:
    """Splits a text at the word boundaries that have no space."""
    return _WORD_START.split(unicodedata.normalize("NFKC", text))


def is_east_asian(text: str) -> bool:
    """Whether a text has Chinese characters or kana, which `romanize` changes."""
    return not text.isascii() and _EAST_ASIAN.search(text) is not None


@functools.cache
def _readings() -> dict[int, str]:
    lines = map(str.split, _HAN_SOUNDS.read_text(encoding="utf-8").splitlines())
    pinyin = {one: sound for sound, characters in lines for one in characters}
    readings = pinyin | _NUMERALS | dict.fromkeys(_SILENT, "")
    return {ord(character): str(sound) for character, sound in readings.items()}


def _in_latin(kana: re.Match[str]) -> str:
    marked = "".join(map(_kana_sound, kana[0]))
    return _SMALL_KANA.sub(lambda small: (small[1] or "").replace("c", "t"), marked)


@functools.cache
def _kana_sound(kana: str) -> str:
    *kind, sound = unicodedata.name(kana).lower().split()
    return "~" * ("small" in kind) + _HEPBURN.get(sound, sound)
