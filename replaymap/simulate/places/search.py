"""Simulated searches for places: by text, and around a point."""

import functools
import itertools
import math
import sys
from collections.abc import Iterator

from msgspec import structs

from replaymap.core.categories import is_among
from replaymap.core.queries import Answer, Nearby, Purpose, Search
from replaymap.geo import gazetteer
from replaymap.simulate.places import forgiving, strict
from replaymap.simulate.places.duplicates import Distinct
from replaymap.simulate.places.forgiving import MatchLevel
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope
from replaymap.simulate.places.phrases import (
    Phrases,
    country_named,
    plainer,
    read_phrases,
    without_an_end,
)
from replaymap.simulate.places.ranking import BATCHES, Match, Pool, first_nonempty, ranked
from replaymap.simulate.places.scopes import in_area, of_category, scopes_of
from replaymap.simulate.places.wording import NOTABLE, TOWN_PARTS, area_term
from replaymap.simulate.postings import term
from replaymap.text.excerpts import FILLER
from replaymap.text.folding import is_han
from replaymap.text.spellings import Words

_SHORTEST_NAME_BYTES = 4
_MOST_SCOPES = 8
_SPARE = 3
_SIGHTS = ("",)


def search(index: PlaceIndex, query: Search) -> Answer:
    if query.categories and not query.strict_categories:
        query = structs.replace(query, strict_categories=True)
        # The first page decides for all, so that later ones continue it.
        if not search(index, structs.replace(query, offset=0, limit=1)):
            query = structs.replace(query, categories=())
    phrases, scopes = read_phrases(query.text), scopes_of(query)
    if not phrases.words:
        is_listing = (query.categories or query.within or query.city) and not query.text.strip()
        needs = [] if query.categories else [*of_category(_SIGHTS)]
        matches = ranked([Pool(index, needs, scope) for scope in scopes if is_listing], lambda _: 0)
    elif query.forgiving:
        matches = first_nonempty(_forgiving(index, phrases, scopes, query.purpose))
    else:
        matches = first_nonempty(strict.attempts(index, query.text, scopes))
    is_new, excluded = Distinct(whole_streets=query.forgiving).is_new, set(query.exclude)
    shown = (m for m in matches if is_new(m.entry) and m.entry.place.key not in excluded)
    rest = _after(query.offset, shown)
    return _page(rest if query.forgiving else _near_the_best(rest), query.limit)


def nearby(index: PlaceIndex, query: Nearby) -> Answer:
    phrases = read_phrases(query.text)
    if query.text.strip() and not phrases.words:
        return Answer()
    categories = query.categories or (() if phrases.words else _SIGHTS)
    scope = Scope(of_category(categories), near=query.centre, radius_m=query.radius_m)

    def closest(level: MatchLevel, *further: AnyOf) -> Iterator[Match]:
        needs, done = forgiving.needs(level, phrases.words), 0
        # The order is by distance alone, so the first batch can be just over what the page needs.
        first = min(query.offset + query.limit + _SPARE, BATCHES[-1])
        for count in (first, *(count for count in BATCHES if count > first)):
            found = index.best([*needs, *further], scope, count)
            for entry in found[done:]:
                if is_among(entry.place.category, query.excluded_categories):
                    continue
                if not needs or forgiving.cost(level, phrases, entry) < math.inf:
                    yield Match(0, entry)
            if (done := len(found)) < count:
                return

    def in_order(level: MatchLevel) -> Iterator[Match]:
        if query.by_prominence:
            yield from closest(level, AnyOf([term(NOTABLE, "")]))
        yield from closest(level)

    found = first_nonempty(map(in_order, (MatchLevel.PREFIXES, MatchLevel.MISREAD_WORDS)))
    is_new = Distinct(whole_streets=True).is_new
    return _page(_after(query.offset, (m for m in found if is_new(m.entry))), query.limit)


def _after(offset: int, matches: Iterator[Match]) -> Iterator[Match]:
    return itertools.islice(matches, min(offset, sys.maxsize), None)


def _page(matches: Iterator[Match], limit: int) -> Answer:
    found = list(itertools.islice(matches, limit + 1))
    places = tuple(match.entry.place for match in found[:limit])
    return Answer(places, more=len(found) > limit, partial=bool(found) and found[0].partial)


