"""Cyrillic, Greek and hangul in Latin letters, as English texts most often spell them.

Other systems differ by a letter or two in a word, which fuzzy search takes for typos.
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
_HAS_LETTERS = re.compile(CYRILLIC_OR_GREEK).search

# Unicode names a syllable by its letters. The Revised Romanization spells some as they sound.
_HANGUL_PARTS = re.compile("([^aeiouwy]*)([aeiouwy]+)(.*)")
_INITIALS = {"gg": "kk", "dd": "tt", "bb": "pp", "c": "ch"}
_VOWELS = {"weo": "wo", "yi": "ui"}
_FINALS = {"g": "k", "gg": "k", "lg": "k", "b": "p", "bs": "p", "lm": "m", "ss": "t"}
_FINALS |= dict.fromkeys("dsjch", "t")
_BEFORE_R = {
    "g": ("g", "n"), "k": ("ng", "n"), "l": ("l", "l"), "m": ("m", "n"), "n": ("l", "l"),
    "p": ("m", "n"),
}  # fmt: skip
"""What a syllable's last letter, and an `r` that follows it, turn into."""


def transliterated(name: str) -> str:
    """`krasnaya ploshchad` for `Красная площадь`, and "" for a name with no Cyrillic or Greek."""
    if name.isascii() or not _HAS_LETTERS(name):
        return ""
    return _LETTERS.sub(lambda letters: _SPELLINGS[letters[0]], normalized(name))


def with_hangul_spelt(tokens: Sequence[str]) -> list[str]:
    """Each syllable of hangul in Latin letters, and other tokens as they are: 종로 is `jong no`."""
    found = list(tokens)
    for at, token in enumerate(tokens):
        if _is_hangul(token):
            found[at] = sound = _sound_alone(token)
            if sound[0] == "r" and at and _is_hangul(tokens[at - 1]):
                before = found[at - 1]
                last, first = _BEFORE_R.get(before[-1], (before[-1], "r"))
                found[at - 1 : at + 1] = before[:-1] + last, first + sound[1:]
    return found


def _is_hangul(token: str) -> bool:
    return "가" <= token <= "힣"


@functools.cache
def _sound_alone(syllable: str) -> str:
    parts = _HANGUL_PARTS.fullmatch(unicodedata.name(syllable).lower().split()[-1])
    assert parts
    tables = _INITIALS, _VOWELS, _FINALS
    return "".join(
        table.get(part, part) for table, part in zip(tables, parts.groups(), strict=True)
    )
