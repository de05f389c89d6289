"""Web Mercator: the square world of map tiles, with x eastward and y southward from 0 to 1."""

import math
from collections.abc import Iterator
from typing import Final, Self

import msgspec

from replaymap.errors import InputError
from replaymap.geo.point import EARTH_RADIUS_M, Box, Point, wrap_lon

TILE_PX: Final = 256
MAX_ZOOM: Final = 24
MAX_LAT: Final = math.degrees(math.atan(math.sinh(math.pi)))
"""Where the square ends, about 85°."""


def project(point: Point) -> tuple[float, float]:
    """A point's x and y. Points nearer a pole than `MAX_LAT` land on the square's edge."""
    lat = math.radians(max(-MAX_LAT, min(MAX_LAT, point.lat)))
    return point.lon / 360 + 0.5, 0.5 - math.asinh(math.tan(lat)) / math.tau


def unproject(x: float, y: float) -> Point:
    """The inverse of `project`."""
    lat = math.atan(math.sinh((0.5 - max(0.0, min(1.0, y))) * math.tau))
    return Point(math.degrees(lat), wrap_lon((x - 0.5) * 360))


def world_width_m(lat: float) -> float:
    """The ground distance that one unit of x or y stands for at a latitude."""
    return math.tau * EARTH_RADIUS_M * math.cos(math.radians(min(MAX_LAT, abs(lat))))


class Tile(msgspec.Struct, frozen=True, gc=False):
    """A map tile in the XYZ scheme, numbered from the north-west corner."""

    zoom: int
    x: int
    y: int

    @classmethod
    def parse(cls, *, zoom: str | int, x: str | int, y: str | int) -> Self:
        """A tile from user input. Raises `InputError` if there is no such tile."""
        try:
            tile = cls(int(zoom), int(x), int(y))
        except ValueError:
            raise InputError(f"tile {zoom}/{x}/{y} must be three whole numbers") from None
        if not (0 <= tile.zoom <= MAX_ZOOM and tile.x >> tile.zoom == tile.y >> tile.zoom == 0):
            raise InputError(f"there is no tile {zoom}/{x}/{y}")
        return tile

    @classmethod
    def at(cls, point: Point, zoom: int) -> Self:
        """The tile that holds a point."""
        count = 1 << zoom
        x, y = (max(0, min(count - 1, int(value * count))) for value in project(point))
        return cls(zoom, x, y)

    @property
    def centre(self) -> Point:
        return self._point(0.5, 0.5)

    @property
    def box(self) -> Box:
        return Box.between(self._point(0, 1), self._point(1, 0))

    @property
    def children(self) -> "list[Tile]":
        """Its four quarters, at the next zoom."""
        corners = (0, 0), (1, 0), (0, 1), (1, 1)
        return [Tile(self.zoom + 1, 2 * self.x + x, 2 * self.y + y) for x, y in corners]

    def _point(self, right: float, down: float) -> Point:
        count = 1 << self.zoom
        return unproject((self.x + right) / count, (self.y + down) / count)


def tiles_in(box: Box, zoom: int) -> Iterator[Tile]:
    """The tiles that a box touches."""
    columns: dict[int, None] = {}
    for half in box.halves():
        first = Tile.at(Point(half.north, half.west), zoom)
        last = Tile.at(Point(half.south, half.east), zoom)
        columns |= dict.fromkeys(range(first.x, last.x + 1))
    return (Tile(zoom, x, y) for y in range(first.y, last.y + 1) for x in columns)


class Viewport(msgspec.Struct, frozen=True, gc=False):
    """A window on the world, in pixels. It may reach past the antimeridian and the poles."""

    left: float
    top: float
    width: int
    height: int
    world_px: float

    @classmethod
    def around(cls, centre: Point, zoom: float, width: int, height: int) -> Self:
        """The window of a map with this centre, zoom level and size in pixels."""
        world_px = TILE_PX * 2.0**zoom
        x, y = project(centre)
        return cls(x * world_px - width / 2, y * world_px - height / 2, width, height, world_px)

    @property
    def box(self) -> Box:
        box = Box.between(self.point(0, self.height), self.point(self.width, 0))
        return Box(box.south, -180.0, box.north, 180.0) if self.width >= self.world_px else box

    @property
    def has_box(self) -> bool:
        """Whether `box` is all that the window shows: no margin, and nothing twice."""
        within_poles = round(self.top) >= 0 and round(self.top) + self.height <= self.world_px
        is_world = self.width == self.world_px and round(self.left) == 0
        return within_poles and (self.width < self.world_px or is_world)

    def point(self, x: float, y: float) -> Point:
        """The position at a pixel of the window."""
        return unproject((self.left + x) / self.world_px, (self.top + y) / self.world_px)

    def pixel(self, point: Point) -> tuple[float, float]:
        """Where a point is, in the copy of the world that puts it nearest the window's centre."""
        x, y = project(point)
        from_centre = math.remainder(x * self.world_px - self.left - self.width / 2, self.world_px)
        return from_centre + self.width / 2, y * self.world_px - self.top

    def copies(self) -> "list[Viewport]":
        """This window, moved onto each copy of the world that it shows."""
        first = math.floor(self.left / self.world_px)
        end = math.ceil((self.left + self.width) / self.world_px)
        lefts = (self.left - copy * self.world_px for copy in range(first, end))
        return [msgspec.structs.replace(self, left=left) for left in lefts]
