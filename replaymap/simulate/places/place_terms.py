"""The index terms of a place for Nominatim's dialect, and the fields that they are filed under."""

import functools
import re
from typing import Final

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.simulate.places.filters import AREA_PARTS, address_texts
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

AREA_TAGS: Final = frozenset(f"addr:{part}" for part in AREA_PARTS)


class PlaceTerms:
    """A place's tokenized names and address. The address is tokenized on first use."""

    def __init__(self, place: Place, split: Splitter = words) -> None:
        self.place, self._split = place, split
        self.names: set[Words] = set()
        for name in (place.name, *place.names.values()):
            self.names.update(spellings(name, split))
            if place.effective_rank < ranks.HAMLET:
                self.names.update(names_without_division(name, split))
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
        texts = address_texts(self.place, "house_number", AREA_TAGS)
        return frozenset().union(*(spellings(text, self._split) for text in texts))

    @functools.cached_property
    def address_words(self) -> frozenset[str]:
        return frozenset().union(*self.address, *self.house_numbers)

    @functools.cached_property
    def house_numbers(self) -> frozenset[Words]:
        number, road = (self.place.address.get(part, "") for part in ("house_number", "road"))
        return house_numbers(house_number_on(number, road), self._split)

    @property
    def is_locality(self) -> bool:
        return self.place.effective_rank < ranks.ADDRESS


@functools.lru_cache(maxsize=1 << 14)
def postcode_term(code: str) -> int:
    """The same whatever its case, spaces and hyphens."""
    return term(_POSTCODE, "".join(words(code)))


def reach_m(place: Place) -> float:
    """How far around a village or a suburb that has no outline its name is good for an address."""
    return reach_of(place.origin, place.category, place.effective_rank, place.extent is not None)


def reach_of(origin: str, category: str, rank: int, has_extent: bool) -> float:
    is_point = origin == "osm" and category.startswith("place=") and not has_extent
    return ranks.reach_at(rank) if is_point and ranks.VILLAGE <= rank < ranks.STREET else 0


def names_without_division(text: str, split: Splitter) -> list[Words]:
    """What people call a large place with a Chinese or Japanese name."""
    names = () if text.isascii() else filter(is_han, text.split(";"))
    return [split(without_division(name)) for name in names]


def house_number_on(number: str, road: str) -> str:
    """As it is written on that road."""
    return f"{number}号" if number.isdecimal() and is_han(road) else number


@functools.lru_cache(maxsize=1 << 12)
def house_numbers(text: str, split: Splitter) -> frozenset[Words]:
    """`12a` and `12 a` are one house, as are `1` and `1号`, and `3;5` is two."""
    found: set[Words] = set()
    for number in re.split("[;,]", text):
        parted = re.sub(r"(\d)(?=[^\W\d])", r"\1 ", number)
        joined = re.sub(r"(?<=\d) (?=[^\W\d]\b)", "", number)
        found.update(map(split, (number, parted, joined, re.sub("[号號]$", "", number))))
    return frozenset(found - {()})