def _near_the_best(matches: Iterator[Match]) -> Iterator[Match]:
    for best in matches:
        yield best
        rank = best.entry.place.effective_rank
        for match in matches:
            gap = match.cost - best.cost
            if gap >= strict.WORST_GAP - 1e-6:
                return
            if gap + 0.03 * (match.entry.place.effective_rank - rank) < strict.WORST_GAP:
                yield match


def _forgiving(
    index: PlaceIndex, phrases: Phrases, scopes: list[Scope], purpose: Purpose
) -> Iterator[Iterator[Match]]:
    """Attempts, each more lenient than the one before."""
    within = functools.partial(_within, index)

    def as_written(phrases: Phrases, scopes: list[Scope]) -> Iterator[Match]:
        names = (MatchLevel.WHOLE_NAME, MatchLevel.ONE_TYPO_NAME)
        exact = itertools.chain(
            first_nonempty(within(level, phrases, scopes) for level in names),
            within(MatchLevel.WORDS, phrases, scopes),
        )
        if first := next(exact, None):
            yield from itertools.chain([first], exact, within(MatchLevel.PREFIXES, phrases, scopes))

    if purpose is Purpose.SUGGEST:  # Someone who is typing has left letters off, not misread one.
        yield itertools.chain(
            within(MatchLevel.WHOLE_NAME, phrases, scopes),
            within(MatchLevel.PREFIXES, phrases, scopes),
        )
    yield as_written(phrases, scopes)
    for parse in itertools.islice(plainer(phrases, scopes, index), 1, None):
        yield _partial(as_written(*parse)) if parse[0].streets_only else as_written(*parse)
    # From here on, a text that names a town finds nothing outside it.
    areas = []
    while len(scopes) < _MOST_SCOPES and (located := _located(phrases)):
        phrases, area = located
        areas.append((phrases.with_parts(area), scopes))
        scopes = in_area(scopes, " ".join(area))
        yield as_written(phrases, scopes)
    yield within(MatchLevel.PREFIXES, phrases, scopes)
    yield within(MatchLevel.MISREAD_WORDS, phrases, scopes)
    plain = tuple(word for word in phrases.words if word not in FILLER)
    if plain and plain != phrases.words:
        yield as_written(phrases.with_parts(plain), scopes)
    # Then a name with words around it that describe it. It must be much of what was asked.
    scopes = _in_small_town(index, phrases, scopes)
    for name in forgiving.runs(phrases.words)[1:]:
        if 3 * sum(map(len, name)) >= sum(map(len, plain)) and _could_be_name(name):
            named = within(MatchLevel.WHOLE_NAME, phrases.with_parts(name), scopes)
            yield (match for match in named if match.entry.place.effective_rank > 19)
    # A geocoder that can't find an address settles for its town.
    for area_in_scopes in reversed(areas) if purpose is Purpose.GEOCODE else ():
        named = within(MatchLevel.WHOLE_NAME, *area_in_scopes)
        yield _partial(match for match in named if match.entry.place.effective_rank < 20)


def _partial(matches: Iterator[Match]) -> Iterator[Match]:
    return (match._replace(partial=True) for match in matches)


def _within(
    index: PlaceIndex, level: MatchLevel, phrases: Phrases, scopes: list[Scope]
) -> Iterator[Match]:
    pools = [Pool(index, needs, one) for needs in forgiving.pools(level, phrases) for one in scopes]
    return ranked(pools, functools.partial(forgiving.cost, level, phrases))


def _could_be_name(name: Words) -> bool:
    return len("".join(name).encode()) >= _SHORTEST_NAME_BYTES and not FILLER.issuperset(name)


def _located(phrases: Phrases) -> tuple[Phrases, Words] | None:
    """A text without the town, state or country at one of its ends, and that name."""
    for rest, name in without_an_end(phrases.parts):
        is_name = _could_be_name(name) or (country_named(name[0]) and name[0] not in FILLER)
        if is_name and gazetteer.named(" ".join(name)):
            return phrases.with_parts(*rest), name
    return None


def _in_small_town(index: PlaceIndex, phrases: Phrases, scopes: list[Scope]) -> list[Scope]:
    """Keeps to a town at one end of the text that the snapshot knows and the gazetteer doesn't."""
    for _, name in without_an_end(phrases.parts):
        town = ("" if is_han(name[0]) else " ").join(name)
        if _could_be_name(name):
            for one in index.best([AnyOf([wanted := area_term(town)])], Scope(), 1):
                if any(area_term(one.place.address.get(part, "")) == wanted for part in TOWN_PARTS):
                    return in_area(scopes, town)
    return scopes
