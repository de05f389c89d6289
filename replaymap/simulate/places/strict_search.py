"""The kinds of search in Nominatim's dialect: for a country, a postcode, a name or a category."""

import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from replaymap.core import ranks
from replaymap.core.keys import short_hash_of
from replaymap.core.layers import address_rank, is_in_layers
from replaymap.core.queries import Search
from replaymap.core.records import Place
from replaymap.simulate.places import strict
from replaymap.simulate.places.areas import NamedArea, area_named, town_of
from replaymap.simulate.places.countries import code_of, country_in, is_territory
from replaymap.simulate.places.index import PlaceIndex, Scope, importance
from replaymap.simulate.places.place_terms import PlaceTerms
from replaymap.simulate.places.postcodes import postcodes_in
from replaymap.simulate.places.ranking import Match, Pool, first_nonempty, ranked
from replaymap.simulate.places.scopes import of_category, scope_of
from replaymap.text.folding import fold
from replaymap.text.lexicon import categories_named
from replaymap.text.romanize import romanize
from replaymap.text.tokens import key_of_text

_AROUND_A_LANDMARK_M = 5_500
_MOST_TOWN_PARTS = 3  # As in `Boston, MA, USA`.
_SPECIAL_PHRASE = re.compile(r"\[([^\]]+)\](.*)|(.+?) (?:in|near)\b(.*)", re.IGNORECASE)


def matches(index: PlaceIndex[PlaceTerms], query: Search) -> Iterator[Match]:
    if query.landmark:
        return _around(index, query, query.categories, query.landmark)
    return first_nonempty(_attempts(index, query))


def _attempts(index: PlaceIndex[PlaceTerms], query: Search) -> Iterator[Iterator[Match]]:
    scope, is_wanted = scope_of(query), functools.partial(_passes_filters, query)

    def derived(places: Iterable[Place]) -> Iterator[Match]:
        # These may be in no table, so only its hash tells that one is excluded.
        excluded = set(map(short_hash_of, query.exclude))
        for place in filter(is_wanted, places):
            if short_hash_of(place.key) not in excluded:
                yield Match(-importance(place), PlaceTerms(place))

    def is_smaller_area(place: Place) -> bool:
        return ranks.COUNTRY < place.effective_rank < ranks.STREET and is_wanted(place)

    country = country_in(index, query.text, scope)
    if country and is_wanted(country) and not is_territory(country):
        # The state of Georgia follows the country, but no street or shop of that name does.
        namesakes = first_nonempty(strict.attempts(index, query.text, scope, is_smaller_area))
        yield itertools.chain(derived([country]), namesakes)
        return
    if query.max_rank == ranks.COUNTRY and code_of(query.text):
        return  # `country=de` is Germany or nothing, and not the Principauté de Monaco.
    yield derived(postcodes_in(index, query.text, scope))
    yield from strict.attempts(index, query.text, scope, is_wanted)
    yield from _in_tagged_town(index, query.text, scope, is_wanted)
    if country := country_in(index, " ".join(romanize(query.text)), scope):
        yield derived([country])  # Live takes `と` for Tonga's code, if no name has it.
    # Nominatim's special phrases: `hotels in Vaduz`, `[hotel] Vaduz`, or `hotels` with an area.
    phrase = _SPECIAL_PHRASE.fullmatch(" ".join(query.text.split()))
    kind, where = (phrase[1] or phrase[3], phrase[2] or phrase[4]) if phrase else (query.text, "")
    if categories := categories_named(key_of_text(kind)):
        if where:
            yield _around(index, query, categories, where)
        elif query.within or query.radius_m < math.inf:
            yield ranked([Pool(index, [*of_category(categories)], scope)], lambda _: 0)


def _in_tagged_town(
    index: PlaceIndex[PlaceTerms], text: str, scope: Scope, is_wanted: strict.Filter
) -> Iterator[Iterator[Match]]:
    """Searches without the town at a text's end, for houses whose recorded address names no town.

    Live also matches the tag `addr:city`, which no reply shows. Most houses with a number have it.
    """

    def may_be_tagged(town: NamedArea, place: Place) -> bool:
        is_recorded_house = place.address_line and "house_number" in place.address
        # The tag is in the local script, so `Beijing` is not among its values.
        is_local = fold(town.name).isascii() == fold(place.address.get("road", "")).isascii()
        is_possible = is_recorded_house and is_local and not town_of(place)
        return bool(is_possible) and town.holds(place) and is_wanted(place)

    parts = text.split(",")
    for at in range(max(len(parts) - _MOST_TOWN_PARTS, 1), len(parts)):
        town = area_named(",".join(parts[at:]).strip())
        if any(entry.kind == "town" for entry in town.entries):
            rest = ",".join(parts[:at])
            yield from strict.attempts(index, rest, scope, functools.partial(may_be_tagged, town))


def _passes_filters(query: Search, place: Place) -> bool:
    """Either of a place's two ranks may be the one within a limit."""
    if query.layers and not is_in_layers(place, query.layers):
        return False
    if (query.min_rank, query.max_rank) == (0, ranks.POI):
        return True
    low, high = sorted((address_rank(place), place.effective_rank))
    if low == ranks.POSTCODE:
        high = ranks.COUNTY - 1
        return query.min_rank <= low and high <= query.max_rank
    return query.min_rank <= high and low <= query.max_rank


def _around(
    index: PlaceIndex[PlaceTerms], query: Search, categories: tuple[str, ...], landmark: str
) -> Iterator[Match]:
    """The places of some categories in an area, or near anything else, from its centre outward."""
    found = matches(index, Search(landmark, countries=query.countries, within=query.within))
    if not (best := next(found, None)) or not (place := best.entry.place).point:
        return iter(())
    is_area = 0 < address_rank(place) < ranks.STREET and place.extent is not None
    scope = replace(scope_of(query), near=place.point, radius_m=_AROUND_A_LANDMARK_M)
    if is_area and place.extent:
        scope = Scope(scope.needs, (*scope.boxes, place.extent), place.point)

    def cost(entry: PlaceTerms) -> float:
        is_inside = not (is_area and place.geometry) or _holds(place, entry.place)
        return 0 if is_inside and _passes_filters(query, entry.place) else math.inf

    return ranked([Pool(index, [*of_category(categories)], scope)], cost)


def _holds(area: Place, place: Place) -> bool:
    import shapely

    return bool(shapely.intersects_xy(shapely.from_wkb(area.geometry), place.lon, place.lat))
