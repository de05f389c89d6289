"""Words as Nominatim hears them, which differs from `folding.words` in Chinese and Japanese.

A Chinese character counts as its pinyin, so that any character of the same sound matches it. A
word ends only before such a character, and not next to a number: `2号馆` is `2hao guan`.
"""

import functools
import re
from pathlib import Path

from replaymap.text.folding import HAN, normalized

_HAN_SOUNDS = Path(__file__).parents[1] / "data" / "han-sounds.txt"
_DIGITS = str.maketrans("零〇一二三四五六七八九", "00123456789", "ー々")
_WORD_START = re.compile(f"(?<![0-9])(?=[{HAN}])")
_EAST_ASIAN = re.compile(f"[{HAN}ぁ-ヿｦ-ﾟ]")


def sounds(text: str) -> tuple[str, ...]:
    spaced = _WORD_START.sub(" ", normalized(text).translate(_DIGITS))
    return tuple(spaced.translate(_readings()).split() if is_east_asian(text) else spaced.split())


def is_east_asian(text: str) -> bool:
    """Whether its sounds can differ from its words."""
    return not text.isascii() and _EAST_ASIAN.search(text) is not None


@functools.cache
def _readings() -> dict[int, str]:
    as_hiragana = {code: chr(code - 0x60) for code in range(ord("ァ"), ord("ヶ") + 1)}
    lines = map(str.split, _HAN_SOUNDS.read_text(encoding="utf-8").splitlines())
    return as_hiragana | {ord(one): sound for sound, characters in lines for one in characters}
