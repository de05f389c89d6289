"""Matching as Nominatim does: every word must be right, with the name at one end of the text.

Of a text's readings, only those are tried that the names on the map make likely.
"""

import functools
import heapq
import math
import re
import statistics
from collections.abc import Collection, Iterator
from typing import Final

from rapidfuzz.distance import Indel

from replaymap.geo import gazetteer
from replaymap.simulate.places.fitting import IN_ADDRESS, IN_NAME, ParseScorer, terms_in
from replaymap.simulate.places.index import PlaceIndex, Scope, importance
from replaymap.simulate.places.localities import Localities
from replaymap.simulate.places.phrases import POSTCODE, country_named, without_an_end
from replaymap.simulate.places.ranking import BATCHES, Match, Pool, ranked
from replaymap.simulate.places.readings import Parse, Phrase, Text, divisions, phrases_in
from replaymap.simulate.places.scopes import in_country
from replaymap.simulate.places.wording import ADDRESS_PART, BUILDING, HOUSE, WHOLE, PlaceTerms
from replaymap.simulate.postings import term
from replaymap.text.folding import normalized
from replaymap.text.romanize import is_east_asian
from replaymap.text.spellings import without_division

WORST_GAP: Final = 0.5
"""A result that costs this much more than the best is not shown."""

# No reading is tried that costs this much more than the first, than one that found something,
# or than a place that was found.
_PAST_THE_FIRST, _PAST_A_FRUITFUL, _PAST_A_PLACE = 1.5, 0.4, 0.1
_MOST_READINGS = 16
_SPARE_WORDS = 8
_MISSPELT = 0.3
_WORD = re.compile(r"\w+")
_AS_WHOLE = (WHOLE, BUILDING, ADDRESS_PART)


def attempts(index: PlaceIndex, text: str, scopes: list[Scope]) -> Iterator[Iterator[Match]]:
    """The text as it stands, then with a country as a filter, then without its postcode."""
    typed = _typed_words(" ".join(part for one in text.split(",") for part in divisions(one)))
    if not (whole := phrases_in(text)):
        return

    def matches(kept: list[Phrase], scopes: list[Scope]) -> Iterator[Match]:
        text = Text(kept, lambda house: index.has([term(HOUSE, house)]), is_shortened=kept != whole)
        return _Matcher(text, typed, index).matches(scopes)

    yield matches(phrases := whole, scopes)
    for rest, end in without_an_end(whole):
        if code := country_named("".join(word.written for word in end)):
            yield matches(phrases := rest, scopes := in_country(scopes, code))
            break
    rest = [tuple(word for word in one if not POSTCODE.fullmatch(word.sound)) for one in phrases]
    if any(rest) and rest != phrases:
        yield matches(rest, scopes)


