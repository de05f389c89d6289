"""A place as fuzzy search sees it: tokenized names, an address, and the index terms for both."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.simulate.places.filters import AREA_PARTS, TOWN_PARTS, filter_terms
from replaymap.simulate.postings import term
from replaymap.text.lexicon import brands
from replaymap.text.romanize import join_syllables, syllables
from replaymap.text.spellings import with_umlauts_spelt_out, without_division
from replaymap.text.tokens import (
    DIRECTIONS,
    STREET_TYPES,
    Tokens,
    initials,
    is_cjk,
    key_of_stems,
    key_of_text,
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

_BUILDING_WEIGHT = 0.5
_NAME_WEIGHTS = {"addr:housename": _BUILDING_WEIGHT, "brand": 0.95, "old_name": 0.85, "iata": 0.9}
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
_ADDRESS_TAGS = (*_DESCRIPTIVE_TAGS, *(f"addr:{part}" for part in (*AREA_PARTS, "quarter", "full")))
_PHONE_TAGS = ("phone", "contact:phone", "mobile", "contact:mobile")
_QUALIFIER = re.compile(r"\s*[(（]| [-–|] ")
_NUMBER = r"\d+(?:-\d+)?[A-Za-z]?"
_STREET_ADDRESSES = (
    re.compile(rf"(?P<number>{_NUMBER}) (?P<road>.{{3,}})"),
    re.compile(rf"(?P<road>\D{{3,}}) (?P<number>{_NUMBER})"),
    re.compile(rf"(?:.*[区县镇])?(?P<road>\D+?[路街道巷])(?P<number>{_NUMBER})[号弄].*"),
)
_LONGEST_BRAND, _LONGEST_TYPO_KEY = 8, 60


class Name(NamedTuple):
    """One tokenized name or part of an address."""

    tokens: Tokens
    stems: Tokens
    key: str
    is_cjk: bool

    @property
    def street_key(self) -> str:
        return street_key(self.stems) or self.key


class Document:
    """A place with its names tokenized. The rest is computed on first use."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.weighted_names = dict(_variants(place.name))
        """Each name with the weight of a match: 1 for the main name, and less for others."""
        for role, text in place.names.items():
            weight = _name_weight(role) if place.name else 1
            for name, own in _variants(text):
                if weight * own > self.weighted_names.get(name, 0):
                    self.weighted_names[name] = weight * own
        if not self.weighted_names and place.address_line and not self.house:
            # A geocoder's reply for a town or a park has its name only in the address.
            self.weighted_names = {name_of(place.address_line.partition(",")[0]): _SHORTENED_WEIGHT}

    @property
    def names(self) -> set[Tokens]:
        return {name.tokens for name in self.weighted_names}

    @property
    def name_words(self) -> set[str]:
        """The words that a typo or a prefix may stand for."""
        tokens = (token for name in self.weighted_names for token in (*name.tokens, *name.stems))
        return {token for token in tokens if len(token) > LONGEST_PREFIX}

    @functools.cached_property
    def address(self) -> list[Name]:
        """The parts of the address, and the tags that describe the place."""
        place = self.place
        texts = [text for part, text in place.address.items() if part != "country_code"]
        if place.effective_rank < ranks.ADDRESS and texts and texts[0] == place.label:
            del texts[0]  # A street or an area is not in itself.
        if place.address_line:
            texts += place.address_line.split(", ")
        if tags := place.tags:
            texts += [tags[key] for key in _ADDRESS_TAGS if key in tags]
        return [name for text in texts for name in _address_part(text)]

    @functools.cached_property
    def house(self) -> tuple[Name, list[Name]] | None:
        """The street and the house numbers, which a one-line address has in its first parts."""
        address = self.place.address
        road, number = address.get("road", ""), address.get("house_number", "")
        for part in () if number else self.place.address_line.split(", ")[:2]:
            if match := next(
                filter(None, (one.fullmatch(part) for one in _STREET_ADDRESSES)), None
            ):
                road, number = match["road"], match["number"]
                break
        numbers = [
            name for one in re.split("[;,]", number) if (name := name_of(one.rstrip("号號"))).key
        ]
        return (name_of(road), numbers) if numbers and name_of(road).key else None

    @property
    def phones(self) -> list[str]:
        """The digits of each phone number."""
        tags = self.place.tags
        texts = (
            one
            for key in _PHONE_TAGS
            if key in tags
            for one in re.split("[;,]|/(?= ?[+0])", tags[key])
        )
        return [digits for text in texts if len(digits := digits_of(text)) >= PHONE_DIGITS]

    @property
    def is_street(self) -> bool:
        place = self.place
        return place.effective_rank in (ranks.STREET, ranks.PATH) and "highway=" in place.category

    def terms(self) -> set[int]:
        place = self.place
        terms = set(filter_terms(place))
        for name, weight in self.weighted_names.items():
            terms.update(_word_terms(name), _whole_terms(name) if weight > _BUILDING_WEIGHT else ())
        for part in self.address:
            terms.update(_address_terms(part))
        if self.is_street:
            terms.update(
                term(STREET, key)
                for one in self.weighted_names
                for key in (one.key, one.street_key)
            )
        if house := self.house:
            terms.update(house_term(house[0].street_key, number.stems[0]) for number in house[1])
        if place.tags:
            terms.update(term(PHONE, digits[-PHONE_DIGITS:]) for digits in self.phones)
        terms.update(
            _town_term(place.address[part]) for part in TOWN_PARTS if part in place.address
        )
        return terms


