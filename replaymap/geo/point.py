"""Points and boxes in degrees, and distances on the sphere."""

import math
from collections.abc import Sequence
from typing import Self

import msgspec

from replaymap.errors import InputError

EARTH_RADIUS_M = 6_371_008.8


class Point(msgspec.Struct, frozen=True, gc=False):
    """A position. It is WGS-84 unless the name that holds it says otherwise."""

    lat: float
    lon: float

    @classmethod
    def parse(cls, *, lat: str | float, lon: str | float) -> Self:
        """A point from user input. Raises `InputError` unless both are numbers in range."""
        try:
            point = cls(float(lat), float(lon))
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"latitude {lat!r} and longitude {lon!r} must be numbers") from None
        if not (abs(point.lat) <= 90 and abs(point.lon) <= 180):
            raise InputError(f"latitude {lat} must be within ±90 and longitude {lon} within ±180")
        return point

    def distance_m(self, other: "Point", radius_m: float = EARTH_RADIUS_M) -> float:
        """The haversine distance."""
        lat, other_lat = math.radians(self.lat), math.radians(other.lat)
        across = math.sin(math.radians(other.lon - self.lon) / 2) ** 2
        chord = math.sin((other_lat - lat) / 2) ** 2 + math.cos(lat) * math.cos(other_lat) * across
        return 2 * radius_m * math.asin(min(1.0, math.sqrt(chord)))

    def bearing(self, other: "Point") -> float:
        """The initial compass bearing toward another point, to a hundredth of a degree."""
        lat, end, across = map(math.radians, (self.lat, other.lat, other.lon - self.lon))
        east = math.sin(across) * math.cos(end)
        north = math.cos(lat) * math.sin(end) - math.sin(lat) * math.cos(end) * math.cos(across)
        return round(math.degrees(math.atan2(east, north)) % 360, 2) % 360


class Box(msgspec.Struct, frozen=True, gc=False):
    """A bounding box. If west > east, it crosses the antimeridian."""

    south: float
    west: float
    north: float
    east: float

    @classmethod
    def parse(cls, edges: Sequence[str | float]) -> Self:
        """A box from a user's west, south, east and north. Raises `InputError` as `Point.parse`."""
        low, high = (Point.parse(lon=edges[at], lat=edges[at + 1]) for at in (0, 2))
        return cls.between(low, high)

    @classmethod
    def between(cls, south_west: Point, north_east: Point) -> Self:
        """The box with these corners."""
        return cls(south_west.lat, south_west.lon, north_east.lat, north_east.lon)

    @classmethod
    def around(cls, centre: Point, radius_m: float) -> Self:
        """The smallest box that holds a circle."""
        reach = radius_m / EARTH_RADIUS_M
        south, north = centre.lat - math.degrees(reach), centre.lat + math.degrees(reach)
        if south <= -90 or north >= 90:
            return cls(max(south, -90.0), -180.0, min(north, 90.0), 180.0)
        sine = math.sin(reach) / math.cos(math.radians(centre.lat))
        spread = math.degrees(math.asin(min(1.0, sine)))
        return cls(south, wrap_lon(centre.lon - spread), north, wrap_lon(centre.lon + spread))

    @property
    def width_deg(self) -> float:
        return self.east - self.west + (360 if self.west > self.east else 0)

    @property
    def centre(self) -> Point:
        return Point((self.south + self.north) / 2, wrap_lon(self.west + self.width_deg / 2))

    @property
    def edges(self) -> tuple[float, float, float, float]:
        """West, south, east and north, as GeoJSON and shapely order them."""
        return self.west, self.south, self.east, self.north

    @property
    def diagonal_m(self) -> float:
        return Point(self.south, self.west).distance_m(Point(self.north, self.east))

    def halves(self) -> "tuple[Box, ...]":
        """The box itself or, if it crosses the antimeridian, its part on each side."""
        if self.west <= self.east:
            return (self,)
        return (
            Box(self.south, self.west, self.north, 180.0),
            Box(self.south, -180.0, self.north, self.east),
        )

    def __contains__(self, point: Point) -> bool:
        if not self.south <= point.lat <= self.north:
            return False
        if self.west <= self.east:
            return self.west <= point.lon <= self.east
        return point.lon >= self.west or point.lon <= self.east


def wrap_lon(lon: float) -> float:
    """The same meridian, between -180 and 180."""
    return lon if -180 <= lon <= 180 else (lon + 180) % 360 - 180
