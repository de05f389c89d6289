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