class _Matcher:
    def __init__(self, text: Text, typed: frozenset[str], index: PlaceIndex) -> None:
        self._text, self._typed, self._index = text, typed, index
        self._addresses: dict[range, float] = {}
        self._wholes: dict[range, float | None] = {}

    def matches(self, scopes: list[Scope]) -> Iterator[Match]:
        words = self._text.words
        # A few words in a loop fit many places in every reading, which would take a second.
        is_loop = len(words) > 2 * len(set(words)) + _SPARE_WORDS
        if is_loop or not all(map(self._is_known, words)):
            return iter(())
        localities = Localities(self._index)
        pools: list[tuple[ParseScorer, Pool]] = []
        # Until a reading's turn comes, only the cost of its breaks is worked out.
        waiting = [(one.cost, False, at, one) for at, one in enumerate(self._text.readings())]
        heapq.heapify(waiting)
        limit, tried, previous = math.inf, 0, 0.0
        while waiting and waiting[0][0] <= limit + 1e-6:
            hope, is_weighed, at, reading = heapq.heappop(waiting)
            if not is_weighed:
                reading = reading._replace(cost=reading.cost + self._against_the_grain(reading))
                heapq.heappush(waiting, (round(self._hope(reading), 6), True, at, reading))
                continue
            if tried >= _MOST_READINGS and hope > previous:
                break
            limit, tried, previous = min(limit, hope + _PAST_THE_FIRST), tried + 1, hope
            fitting = ParseScorer(self._text, reading, localities)
            is_whole_name = self._whole(reading.name) is not None
            for needs, scope in fitting.pools(scopes, is_whole_name=is_whole_name):
                found = (pool := Pool(self._index, needs, scope)).best(BATCHES[0])
                if (best := min(map(fitting.cost, found), default=math.inf)) < math.inf:
                    limit = min(limit, hope + _PAST_A_FRUITFUL, best + _PAST_A_PLACE)
                if best < math.inf or len(found) == BATCHES[0]:
                    pools.append((fitting, pool))
        cost = functools.partial(self._cost, {fitting for fitting, _ in pools})
        return ranked([pool for _, pool in pools], cost)

    def _is_known(self, word: str) -> bool:
        # A house number need not be on the map.
        return word[0].isdecimal() or self._index.has(terms_in(IN_NAME + IN_ADDRESS, word))

    def _hope(self, reading: Parse) -> float:
        """The least that any place could cost."""
        text = self._text
        name = min(text.name_cost(reading.name, fit) for fit in (self._whole, lambda _: None))
        for span in reading.address:
            if span not in self._addresses:
                self._addresses[span] = text.address_cost(span, self._whole, lambda _: True)
        return reading.cost + name + sum(map(self._addresses.__getitem__, reading.address))

    def _whole(self, span: range) -> float | None:
        """The least that some words cost as a whole name, if anything has that name."""
        if span not in self._wholes:
            heard, written = "".join(self._text.heard(span)), self._text.written(span)
            cost = None
            if self._index.has(terms_in(_AS_WHOLE, heard)):
                is_exact = written == heard or self._index.has(terms_in(_AS_WHOLE, written))
                cost = 0 if is_exact else 1 / len(written)
            elif without_division(written) != written and gazetteer.named(written):
                cost = 0  # Live knows a ward from address tags, which no reply shows.
            self._wholes[span] = cost
        return self._wholes[span]

    def _against_the_grain(self, reading: Parse) -> float:
        """For taking the name from the end whose words are more often those of addresses."""
        if reading.house or self._text.is_phrase(reading.name):
            return 0
        return 2 * max(0, self._grain if reading.name.start == 0 else -self._grain)

    @functools.cached_property
    def _grain(self) -> float:
        """How much likelier each word is to be of a name than the one before it."""
        shares = []
        for word in self._text.words:
            names, addresses = (
                max(1, sum(map(self._index.count, terms_in(fields, word))))
                for fields in (IN_NAME, IN_ADDRESS)
            )
            shares.append(names / (names + addresses))
        slope = statistics.linear_regression(range(len(shares)), shares).slope
        return slope / 3 if len(shares) == 2 else slope

    def _cost(self, fittings: Collection[ParseScorer], wording: PlaceTerms) -> float:
        if (best := min(fitting.cost(wording) for fitting in fittings)) == math.inf:
            return best
        return best + self._misspelling(wording) - importance(wording.place)

    def _misspelling(self, wording: PlaceTerms) -> float:
        """For words that are not typed as the result shows them, and more if nothing is close."""
        place, typed = wording.place, self._typed
        if typed <= (shown := _typed_words(place.name)):
            return 0
        shown |= _typed_words(" ".join((place.address_line, *place.address.values())))
        letters = sum(
            1 if any(_share_letters(word, one) for one in shown) else len(word)
            for word in typed - shown
        )
        return _MISSPELT * letters / sum(map(len, typed))


def _typed_words(text: str) -> frozenset[str]:
    """Words with their accents, by which the exact spelling comes before its look-alikes."""
    folded = normalized(text) if is_east_asian(text) else text.casefold()
    return frozenset(_WORD.findall(folded))


def _share_letters(one: str, other: str) -> bool:
    return Indel.normalized_similarity(sorted(one), sorted(other)) >= 0.4
