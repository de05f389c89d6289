"""Nominatim's `place_rank`, the scale of `Place.rank`. A larger rank is a smaller place."""

from typing import Final, NamedTuple

COUNTRY: Final = 4
POSTCODE: Final = 5
"""The address rank of every postcode."""
STATE: Final = 8
COUNTY: Final = 12
CITY: Final = 16
TOWN: Final = 18
VILLAGE: Final = 19
"""Or a suburb. The smallest place that counts as a settlement."""
HAMLET: Final = 20
"""Or a quarter of a town."""
NEIGHBOURHOOD: Final = 25
"""The smallest area."""
STREET: Final = 26
PATH: Final = 27
"""Or a minor street."""
ADDRESS: Final = 28
"""From here on, a place is a single address or point of interest."""
POI: Final = 30
"""A shop, a house or any other point of interest."""


class PlaceRanks(NamedTuple):
    search: int
    """Nominatim's search rank, which is `Place.rank`."""
    address: int
    """Its address rank, from 4 for a country to 30 for a house, or 0 if it is in no address."""


PLACE_RANKS: Final = {
    "continent": (2, 0), "sea": (2, 0), "country": (4, 0), "state": (8, 0), "province": (8, 0),
    "county": (12, 12), "district": (12, 12), "municipality": (14, 14), "city": (16, 16),
    "island": (17, 0), "region": (18, 0), "town": (18, 16), "borough": (18, 18),
    "village": (19, 16), "suburb": (19, 20), "islet": (20, 0), "hamlet": (20, 20),
    "croft": (20, 20), "quarter": (20, 22), "subdivision": (22, 22), "allotments": (22, 22),
    "isolated_dwelling": (22, 25), "farm": (22, 25), "neighbourhood": (24, 24),
    "city_block": (25, 25), "square": (25, 25), "locality": (25, 25), "houses": (28, 0),
    "house": (30, 30),
}  # fmt: skip
"""The search rank and the address rank of each value of `place`."""
SETTLED_LAND: Final = frozenset(
    {"residential", "farm", "farmyard", "industrial", "commercial", "allotments", "retail"}
)
"""The values of `landuse` that can be part of an address."""

_REACH_M: Final = ((CITY, 15_000), (TOWN, 4_000), (VILLAGE, 2_000), (HAMLET, 1_000))


def importance_at(rank: int) -> float:
    """The importance that Nominatim gives a place of which it knows only the rank."""
    return 0.40001 - rank / 75


def reach_at(rank: int) -> float:
    """The radius, in metres, that Nominatim assumes for an area that has no outline."""
    return next((radius_m for largest, radius_m in _REACH_M if rank <= largest), 500)
