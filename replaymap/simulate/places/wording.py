"""The words by which a place can be found, and the index terms that stand for them."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from replaymap.geo import gazetteer
from replaymap.geo.point import Point
from replaymap.providers.records import Place
from replaymap.simulate.postings import term
from replaymap.text.folding import fold, is_han, words
from replaymap.text.spellings import Words, spellings, without_division

# The index's fields.
NAME: Final = "n"
"""A word of a name."""
ADDRESS: Final = "a"
"""A word of the address."""
WHOLE: Final = "w"
"""A whole name, without spaces."""
LOCALITY: Final = "l"
"""The same, of a street or an area."""
START: Final = "s"
"""The first few letters of a word of a name."""
SMUDGED: Final = "m"
"""A whole name with every third letter left out."""
HOUSE: Final = "h"
KIND: Final = "k"
"""A word of the category."""
CATEGORY: Final = "c"
"""The tag or its key. With no text, any named place but a street or a town."""
COUNTRY: Final = "y"
AREA: Final = "r"
"""A town or larger area in the address. With no text, an address that names no town."""

LONGEST_START: Final = 4
SHORTEST_SMUDGED: Final = 7

# Commas and postcodes, between which a printed address has its towns.
_LINE_BREAK = re.compile(r"\s*[,\d][-,\d\s]*")

TOWN_PARTS: Final = ("city", "town", "village", "municipality")
_AREA_PARTS = {
    *TOWN_PARTS,
    *("borough", "city_district", "district", "suburb", "county", "state_district"),
    *("state", "province", "region", "country", "adcode", "citycode"),
}
_AREA_TAGS = {f"addr:{part}" for part in _AREA_PARTS}


@dataclass(slots=True)
class Wording:
    place: Place
    names: set[Words]
    name_words: set[str]
    address: frozenset[Words]
    address_words: frozenset[str]
    house_numbers: frozenset[Words]

    @property
    def kind_words(self) -> Words:
        return _words(self.place.category.partition("=")[2])

    @property
    def is_locality(self) -> bool:
        return (self.place.rank or 30) < 28


def wording_of(place: Place) -> Wording:
    names = {*spellings(place.name)}
    for name in place.names.values():
        names.update(spellings(name))
    if (place.rank or 30) < 20:
        names.update(map(words, map(without_division, _names_in_han(place))))
    address, address_words = _address_wording(_address_texts(place))
    houses = _house_numbers(place.address.get("house_number", ""))
    if houses:
        address_words = address_words.union(*houses)
    return Wording(place, names, set().union(*names), address, address_words, houses)


def terms_of(wording: Wording) -> set[int]:
    place = wording.place
    terms = {*_category_terms(place.category)}
    for word in wording.name_words:
        terms.update(_name_word_terms(word))
    terms.update(map(_address_term, wording.address_words))
    for name in wording.names:
        terms.add(term(WHOLE, "".join(name)))
        terms.update(smudged_terms(name))
        if wording.is_locality:
            terms.add(term(LOCALITY, "".join(name)))
    terms.update(term(HOUSE, number[0]) for number in wording.house_numbers)
    for part, text in place.address.items():
        if part in _AREA_PARTS:
            terms.add(area_term(text))
    if place.address.keys().isdisjoint(TOWN_PARTS):
        terms.add(term(AREA, ""))
        terms.update(map(area_term, filter(None, _LINE_BREAK.split(place.address_line))))
    if is_sight(place):
        terms.add(term(CATEGORY, ""))
    if code := place.address.get("country_code"):
        terms.add(term(COUNTRY, code.lower()))
    elif point := place.point:
        terms.add(_country_term(round(point.lat, 1), round(point.lon, 1)))
    return terms


def is_sight(place: Place) -> bool:
    """Whether a search of the surroundings lists it unasked: not a street, town or bare house."""
    is_address = (place.rank or 30) < 28 and place.category.startswith(
        ("highway=", "place=", "boundary=", "landuse=", "railway=")
    )
    return bool(place.label) and not is_address


@functools.lru_cache(maxsize=1 << 14)
def area_term(name: str) -> int:
    return term(AREA, fold(without_division(name.strip())))


def smudged_terms(name: Words) -> list[int]:
    """One of these is the same for a name and for that name with a letter misread."""
    text = " ".join(name)
    if len(text) < SHORTEST_SMUDGED:
        return []
    a, b, c = text[0::3], text[1::3], text[2::3]
    return [term(SMUDGED, kept) for kept in (f"|{b}|{c}", f"{a}||{c}", f"{a}|{b}|")]


def _names_in_han(place: Place) -> Iterator[str]:
    for text in (place.name, *place.names.values()):
        if not text.isascii():
            yield from (name for name in text.split(";") if is_han(name))


def _address_texts(place: Place) -> tuple[str, ...]:
    texts = [text for part, text in place.address.items() if part != "house_number"]
    if (place.rank or 30) < 28 and texts and texts[0] == place.label:
        del texts[0]  # A street or an area is not in itself.
    if place.address_line:
        texts += place.address_line.split(", ")
    texts += (place.tags[key] for key in _AREA_TAGS.intersection(place.tags))
    return tuple(texts)


@functools.lru_cache(maxsize=1 << 14)
def _address_wording(texts: tuple[str, ...]) -> tuple[frozenset[Words], frozenset[str]]:
    parts = frozenset(itertools.chain.from_iterable(map(spellings, texts)))
    return parts, frozenset().union(*parts)


@functools.lru_cache(maxsize=1 << 12)
def _house_numbers(text: str) -> frozenset[Words]:
    """`12a` and `12 a` are one house, as are `1` and `1号`, and `3;5` is two."""
    found = set()
    for number in filter(None, map(_words, re.split("[;,]", text))):
        joined = "".join(number)
        found |= {number, words(re.sub(r"(\d)(?=[^\d ])", r"\1 ", " ".join(number)))}
        if len(number) == 2 and not number[1].isdecimal():
            found.add(number[:1] if number[1] == "号" else (joined,))
    return frozenset(found)


_words = functools.lru_cache(maxsize=1 << 12)(words)


@functools.lru_cache(maxsize=1 << 17)
def _name_word_terms(word: str) -> tuple[int, ...]:
    lengths = range(1, min(len(word), LONGEST_START + 1))
    return term(NAME, word), *(term(START, word[:length]) for length in lengths)


@functools.lru_cache(maxsize=1 << 17)
def _address_term(word: str) -> int:
    return term(ADDRESS, word)


@functools.lru_cache(maxsize=1 << 17)
def _country_term(lat: float, lon: float) -> int:
    return term(COUNTRY, gazetteer.nearest_town(Point(lat, lon)).country_code)


@functools.lru_cache(maxsize=1 << 12)
def _category_terms(category: str) -> tuple[int, ...]:
    key, _, value = category.partition("=")
    tags = (term(CATEGORY, text) for text in (category, key) if text)
    return *tags, *(term(KIND, word) for word in words(value))
