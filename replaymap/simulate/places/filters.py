"""The index terms by which any search can filter places: category, country and notability."""

import functools
from typing import Final

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.geo.point import Point
from replaymap.simulate.postings import term

CATEGORY: Final = "c"
"""The field of a place's tag and of that tag's key."""
COUNTRY: Final = "y"
ANY_POI: Final = ""
"""The category of every named place that is not a street or a town."""
NOTABLE: Final = term("p", "")
"""The term of a place that Wikipedia or Wikidata knows."""

TOWN_PARTS: Final = ("city", "town", "village", "municipality")
"""The parts of an address that name a town."""
AREA_PARTS: Final = (
    *TOWN_PARTS, "borough", "city_district", "district", "suburb", "county", "state_district",
    "state", "province", "region", "country", "adcode", "citycode",
)  # fmt: skip
"""The parts of an address that name a town, a part of one, or anything larger."""

_ADDRESS_KEYS = ("highway=", "place=", "boundary=", "landuse=", "railway=")


def filter_terms(place: Place) -> list[int]:
    terms = [*_category_terms(place.category)]
    if is_notable(place):
        terms.append(NOTABLE)
    is_address = place.effective_rank < ranks.ADDRESS and place.category.startswith(_ADDRESS_KEYS)
    if place.label and not is_address:
        terms.append(term(CATEGORY, ANY_POI))
    if code := place.address.get("country_code"):
        terms.append(term(COUNTRY, code.lower()))
    elif point := place.point:
        terms.append(_country_term(round(point.lat, 1), round(point.lon, 1)))
    return terms


def is_notable(place: Place) -> bool:
    return "wikidata" in place.tags or "wikipedia" in place.tags


@functools.lru_cache(maxsize=1 << 17)
def _country_term(lat: float, lon: float) -> int:
    return term(COUNTRY, gazetteer.nearest_town(Point(lat, lon)).country_code)


@functools.lru_cache(maxsize=1 << 12)
def _category_terms(category: str) -> tuple[int, ...]:
    return tuple(term(CATEGORY, text) for text in (category, category.partition("=")[0]) if text)
