"""Panoramax, the open street-level imagery commons. Its search follows STAC.

Images lie on each instance's own servers. In stored replies the address of each one 2,048 pixels
wide becomes the API's `/api/pictures/ID/sd.jpg`, which leads there.
"""

import re
from typing import Annotated, Any, Final, NamedTuple

import msgspec

from replaymap.core.imagery import Link, Panorama, Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, FindPanorama, Query, StreetView
from replaymap.core.terms import Terms
from replaymap.errors import input_errors
from replaymap.geo.point import Box, Point
from replaymap.images import image_type
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.foreign_ids import foreign_id, key_of, origin_and_id
from replaymap.providers.image_replies import image_reply
from replaymap.providers.street_photos import list_answer, photo_answer, read_bbox, write_bbox

ORIGIN: Final = "panoramax"
TERMS: Final = Terms(
    "Panoramax contributors (panoramax.fr)",
    "CC BY-SA 4.0 or Etalab 2.0",
    note="Each panorama's credit names its author and its licence.",
)
_OPEN_LICENCES: Final = ("cc-by-sa-4.0", "cc-by-4.0", "cc0-1.0", "etalab-2.0")
_SEARCH: Final = "/api/search"
_IMAGE: Final = re.compile(r"/api/pictures/([\w-]+)/sd\.jpg")
_IMAGE_PX: Final = 2048
_PHOTOS_IN_A_REPLY: Final = 1000
"""That we ask for. The server allows ten times as many, at several kilobytes each."""


class Item(NamedTuple):
    panorama: Panorama
    image_url: str
    fov: float | None

    def picture(self, content: bytes) -> Picture:
        here = self.panorama
        return Picture(
            here.origin,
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


class _Arguments(msgspec.Struct, frozen=True):
    bbox: str = ""
    ids: str = ""
    limit: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 10


class Panoramax(Provider):
    name = ORIGIN
    terms = TERMS
    hosts = ("api.panoramax.xyz",)
    rate = 5
    sweeps_allowed = True
    max_radius_m = 500
    coordinate_params = frozenset({"bbox"})

    def endpoint(self, request: Request) -> str:
        return _IMAGE.sub("/api/pictures/{id}/sd.jpg", request.path)

    # Going live

    def onward(self, request: Request, reply: Reply) -> Request | None:
        location = reply.headers.get("location", "")
        is_moved = _IMAGE.fullmatch(request.path) and re.match("https?://", location)
        return Request(location) if is_moved else None

    def judge(self, request: Request, reply: Reply) -> Verdict:
        verdict = super().judge(request, reply)
        if _IMAGE.fullmatch(request.path):
            # One instance's refusal or error page says nothing of the others.
            is_final = image_type(reply.body) or reply.status == 404 or verdict is Verdict.RETRY
            return verdict if is_final else Verdict.SKIP
        is_garbled = request.path == _SEARCH and reply.status == 200 and not reply.json_object()
        return Verdict.SKIP if is_garbled else verdict

    def scrub_reply(self, request: Request, reply: Reply) -> Reply:
        if request.path == _SEARCH and self.read_reply(request, reply):
            content = reply.json()
            for feature in content["features"]:
                if "sd" in feature.get("assets", ()):
                    feature["assets"]["sd"]["href"] = self._image_url(feature["id"])
            reply = msgspec.structs.replace(reply, body=msgspec.json.encode(content))
        return super().scrub_reply(request, reply)

    def follow_ups(self, request: Request, reply: Reply) -> list[Request]:
        answer = self.read_reply(request, reply) or Answer()
        return [Request(self._image_url(foreign_id(one.key, ORIGIN))) for one in answer.panoramas]

    def _image_url(self, image_id: str) -> str:
        return self.url_for(f"/api/pictures/{image_id}/sd.jpg")

    # Meaning

    def read_query(self, request: Request) -> Query | None:
        if image := _IMAGE.fullmatch(request.path):
            # Another origin's panorama is offered as a photo that faces north.
            spot = FindPanorama(key_of(image[1], ORIGIN))
            is_own = spot.key.startswith(f"{ORIGIN}:")
            return None if is_own else StreetView(spot, width=_IMAGE_PX, height=_IMAGE_PX * 3 // 4)
        # Other filters are only replayed.
        filters = request.params.keys() - {"limit"}
        if request.path != _SEARCH or filters not in ({"bbox"}, {"ids"}):
            return None
        given = request.arguments(_Arguments)
        if "ids" in filters:
            return None if "," in given.ids else FindPanorama(key_of(given.ids, ORIGIN))
        return read_bbox(given.bbox, given.limit)

    def write_request(self, query: Query) -> Request:
        if not isinstance(query, FindPanorama):
            return super().write_request(query)
        if query.key or not (box := query.box):
            return Request.get(self.url_for(_SEARCH), {"ids": foreign_id(query.key, ORIGIN)})
        return Request(search_url(box, _PHOTOS_IN_A_REPLY))

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        if reply.status != 200:
            return None
        if (image := _IMAGE.fullmatch(request.path)) and image_type(reply.body):
            return photo_answer(key_of(image[1], ORIGIN), reply.body)
        if request.path != _SEARCH:
            return None
        panoramas = [item.panorama for item in read_items(reply.body)]
        is_full = len(reply.json()["features"]) >= request.arguments(_Arguments).limit
        return list_answer(panoramas, self.understood_query(request), more=is_full)

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        if isinstance(query, StreetView):
            return image_reply(answer.picture.content, "image/jpeg") if answer.picture else None
        features = list(map(self._write_feature, answer.panoramas))
        return Reply.of_json({"type": "FeatureCollection", "features": features, "links": []})

    def _write_feature(self, panorama: Panorama) -> dict[str, Any]:
        image_id, is_own = foreign_id(panorama.key, ORIGIN), panorama.origin == ORIGIN
        credit = re.fullmatch(r"(.*) \((\S+)\)", panorama.credit) if is_own else None
        fov = (360 if panorama.spherical else None) if is_own else 90
        return {
            "type": "Feature",
            "id": image_id,
            "geometry": {"type": "Point", "coordinates": [panorama.lon, panorama.lat]},
            "collection": panorama.sequence,
            "assets": {"sd": {"href": self._image_url(image_id), "type": "image/jpeg"}},
            "links": [],
            "properties": {
                "datetime": panorama.date or None,
                "license": credit[2] if credit else "other",
                "view:azimuth": panorama.heading if is_own else 0,
                "geovisio:producer": credit[1] if credit else panorama.credit,
                "pers:interior_orientation": {"field_of_view": fov},
            },
        }


def search_url(box: Box, limit: int) -> str:
    return f"https://{Panoramax.hosts[0]}{_SEARCH}?bbox={write_bbox(box)}&limit={limit}"


def read_items(body: bytes) -> list[Item]:
    """The photos in a search's reply that have a heading, an image and an open licence."""
    with input_errors("not a reply of Panoramax's search", ValueError, RecursionError, IndexError):
        features = msgspec.json.decode(body, type=_Collection).features
        return list(filter(None, map(_item, features)))


def _item(feature: _Feature) -> Item | None:
    given, point = feature.properties, feature.geometry.point
    origin, name = origin_and_id(feature.id, ORIGIN)
    # A simulated reply lists other origins' panoramas too, which have their own terms.
    is_open = (given.license or "").lower() in _OPEN_LICENCES or origin != ORIGIN
    if given.azimuth is None or "sd" not in feature.assets or not is_open:
        return None
    fov = given.optics.field_of_view if given.optics else None
    panorama = Panorama(
        origin,
        name,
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
