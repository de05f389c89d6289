"""Unicode folding (case, accents, width, traditional Chinese) and word splitting."""

import functools
import re
import unicodedata
from pathlib import Path
from typing import Final

_HAN_VARIANTS = Path(__file__).parents[1] / "data" / "han-variants.txt"
HAN: Final = "々〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Chinese has no spaces, so each character is a word. Other scripts' words end where it starts.
_WORD = re.compile(f"[{HAN}]|[^ {HAN}]+")
_IS_HAN = re.compile(f"[{HAN}]").match

# Letters that Unicode does not take apart.
_PLAIN = {
    "æ": "ae", "ð": "d", "đ": "d", "ħ": "h", "ı": "i", "ł": "l", "ø": "o", "œ": "oe", "þ": "th",
    "ə": "e", "ё": "е", "أ": "ا", "إ": "ا", "آ": "ا", "ʼ": " ", "ʻ": "", "ـ": "",
}  # fmt: skip
# In other scripts a mark makes another letter: й is not и, nor ズ ス.
_MARKS_ARE_OPTIONAL = ("LATIN", "GREEK", "COMBINING", "ARABIC", "HEBREW", "VARIATION")


class _Folded(dict[int, str]):
    """A table for `str.translate` that folds each character on first use."""

    def __missing__(self, code: int) -> str:
        self[code] = folded = _fold_character(chr(code))
        return folded


_FOLDED = _Folded()


def normalized(text: str) -> str:
    """A text without case, accents, width or traditional forms, and with spaces for punctuation."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_FOLDED)


def words(text: str) -> tuple[str, ...]:
    return tuple(normalized(text).split() if text.isascii() else _WORD.findall(normalized(text)))


def fold(text: str) -> str:
    """Equal for texts that have the same words in the same order."""
    return " ".join(words(text))


def is_han(word: str) -> bool:
    return _IS_HAN(word) is not None


def _fold_character(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    if is_han(character):
        return _simplified().get(character, character)
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category[0] not in "LMN":
        return "" if category == "Cf" else " "
    if not unicodedata.name(character, "").startswith(_MARKS_ARE_OPTIONAL):
        return character
    parts = unicodedata.normalize("NFD", character)
    return "".join(_PLAIN.get(part, part) for part in parts if unicodedata.category(part) != "Mn")


@functools.cache
def _simplified() -> dict[str, str]:
    return dict(zip(*_HAN_VARIANTS.read_text(encoding="utf-8").split(), strict=True))
