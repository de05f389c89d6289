"""Retrieves and scores the candidates of one parse in Nominatim's dialect."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Final

from rapidfuzz.distance import Levenshtein

from replaymap.core import ranks
from replaymap.core.layers import address_rank
from replaymap.simulate.places.index import AnyOf, Scope, any_of
from replaymap.simulate.places.localities import Localities, Locality
from replaymap.simulate.places.parses import Fit, Parse, Text
from replaymap.simulate.places.place_terms import (
    ADDRESS,
    ADDRESS_PART,
    BUILDING,
    HOUSE,
    LOCALITY,
    NAME,
    ROMANIZED_ADDRESS,
    ROMANIZED_NAME,
    WHOLE,
    PlaceTerms,
)
from replaymap.simulate.postings import term
from replaymap.text.folding import words
from replaymap.text.romanize import romanize
from replaymap.text.spellings import Words, spellings

IN_NAME: Final = (NAME, ROMANIZED_NAME)
IN_ADDRESS: Final = (ADDRESS, ROMANIZED_ADDRESS)

_NO_SUCH_HOUSE = 1.0


def terms_in(fields: tuple[str, ...], text: str) -> list[int]:
    return [term(field, text) for field in fields]


class ParseScorer:
    def __init__(self, text: Text, parse: Parse, localities: Localities) -> None:
        self._text, self._parse = text, parse
        self._name, self._house = text.romanized(parse.name), text.romanized(parse.house)
        # With a house number, the name may be that of the street.
        spans = (*parse.address, parse.name) if parse.house else parse.address
        self._localities = localities.named_in(map(text.romanized, spans))
        self._costs: dict[str, float] = {}

    def pools(self, scope: Scope, *, is_whole_name: bool) -> Iterator[tuple[list[AnyOf], Scope]]:
        """The clauses of each retrieval. Partial names can't hide whole ones, which come apart."""
        named = [[AnyOf(terms_in(IN_NAME, word)) for word in dict.fromkeys(self._name)]]
        if is_whole_name:
            named.insert(0, [AnyOf(terms_in((WHOLE, BUILDING), "".join(self._name)))])
        if self._house:
            house = [any_of(HOUSE, "".join(self._house))]
            house += (self._need(word, IN_NAME + IN_ADDRESS) for word in self._name)
            named = [house, *([*needs, any_of(LOCALITY, "")] for needs in named)]
        address = {
            word: self._need(word, IN_ADDRESS)
            for span in self._parse.address
            for word in self._text.romanized(span)
        }
        yield from (([*needs, *address.values()], scope) for needs in named)
        for one in self._localities:
            if one.reach:
                rest = [address[word] for word in address if word not in one.romanized.name_words]
                there = replace(scope, boxes=(*scope.boxes, one.reach))
                yield from (([*needs, *rest], there) for needs in named)

    def cost(self, entry: PlaceTerms) -> float:
        """Lower is better, and infinity is no match."""
        if (key := entry.place.key) not in self._costs:
            self._costs[key] = self._parse.cost + self._cost_of(entry)
        return self._costs[key]

    def _need(self, word: str, fields: tuple[str, ...]) -> AnyOf:
        """The word, or in the address a locality that has it in another name."""
        labels = {one.label for one in self._localities if word in one.romanized.name_words}
        others = (term(ADDRESS_PART, "".join(label)) for label in labels if word not in label)
        return AnyOf([*terms_in(fields, word), *others])

    def _cost_of(self, written: PlaceTerms) -> float:
        parse, romanized = self._parse, written.romanized
        is_named = romanized.name_words.issuperset(self._name)
        total = self._as_name(romanized.names, written.names) if is_named else math.inf
        if not self._house and (total == math.inf or not parse.address):
            return total
        around = [one for one in self._localities if one.holds(romanized)]
        if self._house and self._house in romanized.house_numbers:
            by_street = self._as_street_of(written, around)
            total = min(total, by_street) if parse.address else by_street
        elif self._house:
            may_have_houses = ranks.CITY <= address_rank(written.place) < ranks.ADDRESS
            total += _NO_SUCH_HOUSE if may_have_houses else math.inf
        return total + self._as_address_of(written, around)

    def _as_address_of(self, written: PlaceTerms, around: list[Locality]) -> float:
        parts, as_written = (
            written.romanized.address - written.romanized.house_numbers,
            written.address,
        )
        # A country counts only as a whole: the `guo` of 中国 completes no other name.
        country = {*spellings(written.place.address.get("country", ""), romanize)}
        loose = parts - country
        for one in around:
            parts, as_written = parts | one.romanized.names, as_written | one.written.names
            if one.written.place.effective_rank > ranks.COUNTRY:
                loose |= one.romanized.names - country

        def may_be_loose(word: str) -> bool:
            return any(word in part for part in loose)

        fit = self._fit(parts, as_written)
        return sum(self._text.address_cost(one, fit, may_be_loose) for one in self._parse.address)

    def _as_street_of(self, house: PlaceTerms, around: list[Locality]) -> float:
        street = house.place.address.get("road") or house.place.address.get("locality", "")
        romanized, written = {*spellings(street, romanize)}, {words(street)}
        for one in around:
            if one.label in romanized:
                romanized |= one.romanized.names
                written |= one.written.names
        is_named = set[str]().union(*romanized).issuperset(self._name)
        return self._as_name(romanized, written) if is_named else math.inf

    def _as_name(self, romanized: Collection[Words], written: Collection[Words]) -> float:
        return self._text.name_cost(self._parse.name, self._fit(romanized, written))

    def _fit(self, romanized: Collection[Words], written: Collection[Words]) -> Fit:
        """A whole name costs the share of it that matches only by sound: 宿州 is not 苏州."""

        def fit(span: range) -> float | None:
            if (name := self._text.romanized(span)) not in romanized:
                return None
            if (typed := self._text.written(span)) == "".join(name):
                return 0
            spelt = filter(None, map("".join, written))
            return min((Levenshtein.distance(typed, one) / len(one) for one in spelt), default=0)

        return fit
