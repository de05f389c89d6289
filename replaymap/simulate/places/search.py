"""Simulated searches for places, by text and around a point: matching, deduplication and paging."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

from msgspec import structs

from replaymap.core.categories import is_among
from replaymap.core.queries import Answer, Nearby, Search
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places import strict, strict_search
from replaymap.simulate.places.areas import area_named, with_city
from replaymap.simulate.places.duplicates import Deduplicator
from replaymap.simulate.places.filters import ANY_POI, NOTABLE
from replaymap.simulate.places.fuzzy import matcher
from replaymap.simulate.places.fuzzy.documents import Document
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope
from replaymap.simulate.places.phrases import is_searchable
from replaymap.simulate.places.place_terms import PlaceTerms
from replaymap.simulate.places.ranking import BATCHES, Match, Pool, ranked
from replaymap.simulate.places.scopes import of_category, scope_of
from replaymap.snapshot.table import Table

_SPARE = 3


class PlaceSearch:
    """Each matcher's index is built when it is first needed."""

    def __init__(self, table: Table[Place], reverse: Callable[[Point], Place | None]) -> None:
        """`reverse` finds the place at coordinates that are typed as a text."""
        self._table, self._reverse = table, reverse

    @functools.cached_property
    def strict_index(self) -> PlaceIndex[PlaceTerms]:
        return PlaceIndex(self._table, PlaceTerms)

    @functools.cached_property
    def fuzzy_index(self) -> PlaceIndex[Document]:
        return PlaceIndex(self._table, Document)

    def search(self, query: Search) -> Answer:
        if query.categories and not query.strict_categories:
            query = structs.replace(query, strict_categories=True)
            # The first page decides for all, so that later ones continue it.
            if not self.search(structs.replace(query, offset=0, limit=1)):
                query = structs.replace(query, categories=())
        matches = self._matches(query)
        if query.city.strip() and (query.strict_city or not query.text.strip()):
            city = area_named(query.city)
            matches = (match for match in matches if city.holds(match.entry.place))
        is_new = Deduplicator(whole_streets=query.forgiving, by_key=not query.dedupe).is_new
        excluded = set(query.exclude)
        shown = (m for m in matches if is_new(m.entry) and m.entry.place.key not in excluded)
        rest = _after(query.offset, shown)
        if query.forgiving:
            return with_cities(_page(rest, query.limit))
        return _page(_near_the_best(rest), query.limit)

    def nearby(self, query: Nearby) -> Answer:
        index, is_match = self.fuzzy_index, None
        needs: list[AnyOf] = []
        if query.text.strip():
            if is_searchable(query.text):
                needs, is_match = matcher.keyword_filter(index, query.text)
            if not needs:
                return Answer()
        categories = query.categories or (() if needs else (ANY_POI,))
        scope = Scope(of_category(categories), near=query.centre, radius_m=query.radius_m)

        def closest(*further: AnyOf) -> Iterator[Match]:
            done = 0
            # The order is by distance alone, so the first batch can be just over what a page needs.
            first = min(query.offset + query.limit + _SPARE, BATCHES[-1])
            for count in (first, *(count for count in BATCHES if count > first)):
                found = index.best([*needs, *further], scope, count)
                for one in found[done:]:
                    is_excluded = is_among(one.place.category, query.excluded_categories)
                    if not is_excluded and (is_match is None or is_match(one)):
                        yield Match(0, one)
                if (done := len(found)) < count:
                    return

        found = itertools.chain(closest(AnyOf([NOTABLE])) if query.by_prominence else (), closest())
        is_new = Deduplicator(whole_streets=True).is_new
        shown = _after(query.offset, (match for match in found if is_new(match.entry)))
        return with_cities(_page(shown, query.limit))

    def _matches(self, query: Search) -> Iterator[Match]:
        if not (text := query.text.strip() or query.landmark):
            return self._listing(query)
        if not is_searchable(text):
            return iter(())
        if query.forgiving:
            return matcher.matches(self.fuzzy_index, query, self._reverse)
        return strict_search.matches(self.strict_index, query)

    def _listing(self, query: Search) -> Iterator[Match]:
        """The places of some categories, or the points of interest in an area."""
        if not (query.categories or query.within or query.city):
            return iter(())
        scope, needs = scope_of(query), [] if query.categories else [*of_category((ANY_POI,))]
        if query.city and not query.near and (circles := area_named(query.city).circles):
            scope = replace(scope, near=circles[0][0])
        index = self.fuzzy_index if query.forgiving else self.strict_index
        return ranked([Pool(index, needs, scope)], lambda _: 0)


def _after(offset: int, matches: Iterator[Match]) -> Iterator[Match]:
    return itertools.islice(matches, min(offset, sys.maxsize), None)


def _page(matches: Iterator[Match], limit: int) -> Answer:
    found = list(itertools.islice(matches, limit + 1))
    places = tuple(match.entry.place for match in found[:limit])
    return Answer(places, more=len(found) > limit, partial=bool(found) and found[0].partial)


def with_cities(answer: Answer) -> Answer:
    return structs.replace(answer, places=tuple(map(with_city, answer.places)))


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
