"""Matching as Nominatim does: every word must be right, with the name at one end of the text.

Costs are on the scale of a place's importance: whole names are free, and loose words are not.
"""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from rapidfuzz.distance import Indel

from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope, importance
from replaymap.simulate.places.phrases import Phrases, typed_words
from replaymap.simulate.places.wording import (
    ADDRESS,
    ADDRESS_PART,
    ADDRESS_SOUND,
    BUILDING,
    HOUSE,
    NAME,
    NAME_SOUND,
    WHOLE,
    Wording,
)
from replaymap.simulate.postings import term
from replaymap.text import folding
from replaymap.text.sounds import is_east_asian
from replaymap.text.spellings import Splitter, Words, spellings

WORST_GAP: Final = 0.5
"""A result that costs this much more than the best is not shown."""

_LOOSE_WORD = 0.3
_BREAK_AT_SPACE = 0.1
_BREAK_WITHOUT_SPACE = 0.4
_SECOND_COMMA = 0.5
_ACROSS_A_DIVISION = 0.5
_MISSPELT = 0.3
_WORST_READING = 1.5
_MOST_READINGS = 16
# Nominatim expects a new part of the address after a prefecture and after a town or ward.
_DIVISIONS = re.compile("(.{2,3}?[都道府県縣](?=.))?(.+?[市区區町村](?=.))?(.+)")

_IN_NAME = (NAME, NAME_SOUND)
_ANYWHERE = (*_IN_NAME, ADDRESS, ADDRESS_SOUND)

IsWhole = Callable[[Words], bool]


class _Reading(NamedTuple):
    """One way to take a text: a name at one end, and an address."""

    name: Words
    address: tuple[Words, ...]
    cost: float


