"""Toponym resolution: which town, state or country of the gazetteer a text names.

The text is cut into mentions, each with the entries that it could mean. The entry that the most
other mentions contain wins, so `TX` picks the Paris in Texas. Population breaks ties.
"""

import functools
import re
from collections.abc import Sequence
from typing import Final, NamedTuple

from replaymap.geo import gazetteer
from replaymap.geo.gazetteer import Entry, name_key
from replaymap.geo.mentions import Mention, find_mentions
from replaymap.text.place_words import without_rank

METROPOLIS_M: Final = 40_000
"""How far from a city's centre a place may be and still be given with that city's name."""

_MOST_NAMES: Final = 10
"""An address ends with its largest areas, so the last names of a longer text are kept."""
_FAMOUS_POPULATION: Final = 500_000
_MAY_HAVE_CODE: Final = re.compile(r"[, ][A-Za-z]\.?[A-Za-z]\.?[A-Z]?(,|$| \w?\d)")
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
_STATE_CODE_WEIGHTS: Final = {"us": 10, "au": 1, "br": 1, "ca": 1, "in": 1, "mx": 1}
"""The countries whose addresses use state codes. `Richmond, CA` is in California, not Canada."""


class Resolution(NamedTuple):
    """What a text was found to name."""

    entry: Entry
    """The finest place."""
    city: Entry | None
    """For a town, itself or the city that it is a district of, if the text names that too."""
    rest: tuple[str, ...]
    """The pieces of the text that name neither the place nor anything around it."""
    has_region: bool
    """Whether the text also names a state, county or city around it, which rules out namesakes."""
    codes: tuple[tuple[str, Entry], ...]
    """Each code that was used, as it is written, and the state or country that it stands for."""


class _Candidate(NamedTuple):
    """One meaning of one mention."""

    entry: Entry
    mention: Mention
    context: list[Mention]
    """The other mentions that contain it."""

    @property
    def is_in_named_state(self) -> bool:
        return any(mention.is_state_of(self.entry) for mention in self.context)


@functools.lru_cache(maxsize=1 << 10)
def resolve_name(text: str) -> Resolution | None:
    """The town, or else the state or country, that most of a text's names agree on."""
    mentions = find_mentions(text)
    names = [mention for mention in mentions if mention.entries or mention.key][-_MOST_NAMES:]
    meanings = filter(None, (_likeliest(mention, names) for mention in names))
    if (best := max(meanings, key=_strength, default=None)) is None:
        return None
    used = [best.mention, *best.context]
    return Resolution(
        best.entry,
        _city_of(best),
        tuple(mention.text for mention in mentions if mention not in used),
        any(best.entry.country not in mention.entries for mention in best.context),
        tuple((one.text, _meaning_of_code(one, best.entry)) for one in used if one.is_code),
    )


def with_codes_spelled_out(text: str) -> str:
    """`Paris, Texas` for `Paris, TX`. A text with no state's or country's code is unchanged."""
    found = resolve_name(text) if _MAY_HAVE_CODE.search(text) else None
    for written, area in found.codes if found else ():
        before, _, after = text.rpartition(written)
        postcode = written.partition(" ")[2]
        text = f"{before}{area.name} {postcode}".rstrip() + after
    return text


def contains(outer: Entry, inner: Entry) -> bool:
    """Whether an address could give `outer` after `inner`. A town contains smaller ones nearby."""
    if outer.kind == "country" and outer.country_code == _SOVEREIGNS.get(inner.country_code):
        return True
    if outer.country_code != inner.country_code or inner.kind == "country":
        return False
    if outer.kind == "town":
        is_larger = inner.kind == "town" and outer.population > inner.population
        return is_larger and outer.point.distance_m(inner.point) < METROPOLIS_M
    return outer.kind == "country" or (inner.kind == "town" and inner.state == outer.name)


def is_district_of(city: Entry, town: Entry) -> bool:
    """Whether a town is a part of a larger city, as Shibuya is of Tokyo and Espoo is not."""
    return contains(city, town) and gazetteer.city_at(town.point) == city


def _meaning_of_code(code: Mention, place: Entry) -> Entry:
    """The smallest of a code's areas that is the place or holds it."""
    areas = (area for area in code.entries if area == place or contains(area, place))
    return min(areas, key=lambda area: area.population)


