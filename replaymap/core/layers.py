"""Nominatim's layers: the broad kinds of place to which a query can be limited."""

import enum
from collections.abc import Collection

from replaymap.core import ranks
from replaymap.core.records import Place

_REGIONS = ("country", "state", "province")


class Layer(enum.StrEnum):
    ADDRESS = "address"
    """Houses, streets, towns and administrative areas."""
    POI = "poi"
    RAILWAY = "railway"
    NATURAL = "natural"
    MANMADE = "manmade"
    """Any other feature that is in no address, such as a park."""


_FEATURE_LAYERS = {"railway": Layer.RAILWAY} | dict.fromkeys(
    ("natural", "water", "waterway"), Layer.NATURAL
)


def address_rank(place: Place) -> int:
    """A place's level in an address, by its category. It is 0 for a park, a river and the like."""
    rank, (key, _, value) = place.effective_rank, place.category.partition("=")
    if value in ("postcode", "postal_code"):
        return ranks.POSTCODE
    if rank >= ranks.STREET or not key or value in _REGIONS:
        return rank
    if key == "place":
        return ranks.PLACE_RANKS.get(value, (0, 0))[1]
    if value == "administrative":
        linked = place.tags.get("linked_place") or place.tags.get("place", "")
        return ranks.PLACE_RANKS.get(linked, (0, 0))[1] or rank
    return rank if key == "landuse" and value in ranks.SETTLED_LAND else 0


def is_in_layers(place: Place, layers: Collection[Layer]) -> bool:
    """A shop with a house number is in two layers."""
    rank, key = address_rank(place), place.category.partition("=")[0]
    if rank == 0:
        return _FEATURE_LAYERS.get(key, Layer.MANMADE) in layers
    is_address = (
        rank < ranks.POI or "house_number" in place.address or "addr:housename" in place.names
    )
    is_poi = rank == ranks.POI and key not in ("place", "building")
    return (is_address and Layer.ADDRESS in layers) or (is_poi and Layer.POI in layers)
