"""Search in Nominatim's dialect: every word must match, with the name at one end of the text.

Parses are tried best first, by a lower bound on their cost (branch and bound).
"""

import functools
import heapq
import math
import re
import statistics
from collections.abc import Callable, Collection, Iterator
from typing import Final

from rapidfuzz.distance import Indel

from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.geo.resolver import resolve_name, with_codes_spelled_out
from replaymap.simulate.places.index import PlaceIndex, Scope, importance
from replaymap.simulate.places.localities import Localities
from replaymap.simulate.places.parse_scorer import IN_ADDRESS, IN_NAME, ParseScorer, terms_in
from replaymap.simulate.places.parses import Parse, Phrase, Text, divisions, phrases_in
from replaymap.simulate.places.phrases import POSTCODE, country_named, without_an_end
from replaymap.simulate.places.place_terms import (
    ADDRESS_PART,
    BUILDING,
    HOUSE,
    WHOLE,
    PlaceTerms,
    postcode_term,
)
from replaymap.simulate.places.ranking import BATCHES, Match, Pool, ranked
from replaymap.simulate.places.scopes import in_country
from replaymap.simulate.postings import term
from replaymap.text.folding import normalized
from replaymap.text.romanize import is_east_asian
from replaymap.text.spellings import without_division

WORST_GAP: Final = 0.5
"""A result that costs this much more than the best is not shown."""

# Pruning margins: a parse is skipped if it costs this much more than the first parse, than one
# that matched, or than a place that was found.
_FIRST_MARGIN, _MATCHED_MARGIN, _PLACE_MARGIN = 1.5, 0.4, 0.1
_MAX_PARSES = 16
_SPARE_WORDS = 8
_MISSPELT = 0.3
_WORD = re.compile(r"\w+")
_AS_WHOLE = (WHOLE, BUILDING, ADDRESS_PART)

Filter = Callable[[Place], bool]


def attempts(
    index: PlaceIndex[PlaceTerms], text: str, scope: Scope, is_wanted: Filter
) -> Iterator[Iterator[Match]]:
    """The searches to try in turn. Nominatim knows each state and country by its code too."""
    texts = list(dict.fromkeys((text, with_codes_spelled_out(text))))
    # `Austin, TX` is the town, and not a shop with `TX` in its address.
    if len(texts) > 1 and (found := resolve_name(text)) and not found.rest:
        texts.reverse()
    for one in texts:
        yield from _relaxations(index, one, scope, is_wanted)


def _relaxations(
    index: PlaceIndex[PlaceTerms], text: str, scope: Scope, is_wanted: Filter
) -> Iterator[Iterator[Match]]:
    """The text as it stands, then with a country as a filter, then without its postcode."""
    typed = _typed_words(" ".join(part for one in text.split(",") for part in divisions(one)))
    if not (whole := phrases_in(text)):
        return

    def matches(kept: list[Phrase], scope: Scope) -> Iterator[Match]:
        text = Text(kept, lambda house: index.has([term(HOUSE, house)]), is_shortened=kept != whole)
        return _Matcher(text, typed, index, is_wanted).matches(scope)

    def is_postcode(word: str) -> bool:
        return bool(POSTCODE.fullmatch(word)) or index.has([postcode_term(word)])

    yield matches(phrases := whole, scope)
    for rest, end in without_an_end(whole):
        if code := country_named("".join(word.written for word in end)):
            yield matches(phrases := rest, scope := in_country(scope, code))
            break
    rest = [tuple(word for word in one if not is_postcode(word.sound)) for one in phrases]
    if any(rest) and rest != phrases:
        yield matches(rest, scope)


