"""Nominatim's `place_rank`, the scale of `Place.rank`. A larger rank is a smaller place."""

from typing import Final

COUNTRY: Final = 4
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

_REACH_M: Final = ((CITY, 15_000), (TOWN, 4_000), (VILLAGE, 2_000), (HAMLET, 1_000))


def importance_at(rank: int) -> float:
    """The importance that Nominatim gives a place of which it knows only the rank."""
    return 0.40001 - rank / 75


def reach_at(rank: int) -> float:
    """The radius, in metres, that Nominatim assumes for an area that has no outline."""
    return next((radius_m for largest, radius_m in _REACH_M if rank <= largest), 500)
