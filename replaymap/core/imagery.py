"""Records for map shapes, panoramas and images. The rules of `records` apply."""

from typing import TYPE_CHECKING, Final, Self

import msgspec

from replaymap.core.records import Record
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import Tile, Viewport

if TYPE_CHECKING:
    from replaymap.core.queries import MapView

SYNTHETIC: Final = "synthetic"
"""The origin of panoramas that nobody photographed: their views are drawn from shapes."""
VECTOR_ORIGIN: Final = "protomaps"
"""The origin of vector tiles."""


class Shape(Record, frozen=True, kw_only=True):
    """Something to draw on a map: a road, a building, water, a park, a shop's name."""

    category: str
    """An OpenStreetMap tag such as `highway=primary`."""
    name: str = ""
    english_name: str = ""
    height_m: float | None = None
    extent: Box
    geometry: bytes
    """WKB."""

    @property
    def bounds(self) -> Box:
        return self.extent


class VectorTile(Record, frozen=True, kw_only=True):
    """A tile of the Protomaps basemap, or a square block of equal tiles, such as open sea."""

    content: bytes
    """A Mapbox vector tile, which may be gzipped."""

    @staticmethod
    def id_of(block: Tile, levels: int = 0) -> str:
        """The id of all the tiles that lie under `block`, so many zoom `levels` finer."""
        return f"{block.zoom}/{block.x}/{block.y}" + (f"+{levels}" if levels else "")


class Link(msgspec.Struct, frozen=True, gc=False):
    """A step from one panorama to its neighbour."""

    panorama: str
    """The neighbour's key."""
    heading: float
    inferred: bool = False


class Panorama(Record, frozen=True, kw_only=True):
    """A camera position for street-level imagery."""

    lat: float
    lon: float
    heading: float | None = None
    """The compass direction of the image's centre."""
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
    """Degrees from the left edge to the right: 360 for an equirectangular image."""

    @classmethod
    def of_ground(cls, origin: str, view: "MapView", content: bytes, *, plain: bool = True) -> Self:
        """A tile or a static map.

        One with markers, or that is not `plain` (paths, styles), shows more than the ground. It
        gets no extent, so that no other view is ever cut from it.
        """
        centre = view.centre
        window = Viewport.around(centre, view.zoom, view.width, view.height)
        reusable = plain and not view.markers and window.has_box
        name = f"{view.layer}/{view.zoom:g}/{centre.lat:.7f},{centre.lon:.7f}"
        name += f"/{view.width}x{view.height}@{view.scale}" + ("" if reusable else "/marked")
        return cls(
            origin,
            name,
            layer=view.layer,
            content=content,
            extent=window.box if reusable else None,
            zoom=float(view.zoom),
        )

    @classmethod
    def of_street(
        cls, panorama: str, content: bytes, *, heading: float, pitch: float = 0, fov: float = 360
    ) -> Self:
        """An image from the panorama with this key, whose centre looks along `heading`."""
        origin, _, spot = panorama.partition(":")
        return cls(
            origin,
            spot if fov == 360 else f"{spot}/{heading % 360:g},{pitch:g},{fov:g}",
            layer="street",
            content=content,
            panorama=panorama,
            heading=float(heading % 360),
            pitch=float(pitch),
            fov=float(fov),
        )

    @property
    def bounds(self) -> Box | None:
        return self.extent
