"""Provider-neutral records: the rows of a snapshot's tables.

Positions are WGS-84. Each kind of record is a table of a snapshot, and its fields are the columns.
A field that is None or empty is unknown, and takes no part in a version's id. So a field can be
added, with an empty default, without changing the id of anything already stored.
"""

from typing import Self

import msgspec

from replaymap.core import ranks
from replaymap.geo.point import Box, Point


class Record(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    origin: str
    """Whose data it is, and so whose terms apply: `osm`, `amap`, `google` and so on."""
    id: str
    """Unique within its origin and table."""

    @property
    def key(self) -> str:
        return f"{self.origin}:{self.id}"

    @property
    def bounds(self) -> Box | None:
        """The record's bounding box in the R-tree."""
        return None


class Removal(msgspec.Struct, frozen=True):
    """A tombstone: the record with this key no longer exists."""

    kind: type[Record]
    key: str


class Exchange(Record, frozen=True, kw_only=True):
    """A request and the provider's reply, without secrets. Its id is the provider's request key."""

    url: str
    method: str = ""
    request_headers: dict[str, str] = {}
    request_body: bytes = b""
    status: int
    headers: dict[str, str] = {}
    body: bytes = b""
    recorded_at: float | None = None
    """Seconds since 1970."""


class Place(Record, frozen=True):
    """Anything that a search or a geocoder can return: a shop, a house, a street, a city."""

    name: str = ""
    lat: float | None = None
    lon: float | None = None
    category: str = ""
    """An OpenStreetMap tag such as `amenity=cafe`."""
    names: dict[str, str] = {}
    """Other names, by OpenStreetMap key: `name:en`, `alt_name`."""
    address: dict[str, str] = {}
    """Parts from small to large, under Nominatim's keys: `road`, `city`, `country_code`."""
    address_line: str = ""
    """The address as its origin printed it."""
    rank: int | None = None
    """Its size on the scale of `core.ranks`, if its origin says."""
    importance: float | None = None
    closed: bool | None = None
    tags: dict[str, str] = {}
    """Further facts, by OpenStreetMap key where there is one: `phone`, `website`."""
    extent: Box | None = None
    geometry: bytes = b""
    """The WKB line or outline of a street or an area."""

    @property
    def point(self) -> Point | None:
        return None if self.lat is None or self.lon is None else Point(self.lat, self.lon)

    @property
    def bounds(self) -> Box | None:
        if self.extent or self.lat is None or self.lon is None:
            return self.extent
        return Box(self.lat, self.lon, self.lat, self.lon)

    @property
    def effective_rank(self) -> int:
        """`rank`, where a place of unknown size counts as a point of interest."""
        return self.rank or ranks.POI

    @property
    def label(self) -> str:
        """The name to show, in another language if that is all there is."""
        return self.name or (self.names[min(self.names)] if self.names else "")

    def address_part(self, *names: str) -> str:
        """The first of these parts that the address has, or ""."""
        return next(filter(None, map(self.address.get, names)), "")

    @property
    def postal_address(self) -> str:
        """The address on one line: in brief if its parts are known, or else as it was printed."""
        parts, city = self.address, self.address_part("city", "town", "village", "state")
        if self.address_line and (self.origin != "osm" or not city):
            # AMAP prints the street alone.
            lacks_city = city and "country" not in parts and city not in self.address_line
            return f"{self.address_line}, {city}" if lacks_city else self.address_line
        is_area = self.effective_rank < ranks.STREET
        pairs = (
            (parts.get("road"), parts.get("house_number")),
            (None if is_area else parts.get("postcode"), city),
            (parts.get("country"),),
        )
        return ", ".join(filter(None, (" ".join(filter(None, pair)) for pair in pairs)))

    def name_in(self, language: str) -> str:
        """The name to show to a reader of an `Accept-Language` value."""
        if not language:
            return self.label
        tags = [part.partition(";")[0] for part in language.split(",")]
        codes = (code for tag in tags for code in (tag, tag.partition("-")[0]))
        return next(filter(None, (self.names.get(f"name:{code}") for code in codes)), self.label)


class Page(Record, frozen=True):
    """A web page or a search engine's excerpt of one."""

    url: str = ""
    title: str = ""
    text: str = ""
    date: str = ""

    @classmethod
    def parse(cls, origin: str, url: object, title: object, text: object, date: object) -> Self:
        """A search result, whose URL is its id. Raises ValueError unless all of it is text."""
        return cls(origin, *msgspec.convert((url, url, title, text, date), list[str]))