class Matcher:
    def __init__(self, phrases: Phrases, index: PlaceIndex) -> None:
        self._phrases = phrases
        texts = list(filter(is_east_asian, phrases.text.split(",")))
        runs = (phrases.split(run) for text in texts for run in text.split() if is_east_asian(run))
        self._unspaced = {pair for run in runs for pair in itertools.pairwise(run)}
        self._divisions = {pair for text in texts for pair in _divisions(text, phrases.split)}
        self._readings = list(self._readings_of(phrases.parts))
        if self._unspaced and len(phrases.words) > 3:
            self._readings = self._likeliest(index)

    def pools(self) -> list[list[AnyOf]]:
        """What candidates need. Whole names have a pool apart, so that nothing crowds them out."""
        words = self._phrases.words
        wholes = [one for reading in self._readings for one in _whole_terms(reading.name)]
        ends = [term(field, word) for word in (words[0], words[-1]) for field in _IN_NAME]
        if len(words) == 1:
            return [[AnyOf(wholes)], [AnyOf(ends[: len(_IN_NAME)])]]
        everywhere = [AnyOf([term(field, w) for field in _ANYWHERE]) for w in dict.fromkeys(words)]
        houses = [term(HOUSE, word) for word in words if word[0].isdecimal()]
        return [[AnyOf(wholes + houses), *everywhere], [AnyOf(ends), *everywhere]]

    def cost(self, wording: Wording) -> float:
        """Lower is better, and infinity is no match."""
        phrases, place = self._phrases, wording.place
        if phrases.streets_only and not wording.is_locality:
            return math.inf
        written, wording = wording, wording.split_by(phrases.split)
        best = self._cheapest(self._readings, wording.names, wording)
        for number in wording.house_numbers:
            if number[0] in phrases.words and (parts := _without_run(phrases.parts, number)):
                street = place.address.get("road") or place.address.get("locality", "")
                names = set(spellings(street, phrases.split))
                best = min(best, self._cheapest(list(self._readings_of(parts)), names, wording))
        if written is not wording and any(one.name in wording.names for one in self._readings):
            best += _homophones(phrases.text, written)
        return best if best == math.inf else best + self._misspelling(wording) - importance(place)

    def _readings_of(self, parts: tuple[Words, ...]) -> Iterator[_Reading]:
        first, last = parts[0], parts[-1]
        extra = _SECOND_COMMA * (len(parts) > 1)
        yield _Reading(first, parts[1:], 0)
        if len(parts) > 1:
            yield _Reading(last, parts[:-1], 0)
        for cut in range(1, len(first)):
            yield _Reading(
                first[:cut], (first[cut:], *parts[1:]), 2 * self._break(first, cut) + extra
            )
        for cut in range(1, len(last)):
            yield _Reading(
                last[cut:], (*parts[:-1], last[:cut]), 2 * self._break(last, cut) + extra
            )

    def _likeliest(self, index: PlaceIndex) -> list[_Reading]:
        """Of unspaced text's many readings, those that the names on the map make likely."""

        @functools.cache
        def is_known(name: Words) -> bool:
            terms = [*_whole_terms(name), term(ADDRESS_PART, "".join(name))]
            return bool(index.best([AnyOf(terms)], Scope(), 1))

        hopes = {one: self._cost_of(one, is_known, is_known) for one in self._readings}
        limit = min(hopes.values()) + _WORST_READING
        return [one for one in sorted(hopes, key=hopes.__getitem__) if hopes[one] <= limit][
            :_MOST_READINGS
        ]

    def _cheapest(self, readings: list[_Reading], names: set[Words], wording: Wording) -> float:
        best, name_words = math.inf, set[str]().union(*names)
        for reading in readings:
            if (
                reading.cost < best
                and name_words.issuperset(reading.name)
                and all(map(wording.address_words.issuperset, reading.address))
            ):
                parts = wording.address | wording.house_numbers if reading.address else ()
                best = min(best, self._cost_of(reading, names.__contains__, parts.__contains__))
        return best

    def _cost_of(self, reading: _Reading, is_name: IsWhole, is_address_part: IsWhole) -> float:
        words = reading.name
        name = self._in_one(words) if is_name(words) else self._in_pieces(words) + 0.2
        address = sum(self._address_cost(part, is_address_part) for part in reading.address)
        return reading.cost + name + address

    def _address_cost(self, text: Words, is_whole: IsWhole) -> float:
        """Whole parts of an address cost only the breaks between them."""
        if is_whole(text):
            return self._in_one(text)
        costs = [0.0]
        for end in range(1, len(text) + 1):
            wholes = (costs[start] for start in range(end) if is_whole(text[start:end]))
            costs.append(min((costs[-1] + _LOOSE_WORD, *wholes)) + self._break(text, end))
        has_no_whole = costs[-1] > self._in_pieces(text) - 1e-9
        return costs[-1] + _LOOSE_WORD * has_no_whole

    def _in_one(self, words: Words) -> float:
        crossed = self._divisions and self._divisions.intersection(itertools.pairwise(words))
        return _ACROSS_A_DIVISION * len(crossed)

    def _in_pieces(self, words: Words) -> float:
        return sum(_LOOSE_WORD + self._break(words, end) for end in range(1, len(words) + 1))

    def _break(self, words: Words, at: int) -> float:
        if at == len(words) or words[at - 1 : at + 1] in self._divisions:
            return 0
        return _BREAK_WITHOUT_SPACE if words[at - 1 : at + 1] in self._unspaced else _BREAK_AT_SPACE

    def _misspelling(self, wording: Wording) -> float:
        """For words that are not typed as the result shows them, and more if nothing is close."""
        place, typed = wording.place, self._phrases.as_typed
        if typed <= (shown := typed_words(place.name)):
            return 0
        shown |= typed_words(" ".join((place.address_line, *place.address.values())))
        letters = sum(
            1 if any(Indel.normalized_similarity(word, one) >= 0.4 for one in shown) else len(word)
            for word in typed - shown
        )
        return _MISSPELT * letters / sum(map(len, typed))


def _divisions(text: str, split: Splitter) -> list[Words]:
    """The pairs of words between which Nominatim divides an unspaced address."""
    found = _DIVISIONS.match(text)
    parts = filter(None, map(split, found.groups(""))) if found else ()
    return [(before[-1], after[0]) for before, after in itertools.pairwise(parts)]


def _homophones(text: str, written: Wording) -> float:
    """The share of a text's words that match only by their sound: 宿州 is not 苏州."""
    typed = folding.words(text)
    return len(set(typed) - written.name_words - written.address_words) / len(typed)


def _whole_terms(name: Words) -> list[int]:
    return [term(field, "".join(name)) for field in (WHOLE, BUILDING)]


def _without_run(parts: tuple[Words, ...], run: Words) -> tuple[Words, ...]:
    """The text cut in two where a house number stood, or nothing if it is not there."""
    for index, part in enumerate(parts):
        for at in range(len(part)):
            if part[at : at + len(run)] == run:
                cut = (*parts[:index], part[:at], part[at + len(run) :], *parts[index + 1 :])
                return tuple(filter(None, cut))
    return ()
