"""The index terms by which any search can filter places: category, country and notability."""

from typing import Final

from replaymap.core.records import Place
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

NOTABLE_TAGS: Final = ("wikidata", "wikipedia")


def is_notable(place: Place) -> bool:
    return not place.tags.keys().isdisjoint(NOTABLE_TAGS)
