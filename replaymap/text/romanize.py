"""Transliteration of Chinese and Japanese into Latin letters, by Nominatim's rules.

A Chinese character becomes its pinyin, so that homophones match, and kana become Hepburn. A word
ends only before a Chinese character, and not next to a number: `2号馆` is `2hao guan`.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from replaymap.text.alphabets import with_hangul_spelt
from replaymap.text.folding import HAN, normalized
from replaymap.text.lexicon import data_rows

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


def syllables(tokens: Sequence[str]) -> tuple[str, ...]:
    """How people spell each token of `tokens.tokenize` in Latin letters: 银行 is `yin hang`."""
    pinyin, phrases = _pinyin(), _phrases()
    found = [
        pinyin.get(token) or ("" if token in _SILENT else _KANA.sub(_marked, token))
        for token in with_hangul_spelt(tokens)
    ]
    for at, pair in enumerate(itertools.pairwise(tokens)):
        if irregular := phrases.get("".join(pair)):
            found[at : at + 2] = irregular
    return tuple(found)


def join_syllables(parts: Iterable[str]) -> str:
    """One word from `syllables`, in which small kana have changed their neighbours."""
    text = "".join(parts)
    if "~" not in text:
        return text
    return _SMALL_KANA.sub(lambda small: (small[1] or "").replace("c", "t"), text)


@functools.cache
def _pinyin() -> dict[str, str]:
    return {one: sound for sound, characters in data_rows("han-sounds.txt") for one in characters}


@functools.cache
def _phrases() -> dict[str, list[str]]:
    return {pair: sounds for pair, *sounds in data_rows("han-phrases.txt")}


@functools.cache
def _readings() -> dict[int, str]:
    readings = _pinyin() | _NUMERALS | dict.fromkeys(_SILENT, "")
    return {ord(character): str(sound) for character, sound in readings.items()}


def _in_latin(kana: re.Match[str]) -> str:
    return join_syllables(map(_kana_sound, kana[0]))


def _marked(kana: re.Match[str]) -> str:
    return _kana_sound(kana[0])


@functools.cache
def _kana_sound(kana: str) -> str:
    *kind, sound = unicodedata.name(kana).lower().split()
    return "~" * ("small" in kind) + _HEPBURN.get(sound, sound)
