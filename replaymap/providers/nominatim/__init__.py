"""Nominatim, OpenStreetMap's geocoder: search, reverse and lookup.

`requests` parses requests, `reading` parses replies, and `writing` builds simulated ones.
"""

from replaymap.providers.nominatim.provider import Nominatim

__all__ = ["Nominatim"]
