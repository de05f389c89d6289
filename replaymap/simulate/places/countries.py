"""Countries as results in Nominatim's dialect. A real server knows all, whatever its extract."""

import math

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.simulate.places.filters import COUNTRY
from replaymap.simulate.places.index import PlaceIndex, Scope
from replaymap.simulate.places.phrases import country_named
from replaymap.simulate.places.place_terms import PlaceTerms
from replaymap.simulate.places.scopes import in_country
from replaymap.simulate.postings import term
from replaymap.text.folding import words

_MOST_IMPORTANT = 4
# OpenStreetMap has these inside other countries, so live knows neither them nor their codes.
_TERRITORIES = frozenset((
    "as", "aw", "ax", "bl", "bq", "cc", "cw", "cx", "gf", "gp", "gu", "hk", "mf", "mo", "mp", "mq",
    "nc", "nf", "pf", "pm", "re", "sj", "sx", "tf", "vi", "wf", "yt",
))  # fmt: skip


def code_of(text: str) -> str | None:
    """The code of the country whose name or two-letter code is the whole text."""
    name = "".join(words(text))
    is_code = name in gazetteer.countries() and name not in _TERRITORIES
    return name if is_code else country_named(name)


def is_territory(country: Place) -> bool:
    return country.address["country_code"] in _TERRITORIES


def country_in(index: PlaceIndex[PlaceTerms], text: str, scope: Scope) -> Place | None:
    """The country that a text names, from the snapshot if it has it."""
    if not ((code := code_of(text)) and _reaches(scope, code)):
        return None
    found = (one.place for one in index.best([], in_country(Scope(), code), _MOST_IMPORTANT))
    stored = [place for place in found if place.rank == ranks.COUNTRY]
    # A map's record has more detail than the gazetteer's.
    return min(stored, key=lambda place: place.origin == "geonames", default=_from_gazetteer(code))


def _reaches(scope: Scope, code: str) -> bool:
    """Whether the filters of a search leave any of a country in."""
    centres = [box.centre for box in scope.boxes]
    if scope.near and scope.radius_m < math.inf:
        centres.append(scope.near)
    return all(term(COUNTRY, code) in need.terms for need in scope.needs) and all(
        gazetteer.nearest_town(centre).country_code == code for centre in centres
    )


def _from_gazetteer(code: str) -> Place:
    country = gazetteer.countries()[code]
    return Place(
        "geonames",
        f"country/{code}",
        name=country.local_name,
        lat=country.lat,
        lon=country.lon,
        category="place=country",
        names={"name:en": country.name},
        address={"country": country.local_name, "country_code": code},
        rank=ranks.COUNTRY,
        importance=ranks.importance_at(ranks.COUNTRY),
        extent=country.extent,
    )