class _Matcher:
    def __init__(
        self, text: Text, typed: frozenset[str], index: PlaceIndex[PlaceTerms], is_wanted: Filter
    ) -> None:
        self._text, self._typed, self._index, self._is_wanted = text, typed, index, is_wanted
        self._addresses: dict[range, float] = {}
        self._wholes: dict[range, float | None] = {}

    def matches(self, scope: Scope) -> Iterator[Match]:
        words = self._text.words
        # A few words in a loop fit many places in every parse, which would take a second.
        is_loop = len(words) > 2 * len(set(words)) + _SPARE_WORDS
        if is_loop or not all(map(self._is_known, words)):
            return iter(())
        localities = Localities(self._index)
        pools: list[tuple[ParseScorer, Pool[PlaceTerms]]] = []
        # A parse is queued by the cost of its word breaks, and bounded when first popped.
        waiting = [(one.cost, False, at, one) for at, one in enumerate(self._text.parses())]
        heapq.heapify(waiting)
        limit, tried, previous = math.inf, 0, 0.0
        while waiting and waiting[0][0] <= limit + 1e-6:
            bound, is_bounded, at, parse = heapq.heappop(waiting)
            if not is_bounded:
                parse = parse._replace(cost=parse.cost + self._direction_penalty(parse))
                heapq.heappush(waiting, (round(self._lower_bound(parse), 6), True, at, parse))
                continue
            if tried >= _MAX_PARSES and bound > previous:
                break
            limit, tried, previous = min(limit, bound + _FIRST_MARGIN), tried + 1, bound
            scorer = ParseScorer(self._text, parse, localities)
            is_whole_name = self._whole(parse.name) is not None
            for needs, narrowed in scorer.pools(scope, is_whole_name=is_whole_name):
                found = (pool := Pool(self._index, needs, narrowed)).best(BATCHES[0])
                wanted = (entry for entry in found if self._is_wanted(entry.place))
                if (best := min(map(scorer.cost, wanted), default=math.inf)) < math.inf:
                    limit = min(limit, bound + _MATCHED_MARGIN, best + _PLACE_MARGIN)
                if best < math.inf or len(found) == BATCHES[0]:
                    pools.append((scorer, pool))
        weight = float(scope.radius_m == math.inf)
        cost = functools.partial(self._cost, {scorer for scorer, _ in pools}, weight)
        return ranked([pool for _, pool in pools], cost)

    def _is_known(self, word: str) -> bool:
        # A house number need not be on the map.
        return word[0].isdecimal() or self._index.has(terms_in(IN_NAME + IN_ADDRESS, word))

    def _lower_bound(self, parse: Parse) -> float:
        """A lower bound on the cost of any place under a parse."""
        text = self._text
        name = min(text.name_cost(parse.name, fit) for fit in (self._whole, lambda _: None))
        for span in parse.address:
            if span not in self._addresses:
                self._addresses[span] = text.address_cost(span, self._whole, lambda _: True)
        return parse.cost + name + sum(map(self._addresses.__getitem__, parse.address))

    def _whole(self, span: range) -> float | None:
        """The least that some words cost as a whole name, if anything has that name."""
        if span not in self._wholes:
            romanized, written = "".join(self._text.romanized(span)), self._text.written(span)
            cost = None
            if self._index.has(terms_in(_AS_WHOLE, romanized)):
                is_exact = written == romanized or self._index.has(terms_in(_AS_WHOLE, written))
                cost = 0 if is_exact else 1 / len(written)
            elif without_division(written) != written and gazetteer.named(written):
                cost = 0  # Live knows a ward from address tags, which no reply shows.
            self._wholes[span] = cost
        return self._wholes[span]

    def _direction_penalty(self, parse: Parse) -> float:
        """The penalty for taking the name from the end whose words are commoner in addresses."""
        if parse.house or self._text.is_phrase(parse.name):
            return 0
        return 2 * max(0, self._name_slope if parse.name.start == 0 else -self._name_slope)

    @functools.cached_property
    def _name_slope(self) -> float:
        """The regression slope, along the text, of each word's share of uses in names."""
        shares = []
        for word in self._text.words:
            names, addresses = (
                max(1, sum(map(self._index.count, terms_in(fields, word))))
                for fields in (IN_NAME, IN_ADDRESS)
            )
            shares.append(names / (names + addresses))
        slope = statistics.linear_regression(range(len(shares)), shares).slope
        return slope / 3 if len(shares) == 2 else slope

    def _cost(
        self, scorers: Collection[ParseScorer], importance_weight: float, entry: PlaceTerms
    ) -> float:
        if not self._is_wanted(entry.place):
            return math.inf
        if (best := min(scorer.cost(entry) for scorer in scorers)) == math.inf:
            return best
        return best + self._misspelling(entry) - importance_weight * importance(entry.place)

    def _misspelling(self, entry: PlaceTerms) -> float:
        """The penalty for words that are typed otherwise than the result shows them."""
        place, typed = entry.place, self._typed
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
