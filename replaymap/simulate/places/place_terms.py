"""The index terms of a place for Nominatim's dialect, and the fields that they are filed under."""

import functools
import re
from collections.abc import Collection, Iterator
from typing import Final

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.simulate.places.filters import AREA_PARTS
from replaymap.simulate.postings import term
from replaymap.text.folding import is_han, words
from replaymap.text.romanize import is_east_asian, romanize
from replaymap.text.spellings import Splitter, Words, spellings, without_division

# The index's fields.
NAME: Final = "n"
"""A word of a name."""
ADDRESS: Final = "a"
"""A word of the address."""
ROMANIZED_NAME: Final = "N"
ROMANIZED_ADDRESS: Final = "A"
"""The same two after transliteration, where that changes them."""
WHOLE: Final = "w"
"""A whole name, without spaces."""
BUILDING: Final = "b"
"""The same, of the building that a place is in."""
LOCALITY: Final = "l"
"""The same, of a street or an area. With no text, any of those."""
ADDRESS_PART: Final = "d"
"""The same, of a part of the address."""
OTHER_NAME: Final = "o"
"""A word of a street's or an area's names that the addresses in it do not show."""
HOUSE: Final = "h"
"""A house number, without spaces, or its first word."""
_POSTCODE = "z"

_AREA_TAGS = {f"addr:{part}" for part in AREA_PARTS}


class PlaceTerms:
    """A place's tokenized names and address. The address is tokenized on first use."""

    def __init__(self, place: Place, split: Splitter = words) -> None:
        self.place, self._split = place, split
        self.names = {*spellings(place.name, split)}
        for name in place.names.values():
            self.names.update(spellings(name, split))
        if place.effective_rank < ranks.HAMLET:
            self.names.update(map(split, map(without_division, _names_in_han(place))))
        self.name_words = set[str]().union(*self.names)

    @property
    def romanized(self) -> "PlaceTerms":
        """The same place transliterated. For most places it is this object."""
        return self._romanized or self

    @functools.cached_property
    def _romanized(self) -> "PlaceTerms | None":
        place = self.place
        texts = *place.names.values(), *place.address.values(), *place.tags.values()
        is_different = is_east_asian("".join((place.name, place.address_line, *texts)))
        return PlaceTerms(place, romanize) if is_different else None

    @functools.cached_property
    def address(self) -> frozenset[Words]:
        return frozenset().union(
            *(spellings(text, self._split) for text in _address_texts(self.place))
        )

    @functools.cached_property
    def address_words(self) -> frozenset[str]:
        return frozenset().union(*self.address, *self.house_numbers)

    @functools.cached_property
    def house_numbers(self) -> frozenset[Words]:
        number = self.place.address.get("house_number", "")
        if number.isdecimal() and is_han(self.place.address.get("road", "")):
            number += "号"
        return _house_numbers(number, self._split)

    @property
    def is_locality(self) -> bool:
        return self.place.effective_rank < ranks.ADDRESS

    def terms(self) -> set[int]:
        return _terms_of(self)


def _terms_of(entry: PlaceTerms) -> set[int]:
    place = entry.place
    terms = set(_whole_terms(entry, words))
    terms.update(map(_name_term, entry.name_words), *map(_text_terms, _address_texts(place)))
    for number in entry.house_numbers:
        terms.update(map(_address_term, number))
    if (romanized := entry.romanized) is not entry:
        terms.update(_whole_terms(romanized, romanize), map(_part_term, romanized.address))
        terms.update(term(ROMANIZED_NAME, word) for word in romanized.name_words - entry.name_words)
        terms.update(
            term(ROMANIZED_ADDRESS, word) for word in romanized.address_words - entry.address_words
        )
    if entry.is_locality:
        unshown = romanized.name_words.difference(() if reach_m(place) else romanize(place.label))
        terms.update(term(OTHER_NAME, word) for word in unshown)
    if entry.is_locality:
        terms.add(term(LOCALITY, ""))
    if postcode := place.address.get("postcode"):
        terms.add(postcode_term(postcode))
    return terms


@functools.lru_cache(maxsize=1 << 14)
def postcode_term(code: str) -> int:
    """The same whatever its case, spaces and hyphens."""
    return term(_POSTCODE, "".join(words(code)))


def _whole_terms(entry: PlaceTerms, split: Splitter) -> list[int]:
    place = entry.place
    terms = []
    borrowed: Collection[Words] = ()
    if place.name and (building := place.names.get("addr:housename")):
        borrowed = {*spellings(building, split)}.difference(spellings(place.name, split))
    for name in entry.names:
        terms.append(term(BUILDING if name in borrowed else WHOLE, "".join(name)))
        if entry.is_locality:
            terms.append(term(LOCALITY, "".join(name)))
    for number in entry.house_numbers:
        terms += term(HOUSE, number[0]), term(HOUSE, "".join(number))
    return terms


def reach_m(place: Place) -> float:
    """How far around a village or a suburb that has no outline its name is good for an address."""
    is_point = place.origin == "osm" and place.category.startswith("place=") and not place.extent
    return (
        ranks.reach_at(rank)
        if is_point and ranks.VILLAGE <= (rank := place.effective_rank) < ranks.STREET
        else 0
    )


def _names_in_han(place: Place) -> Iterator[str]:
    for text in (place.name, *place.names.values()):
        if not text.isascii():
            yield from (name for name in text.split(";") if is_han(name))


def _address_texts(place: Place) -> tuple[str, ...]:
    texts = [text for part, text in place.address.items() if part != "house_number"]
    if place.effective_rank < ranks.ADDRESS and texts and texts[0] == place.label:
        del texts[0]  # A street or an area is not in itself.
    if place.address_line:
        texts += place.address_line.split(", ")
    texts += (place.tags[key] for key in _AREA_TAGS.intersection(place.tags))
    return tuple(texts)


@functools.lru_cache(maxsize=1 << 12)
def _house_numbers(text: str, split: Splitter) -> frozenset[Words]:
    """`12a` and `12 a` are one house, as are `1` and `1号`, and `3;5` is two."""
    found: set[Words] = set()
    for number in re.split("[;,]", text):
        parted = re.sub(r"(\d)(?=[^\W\d])", r"\1 ", number)
        joined = re.sub(r"(?<=\d) (?=[^\W\d]\b)", "", number)
        found.update(map(split, (number, parted, joined, re.sub("[号號]$", "", number))))
    return frozenset(found - {()})


_name_term = functools.lru_cache(maxsize=1 << 17)(functools.partial(term, NAME))
_address_term = functools.lru_cache(maxsize=1 << 17)(functools.partial(term, ADDRESS))


@functools.lru_cache(maxsize=1 << 16)
def _text_terms(text: str) -> list[int]:
    """The terms of one part of an address, which many places share."""
    parts = spellings(text, words)
    return [*map(_part_term, parts), *(_address_term(word) for part in parts for word in part)]


@functools.lru_cache(maxsize=1 << 16)
def _part_term(part: Words) -> int:
    return term(ADDRESS_PART, "".join(part))
