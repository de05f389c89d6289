"""Resolving a place that a model names in free text, through the gazetteer and the snapshot."""

from typing import Final

from msgspec.structs import replace

from replaymap.agent.answers import Guess
from replaymap.agent.tool import ToolContext
from replaymap.core import ranks
from replaymap.core.queries import Search
from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.geo.mentions import address_parts
from replaymap.geo.resolver import METROPOLIS_M, resolve_name

GEOCODER: Final = "GeoNames gazetteer, then the snapshot in Nominatim's dialect"

_MAX_SEARCHES: Final = 3
_SETTLEMENTS: Final = ("place=town", "place=village", "place=hamlet")


def resolve(context: ToolContext, text: str) -> Guess:
    """The point, city, state and country of a text, as far as they can be found.

    An address counts only if it lies in the town or country that the text names.
    """
    area, rest = resolve_area(text), unresolved_parts(text)
    if not rest:
        return area
    queries = [
        ", ".join(address_parts(text)),
        *(f"{part}, {area.city}" for part in rest if area.city),
    ]
    for query in list(dict.fromkeys(queries))[:_MAX_SEARCHES]:
        for place in context.ask("nominatim", Search(query, limit=1)).places:
            if (narrowed := _within(place, area)) is not None:
                return narrowed
    return area


def resolve_area(text: str) -> Guess:
    """The town, or else the state or country, that the gazetteer alone finds in a text."""
    if (found := resolve_name(text)) is None:
        return Guess(place=text, resolved="nothing")
    entry, country = found.entry, found.entry.country.name
    if found.city is None:
        return Guess(entry.point, "", entry.state, country, text, entry.kind)
    return Guess(entry.point, found.city.name, found.city.state, country, text, "city")


def unresolved_parts(text: str) -> list[str]:
    """The parts of an address that say more than the place which the gazetteer finds in it."""
    unused = found.rest if (found := resolve_name(text)) else (text,)
    parts = (part for part in address_parts(text) if len(part) > 1)
    return [part for part in parts if any(piece in part or part in piece for piece in unused)]


def town_of(place: Place) -> str:
    """The city, town or village in a place's address."""
    return place.address_part("city", "town", "village")


def _within(place: Place, area: Guess) -> Guess | None:
    """The area narrowed to a place, unless the place is elsewhere or no finer."""
    point, rank = place.point, place.effective_rank
    if point is None or rank < ranks.COUNTY:
        return None
    if area.city and area.point and point.distance_m(area.point) < METROPOLIS_M:
        return replace(area, point=point, resolved="address") if rank > ranks.TOWN else None
    # In "Some Hamlet, New York" the city's name may have meant its state.
    in_the_state = place.address.get("state") == area.state in address_parts(area.place)
    if area.city and not (in_the_state and place.category in _SETTLEMENTS):
        return None
    near = gazetteer.nearest_town(point)
    country = gazetteer.countries().get(place.address.get("country_code", ""), near.country).name
    if area.country not in ("", country):
        return None
    state = place.address.get("state", near.state)
    kind = "address" if rank > ranks.TOWN and not area.city else "city"
    return Guess(point, town_of(place), state, country, area.place, kind)
