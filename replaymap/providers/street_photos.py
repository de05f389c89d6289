"""What the APIs that list street-level photos share: the `bbox` parameter, and their answers."""

from collections.abc import Iterable

from replaymap.core.imagery import Panorama, Picture
from replaymap.core.queries import Answer, FindPanorama, Query
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point


def read_bbox(text: str, limit: int) -> FindPanorama:
    """The panoramas in a box, from its centre out."""
    numbers = text.split(",")
    if len(numbers) != 4:
        raise InputError("bbox must be west,south,east,north")
    box = Box.parse(numbers)
    radius_m = max(box.centre.distance_m(Point(lat, box.east)) for lat in (box.south, box.north))
    return FindPanorama(near=box.centre, radius_m=radius_m, limit=limit, within=box)


def write_bbox(box: Box) -> str:
    return ",".join(f"{edge:.7f}" for edge in box.edges)


def list_answer(panoramas: Iterable[Panorama], query: Query | None, *, more: bool) -> Answer:
    """Nearest first, if the query has a position. These APIs don't sort by distance."""
    if isinstance(query, FindPanorama) and (near := query.near):
        panoramas = sorted(panoramas, key=lambda one: (near.distance_m(one.point), one.id))
    return Answer(panoramas=tuple(panoramas), more=more)


def photo_answer(key: str, content: bytes, id_suffix: str = "") -> Answer:
    """An image of the panorama with this key."""
    origin, _, name = key.partition(":")
    picture = Picture(origin, name + id_suffix, layer="street", panorama=key, content=content)
    return Answer(picture=picture)
