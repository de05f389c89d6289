"""The position of a row in a table of places."""

import math
from typing import Any

from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.sources.geojson import WKB_POINT, shape_of
from replaymap.tabular import Row


def position_of(row: Row, geometry: Any) -> tuple[Point, Box | None] | None:
    """A row's point and, for a line or an area, its extent, in the row's own datum."""
    if geometry is None:
        degrees = row.lat_lon()
        return degrees and (Point(*degrees), None)
    try:
        match geometry:
            case {"type": "Point", "coordinates": [lon, lat, *_]} | {"x": lon, "y": lat}:
                return Point.parse(lat=lat, lon=lon), None
            case bytes() if len(geometry) == WKB_POINT.size and geometry[:2] == b"\x01\x01":
                *_, lon, lat = WKB_POINT.unpack(geometry)
                return None if math.isnan(lat) else (Point.parse(lat=lat, lon=lon), None)
        shape = shape_of(geometry)
        if shape.is_empty:
            return None
        extent, inner = Box.parse(shape.bounds), shape.representative_point()
        return Point.parse(lat=inner.y, lon=inner.x), extent if shape.length else None
    except InputError as error:
        raise row.error(error) from None
