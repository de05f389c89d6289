"""A place as fuzzy search sees it: tokenized names and an address, and the keys of its terms.

`indexing.fuzzy_terms` applies these rules to whole columns.
"""

import functools
import itertools
import re
from collections.abc import Sequence
from typing import Any, Final, TypeVar

import msgspec
from numpy.typing import NDArray

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.simulate.places.filters import AREA_PARTS, address_texts
from replaymap.simulate.postings import term
from replaymap.text.alphabets import is_hangul, transliterated, with_hangul_spelt
from replaymap.text.lexicon import brands
from replaymap.text.romanize import join_syllables, syllables
from replaymap.text.spellings import with_umlauts_spelt_out, without_division
from replaymap.text.tokens import (
    DIRECTIONS,
    STREET_TYPES,
    UNKEYED_WORDS,
    Tokens,
    initials,
    is_cjk,
    key_of_stems,
    stem,
    tokenize,
)

# The index's fields.
NAME: Final = "n"
"""A token of a name, or a bigram of CJK characters."""
ADDRESS: Final = "a"
"""The same, of the address or of a descriptive tag."""
PREFIX: Final = "s"
"""The first letters of a word of a name."""
WHOLE: Final = "w"
"""The key of a whole name, or one of its aliases."""
TYPO: Final = "m"
"""Half of the letters of a whole name. See `typo_terms`."""
STREET: Final = "l"
"""The key of a street's name, with or without its type."""
HOUSE: Final = "h"
"""The key of a street's name without its type, and a house number."""
TOWN: Final = "r"
"""The key of the town in an address."""
PHONE: Final = "t"
"""The last digits of a phone number."""

# An alias is a key with one of these marks.
BRAND, SOUND, INITIALS = "#", "~", "^"

LONGEST_PREFIX: Final = 3
PHONE_DIGITS: Final = 6
PHONE_ENDINGS: Final = PHONE_DIGITS, 8
"""The shorter finds a local number, and the longer tells the world's numbers apart."""

BUILDING_WEIGHT = 0.5
_NAME_WEIGHTS = {"addr:housename": BUILDING_WEIGHT, "brand": 0.95, "old_name": 0.85, "iata": 0.9}
_OTHER_NAME_WEIGHT, _CODE_WEIGHT, _SHORTENED_WEIGHT = 0.97, 0.6, 0.93
_DESCRIPTIVE_TAGS = (
    "cuisine",
    "religion",
    "denomination",
    "sport",
    "operator",
    "branch",
    "category",
)
ADDRESS_TAGS = frozenset(
    (*_DESCRIPTIVE_TAGS, *(f"addr:{part}" for part in (*AREA_PARTS, "quarter", "full")))
)
PHONE_TAGS = ("phone", "contact:phone", "mobile", "contact:mobile")
_QUALIFIER = re.compile(r"\s*[(（]| [-–|] ")
_NUMBER = r"\d+(?:-\d+)?[A-Za-z]?"
STREET_ADDRESSES: Final = (
    re.compile(rf"(?P<number>{_NUMBER}) (?P<road>.{{3,}})"),
    re.compile(rf"(?P<road>\D{{3,}}) (?P<number>{_NUMBER})"),
    re.compile(rf"(?:.*[区县镇])?(?P<road>\D+?[路街道巷])(?P<number>{_NUMBER})[号弄].*"),
)
_LATIN_1 = "".join(map(chr, range(0xC0, 0x100)))
_ACCENTED = "".join(one for one in _LATIN_1 if with_umlauts_spelt_out(one) == one.lower())
HAS_VARIANTS: Final = rf"[^\x00-\x7f{_ACCENTED}]|[;(|]| - "
"""A pattern for the names that may have any `variant_texts` but themselves."""
_LONGEST_BRAND = 8
SHORT_BRAND_BYTES: Final = 6
FIRST_CJK: Final = "々"
SHORTEST_TYPO_KEYS: Final = 6, 3
"""In other scripts, and in CJK."""
LONGEST_TYPO_KEY: Final = 60
TYPO_PAIRS: Final = tuple(itertools.combinations(range(4), 2))

