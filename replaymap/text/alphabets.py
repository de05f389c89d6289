"""Cyrillic, Greek and hangul in Latin letters, as English texts most often spell them.

Other spellings of Cyrillic and Greek differ by a letter or two, which fuzzy search takes for typos.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Final

from replaymap.text.folding import normalized

CYRILLIC_OR_GREEK: Final = "[Ά-ώЁ-ӹ]"

_CYRILLIC = """
а a, б b, в v, г g, д d, е e, ж zh, з z, и i, й y, к k, л l, м m, н n, о o, п p, р r, с s, т t, у u,
ф f, х kh, ц ts, ч ch, ш sh, щ shch, ъ, ы y, ь, э e, ю yu, я ya, ий y, ый y, і i, ї i, є ye, ґ g,
ў u, ј j, љ lj, њ nj, ћ c, ђ dj, џ dz, ѓ gj, ќ kj, ѕ dz, ә a, ғ g, қ k, ң ng, ө o, ұ u, ү u, һ h
"""
_GREEK = """
α a, β v, γ g, δ d, ε e, ζ z, η i, θ th, ι i, κ k, λ l, μ m, ν n, ξ x, ο o, π p, ρ r, σ s, τ t, υ y,
φ f, χ ch, ψ ps, ω o, ου ou, αυ av, ευ ev, γγ ng
"""
_SPELLINGS = {
    letters: "".join(latin)
    for letters, *latin in map(str.split, f"{_CYRILLIC},{_GREEK}".split(","))
}
_STARTING_A_WORD = {"μπ": "b", "ντ": "d", "γκ": "g"}
_LETTERS = re.compile(
    "|".join([*(rf"\b{one}" for one in _STARTING_A_WORD), *sorted(_SPELLINGS, key=len)[::-1]])
)
_SPELLINGS |= _STARTING_A_WORD
_WORD = re.compile(f"(?:{CYRILLIC_OR_GREEK}[\u0300-\u036f]*)+")
_APOSTROPHE = re.compile(f"(?<={CYRILLIC_OR_GREEK})['’ʼ](?={CYRILLIC_OR_GREEK})")
# Ukrainian, but not Kazakh, reads и as y and г as h.
_IS_UKRAINIAN = re.compile("(?!.*[әғқңөұү]).*[іїєґ]").match
_AS_UKRAINIAN = str.maketrans("иг", "ыһ")

# Unicode names a syllable by its letters. The Revised Romanization spells some as they sound.
_HANGUL_PARTS = re.compile("([^aeiouwy]*)([aeiouwy]+)(.*)")
_INITIALS = {"gg": "kk", "dd": "tt", "bb": "pp", "c": "ch"}
_VOWELS = {"weo": "wo", "yi": "ui"}
_FINALS = {"g": "k", "gg": "k", "lg": "k", "b": "p", "bs": "p", "lm": "m", "ss": "t"}
_FINALS |= dict.fromkeys("dsjch", "t")
# What a syllable's last letter and the next one's first turn into.
_BEFORE_R = {
    "gr": ("g", "n"), "kr": ("ng", "n"), "lr": ("l", "l"), "mr": ("m", "n"), "nr": ("l", "l"),
    "pr": ("m", "n"),
}  # fmt: skip
_WITHIN_A_WORD = _BEFORE_R | {
    last + first: (voiced if first in "aeiouwy" else nasal, first)
    for last, voiced, nasal in (("k", "g", "ng"), ("t", "d", "n"), ("p", "b", "m"), ("l", "r", "l"))
    for first in "aeiouwymn"
}


def transliterated(name: str) -> str:
    """`krasnaya ploshchad` for `Красная площадь`, and "" for a name with no Cyrillic or Greek."""
    if name.isascii() or not _WORD.search(name):
        return ""
    text = _APOSTROPHE.sub("", name.lower())
    return _WORD.sub(_spelt, text.translate(_AS_UKRAINIAN) if _IS_UKRAINIAN(text) else text)


def _spelt(word: re.Match[str]) -> str:
    return _LETTERS.sub(lambda letters: _SPELLINGS[letters[0]], normalized(word[0]))


def with_hangul_spelt(tokens: Sequence[str], *, is_one_word: bool = False) -> list[str]:
    """Each syllable of hangul in Latin letters, and other tokens as they are: 종로 is `jong no`.

    Within one word, more sounds change: 설악산 is `Seoraksan`, but 서울역 is `Seoul` and `yeok`.
    """
    found, changes = list(tokens), _WITHIN_A_WORD if is_one_word else _BEFORE_R
    for at, token in enumerate(tokens):
        if is_hangul(token):
            found[at] = sound = _sound_alone(token)
            before = found[at - 1]
            if at and is_hangul(tokens[at - 1]) and (pair := changes.get(before[-1] + sound[0])):
                found[at - 1 : at + 1] = before[:-1] + pair[0], pair[1] + sound[1:]
    return found


def is_hangul(token: str) -> bool:
    return "가" <= token <= "힣"


@functools.cache
def _sound_alone(syllable: str) -> str:
    parts = _HANGUL_PARTS.fullmatch(unicodedata.name(syllable).lower().split()[-1])
    assert parts
    tables = _INITIALS, _VOWELS, _FINALS
    return "".join(
        table.get(part, part) for table, part in zip(tables, parts.groups(), strict=True)
    )
