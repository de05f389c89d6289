"""Spelling variants of a name, as Nominatim indexes them: abbreviations, umlauts, compounds."""

import functools
import re
from collections.abc import Callable

from replaymap.text.folding import words

Words = tuple[str, ...]
Splitter = Callable[[str], Words]
"""`folding.words` or `romanize.romanize`."""

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_HAS_UMLAUT = re.compile(f"[{''.join(map(chr, _UMLAUTS))}]").search
_SHORT = {
    "avenida": "av", "avenue": "ave", "boulevard": "blvd", "drive": "dr", "east": "e",
    "highway": "hwy", "lane": "ln", "mount": "mt", "north": "n", "place": "pl", "road": "rd",
    "saint": "st", "sainte": "ste", "sankt": "st", "south": "s", "square": "sq",
    "strasse": "str", "street": "st", "west": "w",
    "бульвар": "бул", "набережная": "наб", "переулок": "пер", "площадь": "пл",
    "проспект": "пр", "улица": "ул", "шоссе": "ш",
}  # fmt: skip
_SHORT_IN_FRENCH = _SHORT | {"avenue": "av", "boulevard": "bd"}
# Nordic, German and Dutch street names are written as one word or as two.
_ENDINGS = (
    "strasse", "gasse", "platz", "weg", "straat", "gracht", "laan", "plein", "gatan", "vagen",
    "veien", "katu", "tie", "kuja", "aukio", "tori", "puisto", "ranta", "asema",
)  # fmt: skip
_COMPOUND = re.compile(rf"(?<=\w{{3}})( ?)({'|'.join(_ENDINGS)})\b")
_HAS_ENDING = re.compile("|".join(_ENDINGS)).search
_STRASSE = re.compile(r"\Bstrasse\b")
_DIVISIONS = ("特别行政区", "自治区", *"省市区县県都府")
_DIVISION = re.compile(rf"(?<=\S\S)({'|'.join(_DIVISIONS)})$")


@functools.lru_cache(maxsize=1 << 14)
def spellings(name: str, split: Splitter = words) -> tuple[Words, ...]:
    """A name's own words first, then its variants: `Koeln`, `Main St`, `Louvre` of `Louvre (1)`."""
    texts = name.lower().split(";")
    texts += [text.partition("(")[0] for text in texts if "(" in text]
    if not name.isascii():
        texts += [longer for text in texts if (longer := with_umlauts_spelt_out(text)) != text]
    found = [split(text) for text in texts]
    if (
        len(found) == 1
        and _SHORT.keys().isdisjoint(only := found[0])
        and not _HAS_ENDING(" ".join(only))
    ):
        return (only,) if only else ()  # Most names have no variant.
    found += [
        tuple(other.split())
        for text in filter(_HAS_ENDING, map(" ".join, found[:]))
        if (other := _COMPOUND.sub(lambda end: end[2] if end[1] else f" {end[2]}", text)) != text
    ]
    found += [
        tuple(table.get(word, word) for word in spelling)
        for spelling in found
        if len(spelling) > 1 and not _SHORT.keys().isdisjoint(spelling)
        for table in (_SHORT, _SHORT_IN_FRENCH)
    ]
    found += [
        tuple(_STRASSE.sub("str", text).split())
        for text in filter(_STRASSE.search, map(" ".join, found[:]))
    ]
    return tuple(dict.fromkeys(filter(None, found)))


def with_umlauts_spelt_out(name: str) -> str:
    lower = name.lower()
    return lower.translate(_UMLAUTS) if _HAS_UMLAUT(lower) else lower


def without_division(name: str) -> str:
    """`仙台` for `仙台市`: strips the administrative suffix, which people leave out."""
    return _DIVISION.sub("", name) if name.removesuffix("\n").endswith(_DIVISIONS) else name