def _likeliest(mention: Mention, mentions: Sequence[Mention]) -> _Candidate | None:
    """The likeliest of those meanings of a mention that have the most context."""

    def candidate(entry: Entry) -> _Candidate:
        context = [one for one in mentions if one is not mention and _supports(one, entry)]
        return _Candidate(entry, mention, context)

    found = [
        one
        for one in map(candidate, mention.entries)
        if mention.can_mean(one.entry, one.context) and not _is_far_fetched(one)
    ]
    if not any(one.is_in_named_state or one.entry.kind != "town" for one in found):
        found += (one for one in map(candidate, mention.settlements) if one.is_in_named_state)
    most = max((len(one.context) for one in found), default=0)
    best = [one for one in found if len(one.context) == most]
    rivals = [one.entry for one in best]
    return max(best, key=lambda one: _likelihood(one, rivals), default=None)


def _supports(mention: Mention, entry: Entry) -> bool:
    """Whether a mention names something around an entry."""
    codes = (entry.country_code, _SOVEREIGNS.get(entry.country_code, ""))
    areas = (area for code in codes for area in mention.areas_by_country.get(code, ()))
    return any(contains(area, entry) for area in areas) or mention.is_county_of(entry)


def _strength(candidate: _Candidate) -> tuple[int, bool, int]:
    """Compares the meanings of different mentions."""
    return len(candidate.context), candidate.mention.is_whole, candidate.entry.population


def _likelihood(candidate: _Candidate, rivals: Sequence[Entry]) -> tuple[bool, float]:
    """Compares the meanings of one mention."""
    entry, mention, context = candidate
    if mention.is_code:  # Addresses in the United States seldom spell their state out.
        return entry.kind == "state" and entry.country_code == "us", entry.prominence
    prominence = entry.prominence + 1
    if entry.kind != "town":
        towns = [one for one in rivals if one.kind == "town" and one.country == entry.country]
        if mention.rank != "state" and any(_is_named_for(entry, town) for town in towns):
            return False, 0
        # Wyoming is not the town in Michigan. Washington is the city, but not after a village.
        is_city_too = any(_is_famous(town) and town.name == entry.name for town in towns)
        if towns and not (mention.is_first and is_city_too):
            prominence = max(prominence, entry.population)
    elif not mention.is_main_name_of(entry):
        # A foreign name, or one so rare that it may be obsolete.
        prominence /= 10 if entry in gazetteer.named(mention.key) else 30
    if any(one.is_code and one.is_state_of(entry) for one in context):
        prominence *= _STATE_CODE_WEIGHTS.get(entry.country_code, 0.01)
    return entry.kind == mention.rank, prominence


def _is_named_for(area: Entry, town: Entry) -> bool:
    """Whether a state or country has its name from a town, as the state of São Paulo has."""
    is_most_of_it = 2 * town.population > area.population
    if area.kind == "country":
        return is_most_of_it or (town.name == area.name and not town.is_village)
    if town.is_village:
        return False
    # A capital with a district of its own is still within the state's bounds.
    is_inside = town.state == area.name or area.extent is None or town.point in area.extent
    town_key, area_key = name_key(town.name), name_key(without_rank(area.name)[0])
    # New York City is `New York`, but Oklahoma City is not `Oklahoma`.
    is_short_form = town_key.startswith(area_key) and town.population > 2 * _FAMOUS_POPULATION
    return is_inside and (is_most_of_it or is_short_form or area_key == town_key)


def _is_famous(entry: Entry) -> bool:
    return entry.kind == "town" and entry.population > _FAMOUS_POPULATION


def _is_far_fetched(candidate: _Candidate) -> bool:
    """Whether `Central Park, New York` is being read as a suburb that once had that name."""
    entry, mention, context = candidate
    cities = [city for one in context for city in one.entries if _is_famous(city)]
    if not cities or entry.kind != "town" or mention.is_main_name_of(entry):
        return False
    is_common_name = entry in gazetteer.named(mention.key)
    return not (is_common_name or any(is_district_of(city, entry) for city in cities))


def _city_of(candidate: _Candidate) -> Entry | None:
    """A town itself, or the city in its context that it is a district of."""
    if (town := candidate.entry).kind != "town":
        return None
    named = (one for mention in candidate.context for one in mention.entries if one.kind == "town")
    return next((city for city in named if is_district_of(city, town)), town)
