"""Simulated searches for places: by text, and around a point."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
from replaymap.providers.queries import Answer, Nearby, Purpose, Search
from replaymap.providers.records import Place
from replaymap.simulate.places import forgiving, strict
from replaymap.simulate.places.duplicates import Distinct, are_one
from replaymap.simulate.places.forgiving import Leeway
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope, importance
from replaymap.simulate.places.phrases import Phrases, read_phrases, readings, without_an_end
from replaymap.simulate.places.wording import (
    AREA,
    CATEGORY,
    COUNTRY,
    NAME,
    WHOLE,
    Wording,
    area_term,
)
from replaymap.simulate.postings import term
from replaymap.text.excerpts import FILLER
from replaymap.text.folding import words
from replaymap.text.sounds import sounds
from replaymap.text.spellings import Words

T = TypeVar("T")

# Candidates are ranked a batch at a time, whatever the page size, so that pages never overlap.
_BATCHES = (20, 80, 320, 1280)
_SHORTEST_NAME_BYTES = 4


class Match(NamedTuple):
    cost: float
    wording: Wording


Pool = tuple[list[AnyOf], Scope]


def search(index: PlaceIndex, query: Search) -> Answer:
    phrases = read_phrases(query.text, words if query.forgiving else sounds)
    scopes = _scopes(query)
    if not phrases.words:
        is_listing = (query.categories or query.within or query.city) and not query.text.strip()
        sights = [] if query.categories else [*_of_category(("",))]
        matches = _ranked(index, [(sights, scope) for scope in scopes if is_listing], lambda _: 0)
    elif query.forgiving:
        matches = _first_fruitful(_forgiving(index, phrases, scopes, query.purpose))
    else:
        matches = _first_fruitful(
            _strict(index, *each) for each in readings(phrases, scopes, index)
        )
    distinct = Distinct(whole_streets=query.forgiving)
    excluded = set(query.exclude)
    shown = (
        m for m in matches if distinct.is_new(m.wording) and m.wording.place.key not in excluded
    )
    page = itertools.islice(shown, query.offset, None)
    return _answer(
        (m.wording for m in (page if query.forgiving else _near_the_best(page))), query.limit
    )


def nearby(index: PlaceIndex, query: Nearby) -> Answer:
    phrases = read_phrases(query.text)
    if query.text.strip() and not phrases.words:
        return Answer()
    categories = query.categories or (() if phrases.words else ("",))
    scope = Scope(_of_category(categories), near=query.centre, radius_m=query.radius_m)

    def closest(leeway: Leeway) -> Iterator[Wording]:
        needs, done = forgiving.needs(leeway, phrases.words), 0
        for count in _BATCHES:
            found = index.best(needs, scope, count)
            for wording in found[done:]:
                if not needs or forgiving.cost(leeway, phrases, wording) < math.inf:
                    yield wording
            if (done := len(found)) < count:
                return

    found = _first_fruitful(map(closest, (Leeway.PREFIXES, Leeway.MISREAD_WORDS)))
    shown = filter(Distinct(whole_streets=True).is_new, found)
    return _answer(itertools.islice(shown, query.offset, None), query.limit)


def mentioned(index: PlaceIndex, text: str) -> Iterator[tuple[float, Place]]:
    """Places with a word of a text in their name, each with the share of the text that it fits."""
    phrases = read_phrases(text)
    sought = [word for word in dict.fromkeys(phrases.words) if word not in FILLER]
    names = [term(WHOLE, "".join(run)) for run in forgiving.runs(phrases.words)]
    pools = [[AnyOf([name])] for name in names] + [[AnyOf([term(NAME, word)])] for word in sought]
    found = {
        w.place.key: w for needs in pools for w in index.best(needs, Scope(), _BATCHES[0] // 2)
    }
    ranked = []
    for key, wording in found.items():
        known = wording.name_words.union(wording.address_words, wording.kind_words)
        letters = sum(len(word) for word in sought if word in known)
        is_whole = any(set(name) <= set(phrases.words) for name in wording.names)
        ranked.append((-letters, not is_whole, -importance(wording.place), key))
    distinct = Distinct(whole_streets=True)
    for letters, _, _, key in sorted(ranked):
        if letters and distinct.is_new(found[key]):
            yield -letters / sum(map(len, sought)), found[key].place


def _answer(results: Iterable[Wording], limit: int) -> Answer:
    places = [wording.place for wording in itertools.islice(results, limit + 1)]
    return Answer(tuple(places[:limit]), more=len(places) > limit)


def _first_fruitful(attempts: Iterable[Iterator[T]]) -> Iterator[T]:
    for attempt in attempts:
        for first in attempt:
            yield first
            yield from attempt
            return


# Ranking


def _ranked(
    index: PlaceIndex, pools: list[Pool], cost: Callable[[Wording], float]
) -> Iterator[Match]:
    seen: set[str] = set()
    for count in _BATCHES:
        batch, unfinished = [], []
        for needs, scope in pools:
            found = index.best(needs, scope, count)
            if len(found) == count:
                unfinished.append((needs, scope))
            for wording in found:
                if (key := wording.place.key) not in seen:
                    seen.add(key)
                    if (total := cost(wording)) < math.inf:
                        batch.append(Match(total + _remoteness(wording, scope.near), wording))
        batch.sort(key=lambda match: (round(match.cost, 6), -_area(match.wording.place.extent)))
        yield from _gazetteer_last(batch)
        if not (pools := unfinished):
            return


def _remoteness(wording: Wording, centre: Point | None) -> float:
    """From 0 at the centre, through 0.3 at 10 km, to 1 on the far side of the world."""
    if centre is None:
        return 0
    point = wording.place.point
    return math.log10(1 + point.distance_m(centre) / 500) / 4.6 if point else 1


def _area(box: Box | None) -> float:
    return (box.north - box.south) * ((box.east - box.west) % 360) if box else 0


def _gazetteer_last(batch: list[Match]) -> Iterator[Match]:
    """A map's own record of a town says more than the gazetteer's, and takes its turn."""
    for match in batch:
        if match.wording.place.origin == "geonames":
            for other in batch:
                if other.wording.place.origin != "geonames" and are_one(
                    match.wording, other.wording
                ):
                    yield Match(match.cost, other.wording)
                    break
        yield match


def _near_the_best(matches: Iterator[Match]) -> Iterator[Match]:
    for best in matches:
        yield best
        rank = best.wording.place.rank or 30
        for match in matches:
            gap = match.cost - best.cost
            if gap >= strict.WORST_GAP - 1e-6:
                return
            if gap + 0.03 * ((match.wording.place.rank or 30) - rank) < strict.WORST_GAP:
                yield match


def _strict(index: PlaceIndex, phrases: Phrases, scopes: list[Scope]) -> Iterator[Match]:
    matcher = strict.Matcher(phrases, index)
    return _ranked(index, list(itertools.product(matcher.pools(), scopes)), matcher.cost)


def _forgiving(
    index: PlaceIndex, phrases: Phrases, scopes: list[Scope], purpose: Purpose
) -> Iterator[Iterator[Match]]:
    """Attempts, each more lenient than the one before."""
    within = functools.partial(_within, index)

    def as_written(phrases: Phrases, scopes: list[Scope]) -> Iterator[Match]:
        names = (Leeway.WHOLE_NAME, Leeway.SMUDGED_NAME)
        exact = itertools.chain(
            _first_fruitful(within(leeway, phrases, scopes) for leeway in names),
            within(Leeway.WORDS, phrases, scopes),
        )
        if first := next(exact, None):
            yield from itertools.chain([first], exact, within(Leeway.PREFIXES, phrases, scopes))

    if purpose is Purpose.SUGGEST:  # Someone who is typing has left letters off, not misread one.
        yield itertools.chain(
            within(Leeway.WHOLE_NAME, phrases, scopes), within(Leeway.PREFIXES, phrases, scopes)
        )
    yield as_written(phrases, scopes)
    for reading in itertools.islice(readings(phrases, scopes, index), 1, None):
        yield as_written(*reading)
    # From here on, a text that names a town finds nothing outside it.
    while located := _located(phrases, scopes):
        phrases, scopes = located
        yield as_written(phrases, scopes)
    yield within(Leeway.PREFIXES, phrases, scopes)
    yield within(Leeway.MISREAD_WORDS, phrases, scopes)
    plain = tuple(word for word in phrases.words if word not in FILLER)
    if plain and plain != phrases.words:
        yield as_written(phrases.with_parts(plain), scopes)
    # Last, a name with words around it that describe it. It must be much of what was asked.
    for name in forgiving.runs(phrases.words)[1:]:
        if 3 * sum(map(len, name)) >= sum(map(len, plain)) and _could_be_name(name):
            named = within(Leeway.WHOLE_NAME, phrases.with_parts(name), scopes)
            yield (match for match in named if (match.wording.place.rank or 30) > 19)


def _within(
    index: PlaceIndex, leeway: Leeway, phrases: Phrases, scopes: list[Scope]
) -> Iterator[Match]:
    pools = list(itertools.product(forgiving.pools(leeway, phrases), scopes))
    return _ranked(index, pools, functools.partial(forgiving.cost, leeway, phrases))


def _could_be_name(name: Words) -> bool:
    return len("".join(name).encode()) >= _SHORTEST_NAME_BYTES and not FILLER.issuperset(name)


# Scopes. A place must be in one of them.


def _scopes(query: Search) -> list[Scope]:
    needs = _of_category(query.categories)
    if query.countries:
        needs += (AnyOf([term(COUNTRY, code) for code in query.countries]),)
    scope = Scope(needs, (query.within,) if query.within else (), query.near)
    if not query.city.strip():
        return [scope]
    return _in_area([scope], query.city, gazetteer.named(query.city)[:1])


def _of_category(categories: tuple[str, ...]) -> tuple[AnyOf, ...]:
    return (AnyOf([term(CATEGORY, category) for category in categories]),) if categories else ()


def _located(phrases: Phrases, scopes: list[Scope]) -> tuple[Phrases, list[Scope]] | None:
    """Takes the name of a town, state or country off a text, and searches there instead."""
    if len(scopes) > 4:
        return None
    for rest, name in without_an_end(phrases):
        if _could_be_name(name) and (areas := gazetteer.named(" ".join(name))[:1]):
            return rest, _in_area(scopes, " ".join(name), areas)
    return None


def _in_area(scopes: list[Scope], name: str, areas: list[gazetteer.Entry]) -> list[Scope]:
    """Places whose address names the area, and those on its ground whose address names no town."""
    terms, ground = [area_term(name)], None
    for area in areas:
        terms += map(area_term, (area.name, *area.alternates))
        if area.kind == "country":
            terms.append(term(COUNTRY, area.country_code))
        else:
            radius_m = max(5_000, 12 * math.sqrt(area.population))
            ground = area.extent or Box.around(area.point, radius_m)
    townless = AnyOf([term(AREA, "")])
    return [replace(scope, needs=(*scope.needs, AnyOf(terms))) for scope in scopes] + [
        replace(scope, needs=(*scope.needs, townless), boxes=(*scope.boxes, ground))
        for scope in scopes
        if ground
    ]