@functools.lru_cache(maxsize=1 << 13)
def name_of(text: str) -> Name:
    tokens = tokenize(text)
    stems = tuple(map(stem, tokens))
    return Name(tokens, stems, key_of_stems(stems), not text.isascii() and any(map(is_cjk, tokens)))


@functools.lru_cache(maxsize=1 << 12)
def aliases(name: Name) -> tuple[str, ...]:
    """The other keys of a whole name: its brand's id, and its sound or its initials."""
    found = []
    known, keys = (
        brands(),
        itertools.accumulate(key_of_stems([one]) for one in name.stems[:_LONGEST_BRAND]),
    )
    # A branch's name starts with its brand. A brand's short names are often other words too.
    if starts := [
        key for key in keys if key in known and (key == name.key or len(key.encode()) > 6)
    ]:
        found.append(BRAND + known[starts[-1]])
    if name.is_cjk and len(name.tokens) > 1:
        found.append(SOUND + join_syllables(syllables(name.tokens)))
    elif len(letters := initials(name.tokens)) > 1 and letters.isalpha():
        found.append(INITIALS + letters)
    return tuple(found)


def street_key(stems: Tokens) -> str:
    """A street's name as people shorten it: `market` for `North Market Street`."""
    own = [one for one in stems if one not in STREET_TYPES]
    return key_of_stems([one for one in own if one not in DIRECTIONS] or own)


def house_term(street: str, number: str) -> int:
    return term(HOUSE, f"{street} {number}")


def typo_terms(text: str) -> list[int]:
    """At least one of these survives any two wrong letters, by the pigeonhole principle.

    The letters are dealt into four groups, and each term has two of the groups.
    """
    if not (6 if text < "々" else 3) <= len(text) <= _LONGEST_TYPO_KEY:
        return []
    a, b, c, d = text[0::4], text[1::4], text[2::4], text[3::4]
    pairs = f"{a}|{b}", f"{a}||{c}", f"|{b}|{c}", f"{a}|||{d}", f"|{b}||{d}", f"||{c}|{d}"
    return [term(TYPO, f"{len(text)}{pair}") for pair in pairs[: 6 if d else 3]]


def bigrams(tokens: Tokens) -> Iterator[str]:
    return (a + b for a, b in itertools.pairwise(tokens) if is_cjk(a) and is_cjk(b))


def digits_of(text: str) -> str:
    return re.sub(r"\(0\)|[^0-9]", "", text)


@functools.lru_cache(maxsize=1 << 12)
def _variants(text: str) -> tuple[tuple[Name, float], ...]:
    """A name, and that name without what people leave out: `Louvre` of `Louvre (Metro)`."""
    found: dict[Name, float] = {}
    for whole in text.split(";"):
        found.setdefault(name_of(whole), 1)
        if whole.isascii() and "(" not in whole and " - " not in whole:
            continue
        short = _QUALIFIER.split(whole, 1)[0]
        for other in (short, without_division(short), with_umlauts_spelt_out(short)):
            found.setdefault(name_of(other), _SHORTENED_WEIGHT)
    return tuple((name, weight) for name, weight in found.items() if name.key)


@functools.lru_cache(maxsize=1 << 14)
def _address_part(text: str) -> list[Name]:
    names = {name_of(one): None for one in (text, without_division(text))}
    return [name for name in names if name.key]


@functools.cache
def _name_weight(role: str) -> float:
    role = role if role in _NAME_WEIGHTS else role.partition(":")[0]
    return _NAME_WEIGHTS.get(role) or (_OTHER_NAME_WEIGHT if "name" in role else _CODE_WEIGHT)


def _whole_terms(name: Name) -> list[int]:
    whole = [term(WHOLE, key) for key in (name.key, *aliases(name))]
    return whole + typo_terms("".join(name.tokens))


def _word_terms(name: Name) -> list[int]:
    terms: list[int] = []
    for token in name.tokens:
        terms += _token_terms(token)
    if name.is_cjk:
        terms += (term(NAME, pair) for pair in bigrams(name.tokens))
        # People write the start of a name in pinyin, and its kind in English: `Chengfu Road`.
        sounds = syllables(name.tokens[:4])
        terms += (
            term(NAME, join_syllables(sounds[:count])) for count in (2, 3) if count < len(sounds)
        )
    return terms


@functools.lru_cache(maxsize=1 << 17)
def _token_terms(token: str) -> list[int]:
    prefixes = (token[:length] for length in range(1, min(len(token), LONGEST_PREFIX + 1)))
    return [term(NAME, token), term(NAME, stem(token)), *(term(PREFIX, one) for one in prefixes)]


@functools.lru_cache(maxsize=1 << 16)
def _address_terms(part: Name) -> list[int]:
    words = (one for one in part.stems if not is_cjk(one))
    return [term(ADDRESS, text) for text in (*words, *bigrams(part.tokens))]


@functools.lru_cache(maxsize=1 << 14)
def _town_term(name: str) -> int:
    return term(TOWN, key_of_text(without_division(name)))
