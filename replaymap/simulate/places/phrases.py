"""The text of a search, and the plainer texts to try when it finds nothing."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Final

from replaymap.geo import gazetteer
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope
from replaymap.simulate.places.wording import COUNTRY, LOCALITY, NAME
from replaymap.simulate.postings import term
from replaymap.text import folding
from replaymap.text.spellings import Splitter, Words

MAX_CHARACTERS: Final = 500
MAX_WORDS: Final = 50
_LONGEST_LOCALITY = 7
_MOST_LOCALITIES = 40
_POSTCODE = re.compile(r"\b\d{5,6}\b")
_HOUSE_NUMBER = re.compile(r"\b\d{1,4}( ?[^\W\d])?\b")


@dataclass(frozen=True, slots=True)
class Phrases:
    parts: tuple[Words, ...]
    """The words between commas."""
    words: Words
    text: str = ""
    split: Splitter = folding.words
    as_typed: frozenset[str] = frozenset()
    streets_only: bool = False
    """Whether a house number was given up, after which only its street may answer."""

    def with_parts(self, *parts: Words) -> "Phrases":
        kept = tuple(filter(None, parts))
        return replace(self, parts=kept, words=sum(kept, ()))


def read_phrases(text: str, split: Splitter = folding.words) -> Phrases:
    """A text past the limits has no words."""
    if len(text) < MAX_CHARACTERS:
        parts = tuple(filter(None, map(split, text.split(","))))
        if len(every := sum(parts, ())) <= MAX_WORDS:
            return Phrases(parts, every, text, split, typed_words(text))
    return Phrases((), ())


def typed_words(text: str) -> frozenset[str]:
    """Words with their accents, by which the exact spelling comes before its look-alikes."""
    return frozenset(re.findall(r"\w+", text.casefold()))


def readings(
    phrases: Phrases, scopes: list[Scope], index: PlaceIndex
) -> Iterator[tuple[Phrases, list[Scope]]]:
    """The text as it stands, then each time with one more obstacle removed."""
    yield phrases, scopes
    for rest, name in without_an_end(phrases):
        if code := _country_codes(phrases.split).get(name):
            phrases = rest
            there = AnyOf([term(COUNTRY, code)])
            scopes = [replace(scope, needs=(*scope.needs, there)) for scope in scopes]
            yield phrases, scopes
            break
    for at in reversed(range(len(phrases.parts))):
        for part in _in_local_names(phrases.parts[at], phrases.split, index):
            phrases = phrases.with_parts(*phrases.parts[:at], part, *phrases.parts[at + 1 :])
            yield phrases, scopes
    for unknown, streets_only in ((_POSTCODE, False), (_HOUSE_NUMBER, True)):
        rest = phrases.with_parts(*(_without(part, unknown) for part in phrases.parts))
        if rest.words and rest.words != phrases.words:
            phrases = replace(rest, streets_only=streets_only)
            yield phrases, scopes


def in_other_names(phrases: Phrases, index: PlaceIndex) -> Iterator[Phrases]:
    """With the last part as some words of another name of a street or area, which it becomes."""
    *rest, last = phrases.parts
    needs = [AnyOf([term(LOCALITY, "")]), *(AnyOf([term(NAME, word)]) for word in last)]
    found = index.best(needs, Scope(), _MOST_LOCALITIES) if rest else []
    labels = (phrases.split(one.place.label) for one in found if one.name_words.issuperset(last))
    for label in dict.fromkeys(labels):
        if not set(label).issuperset(last):
            yield phrases.with_parts(*rest, label)


def without_an_end(phrases: Phrases) -> Iterator[tuple[Phrases, Words]]:
    """What is left after taking words from the end or else the start, and the words taken."""
    first, last = phrases.parts[0], phrases.parts[-1]
    most = min(len(phrases.words) - 1, _LONGEST_LOCALITY)
    for count in range(min(len(last), most), 0, -1):
        yield phrases.with_parts(*phrases.parts[:-1], last[:-count]), last[-count:]
    for count in range(min(len(first), most), 0, -1):
        yield phrases.with_parts(first[count:], *phrases.parts[1:]), first[:count]


def _in_local_names(part: Words, split: Splitter, index: PlaceIndex) -> Iterator[Words]:
    """Addresses hold one name of each street and area: `Helsingfors` must become `Helsinki`."""
    end = len(part)
    while end > 0:
        for start in range(max(end - _LONGEST_LOCALITY, 0), end):
            name = part[start:end]
            found = index.best([AnyOf([term(LOCALITY, "".join(name))])], Scope(), 4)
            if labels := [split(w.place.label) for w in found if name in w.split_by(split).names]:
                if other := next((label for label in labels if label != name), None):
                    part = part[:start] + other + part[end:]
                    yield part
                end = start + 1
                break
        end -= 1


def _without(part: Words, unknown: re.Pattern[str]) -> Words:
    return tuple(unknown.sub("", " ".join(part)).split())


@functools.cache
def _country_codes(split: Splitter) -> dict[Words, str]:
    return {
        split(name): code
        for code, country in gazetteer.countries().items()
        for name in (country.name, *country.alternates)
    }
