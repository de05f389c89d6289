"""Panoramax, the open street-level imagery commons. Its search follows STAC."""

from typing import Any, Final, NamedTuple

import msgspec

from replaymap.core.imagery import Link, Panorama, Picture
from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point

ORIGIN: Final = "panoramax"
TERMS: Final = Terms(
    "Panoramax contributors (panoramax.fr)",
    "CC BY-SA 4.0 or Etalab 2.0",
    note="Each panorama's credit names its author and its licence.",
)
_OPEN_LICENCES: Final = ("cc-by-sa-4.0", "cc-by-4.0", "cc0-1.0", "etalab-2.0")


class Item(NamedTuple):
    panorama: Panorama
    image_url: str
    fov: float | None

    def picture(self, content: bytes) -> Picture:
        here = self.panorama
        return Picture(
            ORIGIN,
            here.id,
            layer="street",
            content=content,
            panorama=here.key,
            heading=here.heading,
            fov=self.fov,
        )


class _Geometry(msgspec.Struct):
    coordinates: list[float]

    @property
    def point(self) -> Point:
        return Point.parse(lon=self.coordinates[0], lat=self.coordinates[1])


class _Link(msgspec.Struct):
    rel: str = ""
    id: str = ""
    geometry: _Geometry | None = None


class _Asset(msgspec.Struct):
    href: str


class _Optics(msgspec.Struct):
    field_of_view: float | None = None


class _Properties(msgspec.Struct):
    license: str | None = None
    datetime: str | None = None
    azimuth: float | None = msgspec.field(default=None, name="view:azimuth")
    producer: Any = msgspec.field(default="", name="geovisio:producer")
    optics: _Optics | None = msgspec.field(default=None, name="pers:interior_orientation")


class _Feature(msgspec.Struct):
    id: str
    geometry: _Geometry
    properties: _Properties
    collection: str = ""
    assets: dict[str, _Asset] = {}
    links: list[_Link] = []


class _Collection(msgspec.Struct):
    features: list[_Feature]


def search_url(box: Box, limit: int) -> str:
    edges = ",".join(f"{edge:.7f}" for edge in (box.west, box.south, box.east, box.north))
    return f"https://api.panoramax.xyz/api/search?bbox={edges}&limit={limit}"


def read_items(body: bytes) -> list[Item]:
    """The photos in a search's reply that have a heading, an image and an open licence."""
    try:
        features = msgspec.json.decode(body, type=_Collection).features
        return list(filter(None, map(_item, features)))
    except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError) as error:
        raise InputError(f"not a reply of Panoramax's search: {error}") from None


def _item(feature: _Feature) -> Item | None:
    given, point = feature.properties, feature.geometry.point
    is_open = (given.license or "").lower() in _OPEN_LICENCES
    if given.azimuth is None or "sd" not in feature.assets or not is_open:
        return None
    fov = given.optics.field_of_view if given.optics else None
    panorama = Panorama(
        ORIGIN,
        feature.id,
        lat=point.lat,
        lon=point.lon,
        heading=given.azimuth % 360,
        date=(given.datetime or "")[:10],
        credit=f"{given.producer or 'Panoramax'} ({given.license})",
        sequence=feature.collection,
        spherical=fov == 360 if fov else None,
        links=tuple(
            Link(f"{ORIGIN}:{link.id}", point.bearing(link.geometry.point))
            for link in feature.links
            if link.rel in ("prev", "next") and link.id and link.geometry
        ),
    )
    return Item(panorama, feature.assets["sd"].href, fov)
