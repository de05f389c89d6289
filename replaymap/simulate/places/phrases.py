"""The text of a search, and the plainer texts to try when it finds nothing."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final, TypeVar

from replaymap.geo import gazetteer
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope
from replaymap.simulate.places.scopes import in_country
from replaymap.simulate.places.wording import LOCALITY
from replaymap.simulate.postings import term
from replaymap.text import folding
from replaymap.text.spellings import Words

T = TypeVar("T")

MAX_CHARACTERS: Final = 500
MAX_WORDS: Final = 50
_LONGEST_LOCALITY = 7
POSTCODE: Final = re.compile(r"\b\d{5,6}\b")
_HOUSE_NUMBER = re.compile(r"\b\d{1,4}( ?[^\W\d])?\b")


@dataclass(frozen=True, slots=True)
class Phrases:
    parts: tuple[Words, ...]
    """The words between commas."""
    words: Words
    text: str = ""
    streets_only: bool = False
    """Whether a house number was given up, after which only its street may answer."""

    def with_parts(self, *parts: Words) -> "Phrases":
        kept = tuple(filter(None, parts))
        return replace(self, parts=kept, words=sum(kept, ()))


def read_phrases(text: str) -> Phrases:
    """A text past the limits has no words."""
    if len(text) < MAX_CHARACTERS:
        parts = tuple(filter(None, map(folding.words, text.split(","))))
        if len(every := sum(parts, ())) <= MAX_WORDS:
            return Phrases(parts, every, text)
    return Phrases((), ())


def plainer(
    phrases: Phrases, scopes: list[Scope], index: PlaceIndex
) -> Iterator[tuple[Phrases, list[Scope]]]:
    """The text as it stands, then each time with one more obstacle removed."""
    yield phrases, scopes
    for parts, name in without_an_end(phrases.parts):
        if code := country_named("".join(name)):
            phrases, scopes = phrases.with_parts(*parts), in_country(scopes, code)
            yield phrases, scopes
            break
    for at in reversed(range(len(phrases.parts))):
        for part in _in_local_names(phrases.parts[at], index):
            phrases = phrases.with_parts(*phrases.parts[:at], part, *phrases.parts[at + 1 :])
            yield phrases, scopes
    for unknown, streets_only in ((POSTCODE, False), (_HOUSE_NUMBER, True)):
        rest = phrases.with_parts(*(_without(part, unknown) for part in phrases.parts))
        if rest.words and rest.words != phrases.words:
            phrases = replace(rest, streets_only=streets_only)
            yield phrases, scopes


def without_an_end(
    parts: Sequence[tuple[T, ...]],
) -> Iterator[tuple[list[tuple[T, ...]], tuple[T, ...]]]:
    """What is left after taking words from the end or else the start, and the words taken."""
    first, last = parts[0], parts[-1]
    most = min(sum(map(len, parts)) - 1, _LONGEST_LOCALITY)
    for count in range(min(len(last), most), 0, -1):
        yield [*parts[:-1], last[:-count]], last[-count:]
    for count in range(min(len(first), most), 0, -1):
        yield [first[count:], *parts[1:]], first[:count]


def _in_local_names(part: Words, index: PlaceIndex) -> Iterator[Words]:
    """Addresses hold one name of each street and area: `Helsingfors` must become `Helsinki`."""
    end = len(part)
    while end > 0:
        for start in range(max(end - _LONGEST_LOCALITY, 0), end):
            name = part[start:end]
            found = index.best([AnyOf([term(LOCALITY, "".join(name))])], Scope(), 4)
            if labels := [folding.words(w.place.label) for w in found if name in w.names]:
                if other := next((label for label in labels if label != name), None):
                    part = part[:start] + other + part[end:]
                    yield part
                end = start + 1
                break
        end -= 1


def _without(part: Words, unknown: re.Pattern[str]) -> Words:
    return tuple(unknown.sub("", " ".join(part)).split())


def country_named(name: str) -> str | None:
    """The code of a country, by any of its names, folded and without spaces."""
    return _country_codes().get(name)


@functools.cache
def _country_codes() -> dict[str, str]:
    return {
        "".join(folding.words(name)): code
        for code, country in gazetteer.countries().items()
        for name in (country.name, *country.alternates)
    }
