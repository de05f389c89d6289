"""The `bbox` parameter of the APIs that list street-level photos."""

from replaymap.core.queries import FindPanorama
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point


def read_bbox(text: str, limit: int) -> FindPanorama:
    """The panoramas in a box, from its centre out."""
    numbers = text.split(",")
    if len(numbers) != 4:
        raise InputError("bbox must be west,south,east,north")
    low, high = (Point.parse(lon=numbers[at], lat=numbers[at + 1]) for at in (0, 2))
    box = Box(low.lat, low.lon, high.lat, high.lon)
    radius_m = max(box.centre.distance_m(Point(lat, box.east)) for lat in (box.south, box.north))
    return FindPanorama(near=box.centre, radius_m=radius_m, limit=limit, within=box)


def write_bbox(box: Box) -> str:
    return ",".join(f"{edge:.7f}" for edge in (box.west, box.south, box.east, box.north))
