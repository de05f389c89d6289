"""Nominatim's parses of a text into a name, an address and a house number, and their costs.

Costs are on the scale of a place's importance. A whole name costs nothing, and partial words more.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from replaymap.simulate.places.phrases import POSTCODE
from replaymap.text.folding import normalized
from replaymap.text.romanize import pieces, romanize
from replaymap.text.spellings import Words

_LOOSE_WORD = 0.3
_LOOSE_NAME = 0.2
_LOOSE_ADDRESS = 0.3
_LOOSE_NUMBER = 0.5
_LONE_LETTER = 0.3
_UNKNOWN_HOUSE = 0.2
_NAME_BESIDE_ADDRESS = 0.5
# To end a name or an address part at each kind of gap. A negative cost is for going on instead.
_AT_SPACE, _AT_PUNCTUATION, _AT_NOTHING, _AT_DIVISION = 0.1, 0.2, 0.4, -0.5
# The last character of a prefecture's name and of a town's, and where in the name it can stand.
_DIVISIONS = (("県縣府都道", slice(2, 4)), ("市町村区區", slice(1, None)))
# These keep the longest text quick.
_LONGEST_PART, _MOST_HOUSES = 12, 4
_HOUSE_NUMBER = re.compile(r"\d{1,4}[^\W\d]?")

Fit = Callable[[range], float | None]
"""The cost of taking some words as one whole name, or None if they are not one."""


class Parse(NamedTuple):
    """A name at one end, and an address. Each range is of the text's words."""

    cost: float
    name: range
    address: tuple[range, ...]
    house: range = range(0)


class Word(NamedTuple):
    sound: str
    written: str
    gap: float
    """The cost of a break after it."""


Phrase = tuple[Word, ...]
"""What stands between two commas."""


def phrases_in(text: str) -> list[Phrase]:
    found = ([word for run in divisions(one) for word in _words_in(run)] for one in text.split(","))
    return [tuple(words) for words in found if words]


def divisions(phrase: str) -> list[str]:
    """Nominatim expects a new part of the address after a prefecture and after a town or ward."""
    if phrase.isascii():
        return [phrase]
    found, rest = [], phrase.strip()
    for endings, places in _DIVISIONS:
        if end := next((at + 1 for at in range(len(rest) - 1)[places] if rest[at] in endings), 0):
            found.append(rest[:end])
            rest = rest[end:]
    return [*found, rest]


def _words_in(division: str) -> list[Word]:
    found: list[Word] = []

    def end_with(gap: float) -> None:
        found[-1:] = (word._replace(gap=gap) for word in found[-1:])

    for run in division.split():
        for piece in filter(None, pieces(run)):
            folded = normalized(piece)
            pairs = zip(romanize(piece), folded.split(), strict=False)
            found += (Word(sound, written, _AT_PUNCTUATION) for sound, written in pairs)
            if not folded.endswith(" "):
                end_with(_AT_NOTHING)
        end_with(_AT_SPACE)
    end_with(_AT_DIVISION)
    return found


