"""The tokenizer of fuzzy search, and the keys under which two spellings of a name are equal.

A token is a word, a number, or one character of Chinese, Japanese or Korean (CJK). Its stem is its
usual abbreviation, so `Third Avenue` and `3rd Ave` have the same stems.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Final

from replaymap.text.folding import HAN, normalized

Tokens = tuple[str, ...]

_CJK = f"{HAN}ぁ-ヿ가-힣"
_TOKEN = re.compile(rf"[{_CJK}]|\d+(?:st|nd|rd|th)\b|\d+|[^\d {_CJK}]+")
_POSSESSIVE = re.compile(r"['’`´](?=[sS]\b)")
_IS_CJK = re.compile(f"[{_CJK}]").match

# In each group, the first is the stem of the rest.
_STREET_TYPES = """
st street saint sankt ulitsa, ave avenue av avenida avinguda avda prospekt, rd road,
blvd boulevard bd bulevar bulvar, ln lane pereulok, pl place plaza placa, sq square ploshchad,
hwy highway shosse, pkwy parkway pky, ct court, ter terrace, cir circle, expy expressway,
tpke turnpike, aly alley, str strasse, way, rue, rua, via, dr drive doctor,
calle carrer, ctra carretera, ул улица, пр проспект просп, пер переулок, бул бульвар,
наб набережная, пл площадь, ш шоссе, 路, 街
"""
_DIRECTIONS = """
n north, s south, e east, w west, ne northeast, nw northwest, se southeast, sw southwest
"""
_OTHER_WORDS = """
mt mount, ft fort, ste sainte, ctr center centre, univ university, inst institute, natl national,
intl international, dept department, bldg building, stn station, theater theatre, co company,
hts heights, jr junior, tech technology, hosp hospital, bros brothers, harbor harbour, ケ ヶ ヵ
"""
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_FUNCTION_WORDS = """
a an and at by da das de del della dels der des di die do dos du et for i il in l la le les
of on the und y d и в на 的 の
"""


def _groups(table: str) -> list[list[str]]:
    return [group.split() for group in table.split(",")]


_STEMS = {
    **{
        word: group[0]
        for table in (_STREET_TYPES, _DIRECTIONS, _OTHER_WORDS)
        for group in _groups(table)
        for word in group
    },
    **{word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)},
    **{numeral: str(number) for number, numeral in enumerate("一二三四五六七八九", 1)},
}

STEMMED_WORDS: Final = frozenset(_STEMS)
STEMMED_ENDINGS: Final = r"^\p{Nd}.*[stndrh]$|strasse$"
"""Any token that is not among those, and lacks these, is its own `stem`."""
ABBREVIATED: Final = {word: short for word, short in _STEMS.items() if len(word) > 4}
"""The long words whose stem is an abbreviation."""
STREET_TYPES: Final = frozenset(group[0] for group in _groups(_STREET_TYPES))
DIRECTIONS: Final = frozenset(group[0] for group in _groups(_DIRECTIONS))
FUNCTION_WORDS: Final = frozenset(_FUNCTION_WORDS.split())
"""Articles and prepositions, which carry almost no weight in a name. `Los` starts names."""
UNKEYED_WORDS: Final = frozenset({"and", "the"})


def tokenize(text: str) -> Tokens:
    """A text's folded tokens. `McDonald's` is one, and `&` is `and`."""
    if text.isascii() and text.replace(" ", "").isalpha():
        return tuple(text.lower().split())
    return tuple(_TOKEN.findall(normalized(_POSSESSIVE.sub("", text).replace("&", " and "))))


@functools.lru_cache(maxsize=1 << 15)
def stem(token: str) -> str:
    if token[0].isdecimal():
        return token.rstrip("stndrh")
    return _STEMS.get(token) or (token[:-4] if token.endswith("strasse") else token)


def key_of_stems(stems: Iterable[str]) -> str:
    """Equal for names that differ only in spaces, abbreviations, `and` and `the`."""
    return "".join(itertools.filterfalse(UNKEYED_WORDS.__contains__, stems))


def key_of_text(text: str) -> str:
    return key_of_stems(map(stem, tokenize(text)))


def initials(tokens: Sequence[str]) -> str:
    """The first letters of a name's words, without function words: `ucla`."""
    return "".join([token[0] for token in tokens if token not in FUNCTION_WORDS])


@functools.lru_cache(maxsize=1 << 14)
def is_cjk(token: str) -> bool:
    return token >= "々" and _IS_CJK(token) is not None
