"""The simulator's entry point: it passes each query to the part that answers its kind."""

import functools
import itertools
from typing import TYPE_CHECKING, Final

import msgspec

from replaymap.core import queries, ranks
from replaymap.core.queries import Answer, Nearby, Query, Reverse
from replaymap.core.records import Place
from replaymap.core.terms import TERMS
from replaymap.geo.point import Point
from replaymap.parallel import sharing_workers
from replaymap.simulate.pages import PageIndex
from replaymap.simulate.places.fuzzy.crossings import crossing_with_key
from replaymap.simulate.places.search import PlaceSearch, with_cities
from replaymap.simulate.places.translation import Translator
from replaymap.simulate.web import web_search
from replaymap.snapshot.store import Snapshot

if TYPE_CHECKING:
    from replaymap.simulate.maps.views import Maps
    from replaymap.simulate.places.reverse import ReverseGeocoder
    from replaymap.simulate.streets.views import StreetImagery

SIMULATOR_VERSION: Final = 7
"""Goes up whenever any simulated reply changes."""

# What AMAP lists around an address.
_MAX_POIS, _MAX_STREETS = 30, 3


class Simulator:
    """Answers depend on the snapshot's version and the query alone.

    Each part loads its libraries and builds its indexes when it is first asked.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._places = PlaceSearch(snapshot.places, self._place_at)

    @sharing_workers()
    def prepare(self) -> None:
        """Builds the indexes that queries would otherwise build on first use."""
        _ = self._places.strict_index, self._places.fuzzy_index, self._reverse, self._pages
        self._maps.prepare()
        self._streets.prepare()

    def answer(self, query: Query) -> Answer:
        answer = self._answer(query)
        if isinstance(query, queries.Reverse | queries.Lookup) and query.guess_city:
            answer = with_cities(answer)
        if query.outlines:
            outlined = tuple(map(self._with_outline, answer.places))
            answer = msgspec.structs.replace(answer, places=outlined)
        terms = self._snapshot.terms
        if any(terms.get(one.origin) != TERMS.get(one.origin) for one in answer.places):
            answer = msgspec.structs.replace(answer, terms=terms)
        if query.language and answer.places:
            places = (self._translator.translated(place, query.language) for place in answer.places)
            return msgspec.structs.replace(answer, places=tuple(places))
        return answer

    def _answer(self, query: Query) -> Answer:
        match query:
            case queries.Search():
                if query.exclude:
                    query = msgspec.structs.replace(query, exclude=self._full_keys(query.exclude))
                return self._places.search(query)
            case queries.Nearby():
                return self._places.nearby(query)
            case queries.Reverse():
                return self._with_surroundings(query, self._reverse.answer(query))
            case queries.Lookup():
                places = map(self._place_with_key, self._full_keys(query.keys))
                return Answer(tuple(filter(None, places)))
            case queries.WebSearch():
                return web_search(self._pages, self._answer, query)
            case queries.MapView():
                return self._maps.answer(query)
            case queries.FindPanorama() | queries.StreetView():
                return self._streets.answer(query)
        return Answer()

    def _place_at(self, point: Point) -> Place | None:
        return next(iter(self._reverse.answer(Reverse(point)).places), None)

    def _place_with_key(self, key: str) -> Place | None:
        get = self._snapshot.places.get
        return get(key) or crossing_with_key(key, get)

    def _with_outline(self, place: Place) -> Place:
        """The outline of a park or a river is stored once, as its shape on the map."""
        is_lacking = place.extent and not place.geometry
        if is_lacking and (shape := self._snapshot.shapes.get(place.key)):
            return msgspec.structs.replace(place, geometry=shape.geometry)
        return place

    def _full_keys(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self._snapshot.places.full_key, keys)))

    def _with_surroundings(self, query: Reverse, address: Answer) -> Answer:
        if not (address and query.surroundings_m):
            return address
        circle = query.point, query.surroundings_m
        found = self._places.nearby(Nearby(*circle, "", query.categories, _MAX_POIS)).places
        pois = (place for place in found if place.effective_rank >= ranks.ADDRESS)
        streets = itertools.islice(self._reverse.streets_around(*circle), _MAX_STREETS)
        return Answer((*address.places, *pois, *streets))

    @functools.cached_property
    def _translator(self) -> Translator:
        return Translator(self._places.strict_index)

    @functools.cached_property
    def _pages(self) -> PageIndex:
        return PageIndex(self._snapshot.pages)

    @functools.cached_property
    def _reverse(self) -> "ReverseGeocoder":
        from replaymap.simulate.places.reverse import ReverseGeocoder

        return ReverseGeocoder(self._snapshot.places, self._with_outline)

    @functools.cached_property
    def _maps(self) -> "Maps":
        from replaymap.simulate.maps.views import Maps

        return Maps(self._snapshot)

    @functools.cached_property
    def _streets(self) -> "StreetImagery":
        from replaymap.simulate.streets.views import StreetImagery

        return StreetImagery(self._snapshot)