class Text:
    """A tokenized query. `is_shortened` says that a country or a postcode was removed from it."""

    def __init__(
        self, phrases: Iterable[Phrase], is_house: Callable[[str], bool], *, is_shortened: bool
    ) -> None:
        phrases, self._is_shortened = list(filter(None, phrases)), is_shortened
        self.words, self._written, self._gaps = zip(*itertools.chain(*phrases), strict=True)
        ends = itertools.accumulate(map(len, phrases), initial=0)
        self._parts = tuple(itertools.starmap(range, itertools.pairwise(ends)))
        self._houses = dict(itertools.islice(self._house_numbers(is_house), _MOST_HOUSES))
        singles = (range(at, at + 1) for at in range(len(self.words)))
        self._loose = [_LOOSE_WORD + self._as_no_number(single) for single in singles]

    def romanized(self, span: range) -> Words:
        return self.words[span.start : span.stop]

    def written(self, span: range) -> str:
        """Folded, and without spaces."""
        return "".join(self._written[span.start : span.stop])

    def is_phrase(self, span: range) -> bool:
        return span in self._parts

    def parses(self) -> Iterator[Parse]:
        yield from self._with_name_at_an_end(self._parts, 0, range(0))
        for house, cost in self._houses.items():
            cut = (
                piece
                for part in self._parts
                for piece in (
                    range(part.start, min(part.stop, house.start)),
                    range(max(part.start, house.stop), part.stop),
                )
            )
            if parts := tuple(filter(None, cut)):
                breaks = self._break(house.start) + self._break(house.stop)
                yield from self._with_name_at_an_end(parts, cost + 2 * breaks, house)

    def name_cost(self, span: range, fit: Fit) -> float:
        if (whole := fit(span)) is not None:
            return whole + self._in_one(span)
        return _LOOSE_NAME + self._in_pieces(span)

    def address_cost(self, span: range, fit: Fit, may_be_loose: Callable[[str], bool]) -> float:
        """The cheapest way to cover some words with whole parts of an address and loose words."""
        if fit(span) == 0:
            return self._in_one(span)
        # Up to each word: with loose words alone, and with at least one whole part.
        loose, mixed = {span.start: 0.0}, {span.start: math.inf}
        for last in span:
            word = self._loose[last] if may_be_loose(self.words[last]) else math.inf
            best = mixed[last] + word
            for start in range(max(span.start, last + 1 - _LONGEST_PART), last + 1):
                if (whole := fit(part := range(start, last + 1))) is not None:
                    best = min(best, min(loose[start], mixed[start]) + whole + self._in_one(part))
            gap = self._break(last + 1) if last != span[-1] else 0
            loose[last + 1], mixed[last + 1] = loose[last] + word + gap, best + gap
        return min(loose[span.stop] + _LOOSE_ADDRESS, mixed[span.stop])

    def _with_name_at_an_end(
        self, parts: tuple[range, ...], cost: float, house: range
    ) -> Iterator[Parse]:
        first, last = parts[0], parts[-1]
        uncut = cost + _NAME_BESIDE_ADDRESS * (len(self._parts) > 1)
        if not house or self._may_start_with_name(parts, house):
            yield Parse(cost, first, parts[1:], house)
            for at in range(1, len(first)):
                address = (first[at:], *parts[1:])
                yield Parse(uncut + 2 * self._break(first[at]), first[:at], address, house)
        if not house or house.start > 0:
            if len(parts) > 1:
                yield Parse(cost, last, parts[:-1], house)
            for at in range(1, len(last)):
                address = (*parts[:-1], last[:at])
                yield Parse(uncut + 2 * self._break(last[at]), last[at:], address, house)

    def _may_start_with_name(self, parts: tuple[range, ...], house: range) -> bool:
        """`Ateneum, Kaivokatu 2, Helsinki` finds nothing, until a postcode or country follows."""
        before = sum(part.start < house.start for part in parts)
        has_postcode = any(map(POSTCODE.fullmatch, self.words[house.stop :]))
        return before < 2 or (
            before == 2 and (has_postcode or self._is_shortened or len(parts) > 3)
        )

    def _house_numbers(self, is_house: Callable[[str], bool]) -> Iterator[tuple[range, float]]:
        for part in self._parts:
            for start in (at for at in part if self.words[at][0].isdecimal()):
                for stop in range(start + 1, min(start + 3, part.stop) + 1):
                    span = range(start, stop)
                    if is_house(number := "".join(self.romanized(span))):
                        yield span, 0.1 * sum(map(str.isalpha, number))
                    elif (
                        _HOUSE_NUMBER.fullmatch(self.written(span))
                        and max(self._break(start), self._break(stop)) <= _AT_SPACE
                        and self.written(span) == number
                    ):
                        yield span, _UNKNOWN_HOUSE

    def _as_no_number(self, span: range) -> float:
        """What could be a house number is unlikely to be anything else."""
        is_short = span in self._houses and len("".join(self.romanized(span))) <= 3
        return _LOOSE_NUMBER - self._houses[span] if is_short else 0

    def _in_one(self, span: range) -> float:
        is_letter = len(span) == 1 and len(self.words[span.start]) == 1
        crossed = self._gaps[span.start : span.stop - 1].count(_AT_DIVISION)
        return _LONE_LETTER * is_letter - _AT_DIVISION * crossed + self._as_no_number(span)

    def _in_pieces(self, span: range) -> float:
        return sum(self._loose[span.start : span.stop]) + sum(map(self._break, span[1:]))

    def _break(self, before: int) -> float:
        gap: float = self._gaps[before - 1]
        return max(gap, 0)
