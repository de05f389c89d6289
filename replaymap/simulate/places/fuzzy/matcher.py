"""Runs the steps of fuzzy search: parse, resolve the landmark, retrieve, and rank."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from replaymap.core import ranks
from replaymap.core.queries import Purpose, Search
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places.areas import area_named
from replaymap.simulate.places.fuzzy.crossings import find_crossings
from replaymap.simulate.places.fuzzy.documents import Document
from replaymap.simulate.places.fuzzy.parsing import ParsedQuery, parse, parse_tokens
from replaymap.simulate.places.fuzzy.retrieval import Retriever
from replaymap.simulate.places.fuzzy.scoring import Fit, Score, Scorer
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex, tokens_of
from replaymap.simulate.places.fuzzy.where import Context
from replaymap.simulate.places.index import AnyOf, Scope
from replaymap.simulate.places.ranking import Match, gazetteer_last
from replaymap.simulate.places.scopes import scope_of

Geocoder = Callable[[Point], Place | None]
"""The reverse geocoder."""

_BATCHES = (12, 24, 96, 384, 1280)
"""Candidates are ranked this many at a time, whatever the page size, so pages never overlap."""
_WORST_GAP = 0.9
"""A result that scores this much less than the best is not shown."""
_LANDMARK_CANDIDATES, _MOST_LANDMARKS, _LANDMARK_GAP = 6, 4, 0.12
_SETTLEMENTS = ("place=city", "place=town", "place=village", "place=hamlet")
_FAMOUS_IMPORTANCE = 0.35
"""That of a town of 100,000 people."""


def matches(index: FuzzyIndex, query: Search, reverse: Geocoder) -> Iterator[Match]:
    """The places that answer a text, best first."""
    parsed, scope = parse(query.text, index), scope_of(query)
    context = Context(near=query.near, city=area_named(query.city) if query.city.strip() else None)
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
        context = replace(context, landmarks=found.places[:_MOST_LANDMARKS], explained=found.tokens)
    elif parsed.landmark:
        context = _with_landmark(parsed, index, context)
        if not context.landmarks:
            parsed.set_landmark([])
    return _ranked(parsed, index, scope, context, query.purpose)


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
    parsed: ParsedQuery, index: FuzzyIndex, scope: Scope, context: Context, purpose: Purpose
) -> Iterator[Match]:
    is_typing, is_geocoding = purpose is Purpose.SUGGEST, purpose is Purpose.GEOCODE
    retriever = Retriever(parsed, index, scope, context, is_typing=is_typing)
    scorer = Scorer(parsed, index, context, is_typing=is_typing, is_geocoding=is_geocoding)
    seen: set[str] = set()
    best, shown = None, 0
    for count in _BATCHES:
        candidates, has_more = retriever.candidates(count)
        if not (batch := _scored(scorer, candidates, seen)):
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


def _scored(
    scorer: Scorer, candidates: list[Document], seen: set[str]
) -> list[tuple[Score, Document]]:
    """The new candidates that match, best first. Equals keep the order of retrieval."""
    found = []
    for document in candidates:
        if (key := document.place.key) not in seen:
            seen.add(key)
            if score := scorer.score(document):
                found.append((score, document))
    return sorted(found, key=lambda pair: (-pair[0].fit, -pair[0].total))


def _likeliest_position(points: list[Point], reverse: Geocoder) -> tuple[Point, Place | None]:
    """Of the two orders of a pair of coordinates, the first that lands on a street."""
    found = []
    for point in points:
        place = reverse(point)
        if place and place.effective_rank >= ranks.STREET:
            return point, place
        found.append((point, place))
    return max(found, key=lambda pair: pair[1] is not None)


def _with_landmark(parsed: ParsedQuery, index: FuzzyIndex, context: Context) -> Context:
    """Searches for the landmark's own words, in the text's towns."""
    text, named = parsed.text, set(parsed.landmark)
    positions = sorted({*range(min(named), max(named) + 1), *parsed.in_toponyms})
    own = parse_tokens(text.some_tokens(positions), index)
    candidates, _ = Retriever(own, index, Scope(), context).candidates(_LANDMARK_CANDIDATES)
    scored = _scored(Scorer(own, index, context), candidates, set())
    found = [
        (score, one.place) for score, one in scored if score.fit is Fit.ANSWER and one.place.point
    ]
    if parsed.in_toponyms.issuperset(named):
        found = _standing_for_a_town(found, parsed)
    if not found:
        return context
    best, place = found[0]
    # The towns around the landmark still have to hold the target.
    towns = [one for one in own.toponyms if one.span.start not in own.wanted]
    around = {at for one in towns if one.area.holds(place) for at in one.span}
    explained = [
        at
        for number, at in enumerate(positions)
        if best.credit[number] and number not in around and at in named
    ]
    if text.weight_of(explained) < text.weight_of(named - parsed.in_toponyms) / 2:
        return context
    places = [
        one for score, one in found[:_MOST_LANDMARKS] if score.total > best.total - _LANDMARK_GAP
    ]
    return replace(context, landmarks=places, explained=explained)


def _standing_for_a_town(
    found: list[tuple[Score, Place]], parsed: ParsedQuery
) -> list[tuple[Score, Place]]:
    """The landmarks that a town's name may mean. A bar called Paris must not stand in for Paris."""
    towns = [
        pair
        for pair in found
        if pair[1].effective_rank < ranks.VILLAGE or pair[1].category in _SETTLEMENTS
    ]
    others = [pair for pair in found if pair not in towns]
    if any(
        (place.importance or 0) >= _FAMOUS_IMPORTANCE or place.origin != "geonames"
        for _, place in towns
    ):
        return towns if parsed.is_cued else []
    if parsed.is_cued:
        return others or towns
    if parsed.is_chain and towns:  # A small town far away, and a hotel of its name next door.
        return others
    return [
        pair
        for pair in others
        if pair[1].effective_rank < ranks.STREET or "station" in pair[1].category
    ]
