"""Resolving a place that a model names in free text, through the gazetteer and the snapshot."""

import functools
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from msgspec.structs import replace

from replaymap.agent.answers import Guess
from replaymap.agent.tool import ToolContext
from replaymap.core.queries import Search
from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.geo.gazetteer import Entry
from replaymap.geo.point import Point
from replaymap.text.folding import fold, is_han

GEOCODER: Final = "GeoNames gazetteer, then the snapshot in Nominatim's dialect"

_LONGEST_TEXT: Final = 400
_LONGEST_NAME_WORDS: Final = 8
_MOST_SEARCHES: Final = 3
_METROPOLIS_M: Final = 40_000
_FAMOUS_POPULATION: Final = 500_000
_SETTLEMENTS: Final = ("place=town", "place=village", "place=hamlet")
_SOVEREIGNS: Final = {
    "hk": "cn",
    "mo": "cn",
    "pr": "us",
    "gu": "us",
    "re": "fr",
    "gp": "fr",
    "mq": "fr",
}
"""For places that GeoNames lists as countries, the country that addresses often give."""
_SEPARATORS: Final = re.compile(r"[,;:/|()\n，、；：（）。]|\s[-–—]\s")
_STREET: Final = re.compile(
    r"(\d+\w? )?((Rue|Rua|Via|Calle|Avenida)( \S+){1,2}"
    r"|(\S+ ){1,2}(Street|St|Road|Rd|Avenue|Ave|Boulevard|Blvd|Lane|Drive))( \d+\w?)?"
)
"""Streets are often named for other towns."""
_HAN_OR_WORD: Final = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")


class _Mention(NamedTuple):
    entries: list[Entry]
    whole: bool
    """Whether the name stood alone between commas, not within a phrase."""


def resolve(scene: ToolContext, text: str) -> Guess:
    """The point, city, state and country of a text, as far as they can be found.

    An address counts only if it lies in the town or country that the text names.
    """
    area = resolve_area(text)
    rest = [part for part in address_parts(text) if len(part) > 1 and not _explains(area, part)]
    if not rest:
        return area
    queries = [
        ", ".join(address_parts(text)),
        *(f"{part}, {area.city}" for part in rest if area.city),
    ]
    for query in list(dict.fromkeys(queries))[:_MOST_SEARCHES]:
        for place in scene.ask("nominatim", Search(query, limit=1)).places:
            if (found := _within(place, area)) is not None:
                return found
    return area


def resolve_area(text: str) -> Guess:
    """The town, or else the state or country, that most of a text's names agree on."""
    parts = enumerate(address_parts(text))
    mentions = [mention for at, part in parts for mention in _mentions(part, is_first=not at)]
    if not mentions:
        return Guess(place=text, resolved="nothing")

    def weight(entry: Entry, mention: _Mention) -> tuple[int, bool]:
        others = (other.entries for other in mentions if other is not mention)
        return sum(any(_holds(outer, entry) for outer in each) for each in others), mention.whole

    readings = [
        max(((weight(entry, mention), entry) for entry in mention.entries), key=lambda r: r[0])
        for mention in mentions
    ]
    best = max(readings, key=lambda reading: (reading[0], reading[1].population))[1]
    if best.kind != "town":
        state = best.name if best.kind == "state" else ""
        return Guess(best.point, "", state, best.country.name, text, best.kind)
    # "Shibuya, Tokyo" is in the city of Tokyo.
    around = (entry for _, entry in readings if entry.kind == "town" and _holds(entry, best))
    city = max(around, key=lambda entry: entry.population, default=best)
    return Guess(best.point, city.name, city.state, city.country.name, text, "city")


def address_parts(text: str) -> list[str]:
    parts = (part.strip(" .*\"'\t\r") for part in _SEPARATORS.split(text[:_LONGEST_TEXT]))
    return [part for part in parts if fold(part)]


def town_of(place: Place) -> str:
    return next(filter(None, map(place.address.get, ("city", "town", "village"))), "")


def _mentions(part: str, *, is_first: bool) -> Iterator[_Mention]:
    state = _states_by_code().get(part.replace(".", "").rstrip("0123456789- "))
    if entries := [state, *_named(part)] if state else _named(part):
        yield _Mention(_states_first(entries, is_first), whole=True)
        return
    words, start = [] if _STREET.fullmatch(part) else _HAN_OR_WORD.findall(part), 0
    while start < len(words):
        for end in range(min(len(words), start + _LONGEST_NAME_WORDS), start, -1):
            if entries := _named_in_phrase(words[start:end]):
                yield _Mention(entries, whole=False)
                start = end - 1
                break
        start += 1