_Terms = TypeVar("_Terms", int, NDArray[Any])


class Name(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """One tokenized name or part of an address."""

    tokens: Tokens
    stems: Tokens
    key: str
    is_cjk: bool
    joined: str
    """The tokens without spaces."""

    @property
    def street_key(self) -> str:
        return street_key(self.stems) or self.key


class Document:
    """A place with its names and its address, which are tokenized on first use."""

    __slots__ = ("_address", "_names", "place")

    def __init__(self, place: Place) -> None:
        self.place = place
        self._names: dict[Name, float] | None = None
        self._address: list[Name] | None = None

    @property
    def weighted_names(self) -> dict[Name, float]:
        """Each name with the weight of a match: 1 for the main name, and less for others."""
        if self._names is None:
            place, names = self.place, _variants(self.place.name).copy()
            others = [*place.names.items()]
            if latin := transliterated(place.name):
                others.append(("name:Latn", latin))
            for role, text in others:
                weight = name_weight(role) if place.name else 1
                for name, own in _variants(text).items():
                    if weight * own > names.get(name, 0):
                        names[name] = weight * own
            if not names and place.address_line and not self.house:
                # A geocoder's reply for a town or a park has its name only in the address.
                first = name_of(place.address_line.partition(",")[0])
                names = {first: _SHORTENED_WEIGHT} if first.key else {}
            self._names = names
        return self._names

    @property
    def names(self) -> set[Tokens]:
        return {name.tokens for name in self.weighted_names}

    @property
    def address(self) -> list[Name]:
        """The parts of the address, and the tags that describe the place."""
        if self._address is None:
            texts = address_texts(self.place, "country_code", ADDRESS_TAGS)
            self._address = [name for text in dict.fromkeys(texts) for name in _address_part(text)]
        return self._address

    @property
    def house(self) -> tuple[Name, list[Name]] | None:
        """The street and the house numbers, which a one-line address has in its first parts."""
        address = self.place.address
        road, number = address.get("road", ""), address.get("house_number", "")
        if not number and (line := self.place.address_line):
            parts = line.split(", ", 2)[:2]
            road, number = next(filter(None, map(street_address, parts)), (road, number))
        numbers = house_numbers(number)
        return (name_of(road), numbers) if numbers and name_of(road).key else None

    @property
    def phones(self) -> list[str]:
        """The digits of each phone number."""
        tags = self.place.tags
        return [phone for key in PHONE_TAGS if key in tags for phone in phones_in(tags[key])]

    @property
    def is_street(self) -> bool:
        place = self.place
        return place.effective_rank in (ranks.STREET, ranks.PATH) and "highway=" in place.category


@functools.lru_cache(maxsize=1 << 13)
def name_of(text: str) -> Name:
    tokens = tokenize(text)
    stems = tuple(map(stem, tokens))
    has_cjk = not text.isascii() and any(map(is_cjk, tokens))
    return Name(tokens, stems, key_of_stems(stems), has_cjk, "".join(tokens))


@functools.lru_cache(maxsize=1 << 12)
def aliases(name: Name) -> tuple[str, ...]:
    """The other keys of a whole name: its brand's id, and its sound or its initials."""
    found, known = [], brands()
    stems = itertools.filterfalse(UNKEYED_WORDS.__contains__, name.stems[:_LONGEST_BRAND])
    keys = itertools.accumulate(stems)
    # A branch's name starts with its brand. A brand's short names are often other words too.
    if starts := [
        key
        for key in keys
        if key in known and (key == name.key or len(key.encode()) > SHORT_BRAND_BYTES)
    ]:
        found.append(BRAND + known[starts[-1]])
    if name.is_cjk and len(name.tokens) > 1:
        found.append(SOUND + join_syllables(syllables(name.tokens)))
        if all(map(is_hangul, name.tokens)):
            found.append(SOUND + "".join(with_hangul_spelt(name.tokens, is_one_word=True)))
    elif len(letters := initials(name.tokens)) > 1 and letters.isalpha():
        found.append(INITIALS + letters)
    return tuple(dict.fromkeys(found))


def street_key(stems: Tokens) -> str:
    """A street's name as people shorten it: `market` for `North Market Street`."""
    own = [one for one in stems if one not in STREET_TYPES]
    return key_of_stems([one for one in own if one not in DIRECTIONS] or own)


@functools.lru_cache(maxsize=1 << 10)
def street_address(text: str) -> tuple[str, str] | None:
    """The road and the house number in a part of a one-line address."""
    for pattern in STREET_ADDRESSES:
        if match := pattern.fullmatch(text):
            return match["road"], match["number"]
    return None


@functools.lru_cache(maxsize=1 << 12)
def house_numbers(text: str) -> list[Name]:
    return [name for one in re.split("[;,]", text) if (name := name_of(one.rstrip("号號"))).key]


def phones_in(text: str) -> list[str]:
    """The digits of each phone number in a tag."""
    texts = re.split("[;,]|/(?= ?[+0])", text)
    return [digits for one in texts if len(digits := digits_of(one)) >= PHONE_DIGITS]


def phone_terms(digits: str) -> list[int]:
    return [term(PHONE, digits[-length:]) for length in PHONE_ENDINGS]


def house_term(street: str, number: str) -> int:
    return term(HOUSE, f"{street} {number}")


def typo_terms(text: str) -> list[int]:
    """At least one of these survives any two wrong letters, by the pigeonhole principle.

    The letters are dealt into four groups, and each term stands for two of the groups.
    """
    if not SHORTEST_TYPO_KEYS[text >= FIRST_CJK] <= len(text) <= LONGEST_TYPO_KEY:
        return []
    groups = [term(TYPO, text[at::4]) for at in range(4)]
    return [typo_term(groups, len(text), a, b) for a, b in TYPO_PAIRS if len(text) > b]


def typo_term(groups: Sequence[_Terms], length: _Terms, first: int, second: int) -> _Terms:
    """The shift keeps two equal groups from cancelling out."""
    mixed: _Terms = groups[first] ^ (groups[second] >> 1) ^ (16 * length + 4 * first + second)
    return mixed


@functools.lru_cache(maxsize=1 << 12)
def bigrams(tokens: Tokens) -> list[str]:
    return [a + b for a, b in itertools.pairwise(tokens) if is_cjk(a) and is_cjk(b)]


def digits_of(text: str) -> str:
    return re.sub(r"\(0\)|[^0-9]", "", text)


def variant_texts(text: str) -> dict[str, float]:
    """A name, and that name without what people leave out: `Louvre` of `Louvre (Metro)`."""
    found: dict[str, float] = {}
    for whole in text.split(";"):
        found.setdefault(whole, 1)
        if whole.isascii() and "(" not in whole and " - " not in whole:
            continue
        short = _QUALIFIER.split(whole, 1)[0]
        if (spelt_out := with_umlauts_spelt_out(short)) == short.lower():
            spelt_out = short
        for other in (short, without_division(short), spelt_out):
            found.setdefault(other, _SHORTENED_WEIGHT)
    return found


@functools.lru_cache(maxsize=1 << 12)
def _variants(text: str) -> dict[Name, float]:
    found: dict[Name, float] = {}
    for variant, weight in variant_texts(text).items():
        if (name := name_of(variant)).key:
            found.setdefault(name, weight)
    return found


@functools.lru_cache(maxsize=1 << 14)
def _address_part(text: str) -> list[Name]:
    texts = (text,) if (short := without_division(text)) == text else (text, short)
    return [name for name in map(name_of, texts) if name.key]


@functools.cache
def name_weight(role: str) -> float:
    role = role if role in _NAME_WEIGHTS else role.partition(":")[0]
    return _NAME_WEIGHTS.get(role) or (_OTHER_NAME_WEIGHT if "name" in role else _CODE_WEIGHT)
