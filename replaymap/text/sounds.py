"""Words as Nominatim hears them, which differs from `folding.words` in Chinese and Japanese.

A Chinese character counts as its pinyin, so that any character of the same sound matches it, and
kana as their Latin letters. A word ends only before a Chinese character, and not next to a number:
`2号馆` is `2hao guan`.
"""

import functools
import re
import unicodedata
from pathlib import Path

from replaymap.text.folding import HAN, normalized

_HAN_SOUNDS = Path(__file__).parents[1] / "data" / "han-sounds.txt"
_DIGITS = str.maketrans("零〇一二三四五六七八九", "00123456789", "ー々〆ゝゞヽヾ")
_WORD_START = re.compile(f"(?<![0-9])(?=[{HAN}])")
_EAST_ASIAN = re.compile(f"[{HAN}ぁ-ヿｦ-ﾟ]")
_HEPBURN = {"si": "shi", "ti": "chi", "tu": "tsu", "hu": "fu", "zi": "ji", "di": "dji", "du": "dzu"}
# A small kana is marked `~`. It takes the place of the vowel before it, or doubles a consonant.
_SMALL_KANA = re.compile(
    r"~tsu(?=([^aiueo~\s])?)|(?:(?<=[sc]h)|(?<=j))i~y|(?<=[^aiueo\s])[aiueo]~(?!tsu)|~"
)


def sounds(text: str) -> tuple[str, ...]:
    spaced = _WORD_START.sub(" ", normalized(text).translate(_DIGITS))
    if is_east_asian(text):
        spaced = spaced.translate(_readings())
        spaced = _SMALL_KANA.sub(lambda small: (small[1] or "").replace("c", "t"), spaced)
    return tuple(spaced.split())


def is_east_asian(text: str) -> bool:
    """Whether its sounds can differ from its words."""
    return not text.isascii() and _EAST_ASIAN.search(text) is not None


@functools.cache
def _readings() -> dict[int, str]:
    kana = {
        code: _kana_sound(chr(code)) for code in (*range(0x3041, 0x3097), *range(0x30A1, 0x30FB))
    }
    lines = map(str.split, _HAN_SOUNDS.read_text(encoding="utf-8").splitlines())
    return kana | {ord(one): sound for sound, characters in lines for one in characters}


def _kana_sound(kana: str) -> str:
    *kind, sound = unicodedata.name(kana).lower().split()
    return "~" * ("small" in kind) + _HEPBURN.get(sound, sound)
