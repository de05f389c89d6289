"""Neutral records for what pictures are made from. The rules of `records` apply."""

import msgspec

from replaymap.geo.point import Box, Point
from replaymap.providers.records import Record


class Shape(Record, frozen=True, kw_only=True):
    """Something to draw on a map: a road, a building, water, a park."""

    category: str
    """An OpenStreetMap tag such as `highway=primary`."""
    name: str = ""
    extent: Box
    geometry: bytes
    """WKB."""

    @property
    def bounds(self) -> Box:
        return self.extent


class Link(msgspec.Struct, frozen=True, gc=False):
    """A step from one panorama to its neighbour."""

    panorama: str
    """The neighbour's key."""
    heading: float
    inferred: bool = False


class Panorama(Record, frozen=True, kw_only=True):
    """A spot from which the street was photographed."""

    lat: float
    lon: float
    heading: float | None = None
    """The compass direction of the picture's centre."""
    date: str = ""
    credit: str = ""
    sequence: str = ""
    spherical: bool | None = None
    links: tuple[Link, ...] = ()

    @property
    def point(self) -> Point:
        return Point(self.lat, self.lon)

    @property
    def bounds(self) -> Box:
        return Box(self.lat, self.lon, self.lat, self.lon)


class Picture(Record, frozen=True, kw_only=True):
    """An encoded image: of the ground within `extent`, or from `panorama`."""

    layer: str
    """`road`, `satellite` or `street`."""
    content: bytes
    extent: Box | None = None
    zoom: float | None = None
    """On the scale of 256-pixel Web Mercator tiles."""
    panorama: str = ""
    """The panorama's key."""
    heading: float | None = None
    pitch: float | None = None
    fov: float | None = None

    @property
    def bounds(self) -> Box | None:
        return self.extent
