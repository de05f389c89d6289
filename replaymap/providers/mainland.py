"""Google's coordinates, which are GCJ-02 in mainland China and WGS-84 everywhere else.

That goes for its places and road maps, and so for Serper's places. Its imagery is not shifted.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import structs

from replaymap.core.queries import Answer, MapView, Marker, Nearby, Reverse, Search
from replaymap.core.records import Place
from replaymap.geo.datum import is_on_mainland, to_gcj02, to_wgs84
from replaymap.geo.point import Box, Point, wrap_lon

T = TypeVar("T")

_POSITIONS: dict[type, tuple[str, ...]] = {
    Answer: ("places",),
    MapView: ("centre", "markers"),
    Marker: ("point",),
    Nearby: ("centre",),
    Reverse: ("point",),
    Search: ("near", "within"),
}


def from_google(value: T) -> T:
    """A query or an answer as Google has it, in WGS-84."""
    moved: T = _moved(value, _unshifted)
    return moved


def to_google(value: T) -> T:
    """The inverse of `from_google`."""
    moved: T = _moved(value, _shifted)
    return moved


def _unshifted(point: Point) -> Point:
    # Nine decimals round-trip Google's seven, and hide platforms' floating-point differences.
    wgs84 = to_wgs84(point)
    return Point(round(wgs84.lat, 9), round(wgs84.lon, 9)) if is_on_mainland(wgs84) else point


def _shifted(point: Point) -> Point:
    if not is_on_mainland(point):
        return point
    gcj02 = to_gcj02(point)
    return Point(round(gcj02.lat, 7), round(gcj02.lon, 7))


def _moved(value: Any, move: Callable[[Point], Point]) -> Any:
    match value:
        case Point():
            return move(value)
        case Box():
            return _moved_box(value, move)
        case Place(point=Point() as point) if (moved := move(point)) != point:
            extent = _moved(value.extent, move)
            return structs.replace(value, lat=moved.lat, lon=moved.lon, extent=extent)
        case tuple():
            return tuple(_moved(item, move) for item in value)
        case MapView(layer="satellite"):
            return value
    fields = {name: _moved(getattr(value, name), move) for name in _POSITIONS.get(type(value), ())}
    return structs.replace(value, **fields) if fields else value


def _moved_box(box: Box, move: Callable[[Point], Point]) -> Box:
    """A box moves as its centre does. Corners on two sides of a border could swap places."""
    centre = box.centre
    if (moved := move(centre)) == centre:
        return box
    south, north = (round(lat + moved.lat - centre.lat, 7) for lat in (box.south, box.north))
    west, east = (round(wrap_lon(lon + moved.lon - centre.lon), 7) for lon in (box.west, box.east))
    return Box(max(south, -90), west, min(north, 90), east)
