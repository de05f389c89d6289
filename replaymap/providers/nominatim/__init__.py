"""Nominatim, OpenStreetMap's geocoder: search, reverse and lookup."""

from replaymap.providers.nominatim.provider import Nominatim

__all__ = ["Nominatim"]