def _states_first(entries: list[Entry], is_first: bool) -> list[Entry]:
    """Wyoming is not the town in Michigan. Washington is the city, but not after a village."""
    town = entries[0]
    if is_first and town.population > _FAMOUS_POPULATION:
        return entries
    states = [
        entry
        for entry in entries
        if (town.kind, entry.kind, entry.country_code) == ("town", "state", town.country_code)
        and entry.population > town.population
        and not _is_in(town, entry)
    ]
    return states + entries


def _named_in_phrase(words: list[str]) -> list[Entry]:
    """Some town somewhere is called `of`, `The` or `山`, so a name must look like one."""
    if is_han(words[0]):
        return _named("".join(words)) if len(words) > 1 else []
    name = " ".join(words)
    if name[0].islower():
        return []
    return [
        entry
        for entry in _named(name)
        if len(name) > 3 or (entry.kind == "country" and len(name) > 1 and name.isupper())
    ]


def _named(name: str) -> list[Entry]:
    """Best first. An area that is named for a town, such as São Paulo, comes after the town."""
    spellings = dict.fromkeys((name, re.sub(r"^St\.? ", "Saint ", name))) if len(name) > 1 else ()
    entries = [entry for spelling in spellings for entry in gazetteer.named(spelling)]
    towns = [entry for entry in entries if entry.kind == "town"]
    return sorted(entries, key=lambda entry: any(_is_named_for(entry, town) for town in towns))


def _is_named_for(area: Entry, town: Entry) -> bool:
    if area.kind == "town" or area.country_code != town.country_code:
        return False
    is_most_of_it = 2 * town.population > area.population
    if area.kind == "country":
        return is_most_of_it or town.name == area.name
    return _is_in(town, area) and (is_most_of_it or fold(town.name).startswith(fold(area.name)))


def _is_in(town: Entry, state: Entry) -> bool:
    """Or within its bounds, as a capital with a district of its own may be."""
    return town.state == state.name or state.extent is None or town.point in state.extent


@functools.cache
def _states_by_code() -> dict[str, Entry]:
    """Those of the United States, whose addresses seldom spell a state out."""
    states = (entry for entry in gazetteer.entries() if entry.kind == "state")
    return {state.id.removeprefix("US."): state for state in states if state.country_code == "us"}


def _holds(outer: Entry, inner: Entry) -> bool:
    if outer.kind == "country" and outer.country_code == _SOVEREIGNS.get(inner.country_code):
        return True
    if outer.country_code != inner.country_code or inner.kind == "country":
        return False
    if outer.kind == "town":
        is_larger = inner.kind == "town" and outer.population > inner.population
        return is_larger and outer.point.distance_m(inner.point) < _METROPOLIS_M
    return outer.kind == "country" or (inner.kind == "town" and inner.state == outer.name)


def _explains(area: Guess, part: str) -> bool:
    """Whether the gazetteer has all that a part says. A town may be a far one's namesake."""
    return any(entry.kind != "town" or _is_near(area, entry.point) for entry in _named(part))


def _is_near(area: Guess, point: Point) -> bool:
    return area.point is not None and point.distance_m(area.point) < _METROPOLIS_M


def _within(place: Place, area: Guess) -> Guess | None:
    """The area narrowed to a place, unless the place is elsewhere or no finer."""
    point, rank = place.point, place.rank or 30
    if point is None or rank < 12:
        return None
    if area.city and _is_near(area, point):
        return replace(area, point=point, resolved="address") if rank > 18 else None
    # In "Woodstock, New York" the city's name may have meant its state.
    in_the_state = place.address.get("state") == area.state in address_parts(area.place)
    if area.city and not (in_the_state and place.category in _SETTLEMENTS):
        return None
    near = gazetteer.nearest_town(point)
    country = gazetteer.countries().get(place.address.get("country_code", ""), near.country).name
    if area.country not in ("", country):
        return None
    state = place.address.get("state", near.state)
    kind = "address" if rank > 18 and not area.city else "city"
    return Guess(point, town_of(place), state, country, area.place, kind)
