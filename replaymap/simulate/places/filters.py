"""The index terms by which any search can filter places: category, country and notability."""

from typing import Final

from replaymap.core import ranks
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


def address_texts(place: Place, without_part: str, tags: frozenset[str]) -> list[str]:
    """The parts of a place's address and of its printed line, and the values of some tags."""
    texts = [text for part, text in place.address.items() if part != without_part]
    if texts and place.effective_rank < ranks.ADDRESS and texts[0] == place.label:
        del texts[0]  # A street or an area is not in itself.
    if place.address_line:
        texts += place.address_line.split(", ")
    return texts + [place.tags[key] for key in sorted(tags.intersection(place.tags))]


def is_notable(place: Place) -> bool:
    return not place.tags.keys().isdisjoint(NOTABLE_TAGS)
