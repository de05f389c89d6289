"""Provider-neutral queries and their answers: what a request asks, whichever API it is for."""

import enum
import math

import msgspec

from replaymap.core import ranks
from replaymap.core.imagery import Panorama, Picture
from replaymap.core.layers import Layer
from replaymap.core.records import Page, Place
from replaymap.core.terms import TERMS, UNKNOWN, Terms
from replaymap.geo.point import Box, Point


class Query(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag=True):
    language: str = ""
    """An `Accept-Language` value."""
    outlines: bool = False
    """Whether places such as parks and rivers need their `geometry` too."""


class Purpose(enum.StrEnum):
    """Which of a provider's text endpoints a search belongs to."""

    PLACES = "places"
    SUGGEST = "suggest"
    GEOCODE = "geocode"


class Search(Query, frozen=True):
    """Places that match a text."""

    text: str
    """May be empty if there are `categories` or an area."""
    purpose: Purpose = Purpose.PLACES
    limit: int = 10
    offset: int = 0
    forgiving: bool = False
    """Whether the API matches prefixes and typos."""
    city: str = ""
    """Only places in this city."""
    countries: tuple[str, ...] = ()
    """Only places with one of these lower-case ISO codes."""
    within: Box | None = None
    """Only places in this box."""
    near: Point | None = None
    """Places close to this point come first."""
    categories: tuple[str, ...] = ()
    """Only places with one of these tags (`amenity=cafe`) or keys (`shop`)."""
    exclude: tuple[str, ...] = ()
    """Keys of places to leave out."""
    strict_categories: bool = True
    """If false, `categories` are dropped when no place in them matches."""
    strict_city: bool = True
    """If false, `city` is a preference: its places come first among equals."""
    radius_m: float = math.inf
    """Only places this close to `near`, where closeness then replaces importance."""
    landmark: str = ""
    """With `categories` and no text: only places in or near the place of this name."""
    layers: tuple[Layer, ...] = ()
    """Only places in one of these."""
    min_rank: int = 0
    max_rank: int = ranks.POI
    """Only places whose search rank or address rank is in this range."""
    dedupe: bool = True
    """If false, each piece of a street is listed."""

    @property
    def text_and_city(self) -> str:
        """For an API that has no parameter for the city."""
        return ", ".join(filter(None, (self.text, self.city)))


class Nearby(Query, frozen=True):
    """Places within a circle."""

    centre: Point
    radius_m: float
    text: str = ""
    categories: tuple[str, ...] = ()
    limit: int = 20
    offset: int = 0
    excluded_categories: tuple[str, ...] = ()
    by_prominence: bool = False
    """Whether well-known places come before the rest. Otherwise the order is by distance alone."""


class Reverse(Query, frozen=True):
    point: Point
    max_rank: int = ranks.POI
    """The finest `Place.rank` that may answer."""
    surroundings_m: float = 0
    """The points of interest and streets within this radius follow the address in the answer."""
    categories: tuple[str, ...] = ()
    """Limits those points of interest."""
    layers: tuple[Layer, ...] = ()
    """The kinds of place that may answer. By default, addresses and points of interest."""
    guess_city: bool = False
    """Whether a place whose address names no town gets one, as in a forgiving search."""


class Lookup(Query, frozen=True):
    keys: tuple[str, ...]
    guess_city: bool = False
    """As in `Reverse`."""


class Marker(msgspec.Struct, frozen=True):
    point: Point
    label: str = ""
    colour: str = ""


class MapView(Query, frozen=True):
    """A Web Mercator image of the ground. A tile is one of 256 by 256 pixels."""

    centre: Point
    zoom: float
    width: int = 640
    height: int = 640
    layer: str = "road"
    """`road` or `satellite`."""
    scale: int = 1
    markers: tuple[Marker, ...] = ()


class FindPanorama(Query, frozen=True):
    """The panorama with this key, or else the nearest to a point."""

    key: str = ""
    near: Point | None = None
    radius_m: float = 50
    limit: int = 1
    """The most to return, nearest first."""
    within: Box | None = None
    """Only panoramas in this box."""
    links: bool = False
    """Whether to list neighbouring panoramas, in an API that has no such field."""

    @property
    def box(self) -> Box | None:
        """Where to look, for an API that takes no circle."""
        return self.within or (Box.around(self.near, self.radius_m) if self.near else None)


class StreetView(Query, frozen=True):
    """A perspective image from a panorama. Angles are in degrees."""

    spot: FindPanorama
    heading: float | None = 0
    """None aims the camera from the panorama at `spot.near`."""
    pitch: float = 0
    fov: float = 90
    width: int = 640
    height: int = 640


class WebSearch(Query, frozen=True):
    text: str
    limit: int = 10
    offset: int = 0
    domains: tuple[str, ...] = ()
    """Only pages at these lower-case domains or below them."""
    excluded_domains: tuple[str, ...] = ()


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    """The records in a reply, best first. It is false when there are none."""

    places: tuple[Place, ...] = ()
    panoramas: tuple[Panorama, ...] = ()
    pages: tuple[Page, ...] = ()
    picture: Picture | None = None
    more: bool = False
    """Whether a further page, or a smaller area, would give more."""
    partial: bool = False
    """Whether a geocoder fell back to the street or town of an address that it can't find."""
    terms: dict[str, Terms] = {}
    """The snapshot's terms by origin, where a place's are not those of `core.terms`."""

    def terms_of(self, place: Place) -> Terms:
        return self.terms.get(place.origin) or TERMS.get(place.origin, UNKNOWN)

    def __bool__(self) -> bool:
        return bool(self.places or self.panoramas or self.pages or self.picture)
