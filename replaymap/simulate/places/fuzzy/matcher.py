"""Runs the steps of fuzzy search: parse, resolve the landmark, retrieve, and rank."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from replaymap.core import ranks
from replaymap.core.queries import Purpose, Search
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places.areas import NamedArea, area_key, area_named
from replaymap.simulate.places.fuzzy.crossings import find_crossings
from replaymap.simulate.places.fuzzy.documents import TOWN, Document
from replaymap.simulate.places.fuzzy.landmarks import (
    MOST_LANDMARKS,
    tokens_that_pick_a_branch,
    with_landmark,
)
from replaymap.simulate.places.fuzzy.parsing import (
    ParsedQuery,
    as_its_towns,
    is_settlement,
    parse,
    parse_tokens,
    with_first_town_as_name,
)
from replaymap.simulate.places.fuzzy.retrieval import Retriever
from replaymap.simulate.places.fuzzy.scoring import Fit, Score, Scorer
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex, tokens_of
from replaymap.simulate.places.fuzzy.where import Context
from replaymap.simulate.places.index import AnyOf, Scope, any_of
from replaymap.simulate.places.ranking import Match, first_nonempty, gazetteer_last
from replaymap.simulate.places.scopes import scope_of

Geocoder = Callable[[Point], Place | None]
"""The reverse geocoder."""

_BATCHES = (12, 24, 96, 384, 1280)
"""Candidates are ranked this many at a time, whatever the page size, so pages never overlap."""
_BEFORE_A_TOWN = 3
"""So many of its namesakes may outrank a town. If more do, the snapshot likely lacks it."""
_BEYOND_ANY_BORDER = 20
"""In a city's radii, which are rough. A Chinese prefecture may reach 400 km from its seat."""
_WORST_GAP = 0.9
"""A result that scores this much less than the best is not shown."""


def matches(index: FuzzyIndex, query: Search, reverse: Geocoder) -> Iterator[Match]:
    """The places that answer a text, best first, under the first parse that finds any."""

    def attempts() -> Iterator[Iterator[Match]]:
        yield _matches_of(parsed := parse(query.text, index), index, query, reverse)
        if parsed.points or parsed.phone:
            return
        if other := with_first_town_as_name(parsed, index):
            yield _matches_of(other, index, query, reverse)
        if other := as_its_towns(parsed, index):
            yield _settling_for_a_town(other, index, query)

    return first_nonempty(attempts())


def _matches_of(
    parsed: ParsedQuery, index: FuzzyIndex, query: Search, reverse: Geocoder
) -> Iterator[Match]:
    context = _context_of(query)
    if parsed.points:
        point, place = _likeliest_position(parsed.points, reverse)
        if not parsed.text.content:
            return iter([Match(0, Document(place))] if place else [])
        parsed.set_landmark([], is_cued=True)
        context = replace(context, landmarks=[Place("", "", lat=point.lat, lon=point.lon)])
    elif found := find_crossings(parsed, index, context):
        if found.is_target:
            return (Match(0, Document(place)) for place in found.places)
        parsed.set_landmark(found.tokens, is_cued=True)
        context = replace(context, landmarks=found.places[:MOST_LANDMARKS], explained=found.tokens)
    elif parsed.landmark:
        context = with_landmark(parsed, index, context)
        parsed.required = tokens_that_pick_a_branch(parsed, context)
        if not context.landmarks:
            parsed.set_landmark([])
    return _ranked(parsed, index, query, context)


def _settling_for_a_town(parsed: ParsedQuery, index: FuzzyIndex, query: Search) -> Iterator[Match]:
    found = _ranked(parsed, index, query, _context_of(query))
    for match in itertools.islice(found, _BEFORE_A_TOWN + 1):
        names = Document(place := match.entry.place).weighted_names
        if is_settlement(place) and any(name.key in parsed.text.keys for name in names):
            yield match._replace(partial=True)
            return


def _context_of(query: Search) -> Context:
    return Context(near=query.near, city=area_named(query.city) if query.city.strip() else None)


def keyword_filter(
    index: FuzzyIndex, keyword: str
) -> tuple[list[AnyOf], Callable[[Document], bool]]:
    """The clauses and the test of a nearby search's keyword. A text with no words has no clause."""
    parsed = parse_tokens(tokens_of(keyword), index)
    scorer = Scorer(parsed, index, Context(), is_typing=True)

    def is_match(document: Document) -> bool:
        return (score := scorer.score(document)) is not None and score.fit is Fit.ANSWER

    return Retriever(parsed, index, Scope(), Context(), is_typing=True).needs(), is_match


def _ranked(
    parsed: ParsedQuery, index: FuzzyIndex, query: Search, context: Context
) -> Iterator[Match]:
    is_typing, is_geocoding = query.purpose is Purpose.SUGGEST, query.purpose is Purpose.GEOCODE
    scope, limit = scope_of(query), context.city if query.strict_city else None
    retriever = Retriever(parsed, index, scope, context, is_typing=is_typing)
    scorer = Scorer(parsed, index, context, is_typing=is_typing, is_geocoding=is_geocoding)
    described = [*map(Document, context.landmarks)] if parsed.may_describe_its_landmark else []
    seen: set[str] = set()
    best, shown = None, 0
    for count in _BATCHES:
        candidates, has_more = retriever.candidates(count)
        if not (batch := scorer.ranked(candidates + described, seen)):
            return
        best = best or batch[0][0]
        kept = [
            Match(-score.total, document, score.partial or score.fit is Fit.GUESS)
            for score, document in batch
            if score.fit >= best.fit and score.total > best.total - _WORST_GAP
        ]
        yield from gazetteer_last(kept)
        shown += len(kept)
        # If half of the candidates were no answers, those that retrieval ranks lower won't be.
        if not has_more or 2 * shown < count:
            return
        if limit and _has_left(limit, batch):  # What remains is other towns of its name.
            scope = replace(scope, needs=(*scope.needs, any_of(TOWN, area_key(limit.name))))
            retriever, limit = Retriever(parsed, index, scope, context, is_typing=is_typing), None


def _has_left(city: NamedArea, batch: list[tuple[Score, Document]]) -> bool:
    """Whether retrieval, which goes outwards from a city, has nothing more to find in it."""
    points = [one.place.point for _, one in batch]
    return bool(city.circles) and all(
        point and point.distance_m(centre) > _BEYOND_ANY_BORDER * radius_m
        for point in points
        for centre, radius_m in city.circles
    )


def _likeliest_position(points: list[Point], reverse: Geocoder) -> tuple[Point, Place | None]:
    """Of the two orders of a pair of coordinates, the first that lands on a street."""
    found = []
    for point in points:
        place = reverse(point)
        if place and place.effective_rank >= ranks.STREET:
            return point, place
        found.append((point, place))
    return max(found, key=lambda pair: pair[1] is not None)
