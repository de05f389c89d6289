"""Google's Static Maps and Street View."""

import re
from typing import Annotated, Any

import msgspec

from replaymap.core.imagery import Link, Panorama, Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, FindPanorama, MapView, Marker, Query, StreetView
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.images import image_type
from replaymap.providers.foreign_ids import foreign_id, key_of, origin_and_id
from replaymap.providers.google.api import MAPS_URL, ORIGIN, Api, read_point, write_point
from replaymap.providers.image_replies import image_reply, is_placeholder, placeholder
from replaymap.providers.mainland import from_google

_MAX_SIDE_PX = 640
_MAX_ZOOM = 21
_MAX_FOV = 120
_LAYERS = {"roadmap": "road", "terrain": "road", "satellite": "satellite", "hybrid": "satellite"}
_FORMATS = {"png": "image/png", "jpg": "image/jpeg", "gif": "image/gif"}
_COORDINATES = re.compile(r"[-+0-9.e ]+,[-+0-9.e ]+")


class _Arguments(msgspec.Struct, frozen=True):
    size: str = ""
    center: str = ""
    zoom: Annotated[float, msgspec.Meta(ge=0)] | None = None
    scale: Annotated[int, msgspec.Meta(ge=1)] = 1
    maptype: str = "roadmap"
    format: str = "png"
    path: str = ""
    style: str = ""
    map_id: str = ""
    visible: str = ""
    language: str = ""
    pano: str = ""
    location: str = ""
    radius: Annotated[float, msgspec.Meta(ge=0, le=1e7)] = 50
    heading: Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)] | None = None
    pitch: Annotated[float, msgspec.Meta(ge=-90, le=90)] = 0
    fov: Annotated[float, msgspec.Meta(gt=0)] = 90
    return_error_code: bool = False
    links: bool = False

    @property
    def is_customised(self) -> bool:
        return bool(self.path or self.style or self.map_id or self.visible)


def _point_or_none(text: str) -> Point | None:
    """None for an address, which would have to be geocoded first."""
    return read_point(text) if _COORDINATES.fullmatch(text) else None


def _read_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5})x([1-9][0-9]{0,5})", text)):
        raise InputError("Invalid request. Invalid 'size' parameter.")
    return min(int(match[1]), _MAX_SIDE_PX), min(int(match[2]), _MAX_SIDE_PX)


def _plain_refusal(reason: str) -> Reply:
    return Reply(400, {"content-type": "text/plain; charset=UTF-8"}, reason.encode())


class StaticMaps(Api):
    prefixes = ("/maps/api/staticmap",)

    def read_query(self, request: Request) -> Query | None:
        given = request.arguments(_Arguments)
        # We can't draw these, and an image without them would mislead.
        return None if given.is_customised else _read_view(request, given)

    def request_for(self, query: Query) -> Request | None:
        if not isinstance(query, MapView):
            return None
        params = {
            "center": write_point(query.centre),
            "zoom": round(query.zoom),
            "size": f"{query.width}x{query.height}",
            "maptype": "roadmap" if query.layer == "road" else "satellite",
            "scale": query.scale if query.scale > 1 else None,
            "markers": list(map(_write_marker, query.markers)),
            "language": query.language or None,
        }
        return Request.get(f"{MAPS_URL}/staticmap", params)

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        given = request.arguments(_Arguments)
        view = from_google(_read_view(request, given))
        if view is None or reply.status != 200 or not image_type(reply.body):
            return None
        if view.layer == "satellite" and is_placeholder(reply.body):
            return Answer()
        plain = not given.is_customised and given.maptype in ("roadmap", "satellite")
        return Answer(picture=Picture.of_ground(ORIGIN, view, reply.body, plain=plain))

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        media_type = _FORMATS.get(request.params.get("format", "")[:3], "image/png")
        return image_reply(answer.picture.content, media_type) if answer.picture else None

    def write_refusal(self, request: Request, reason: str) -> Reply:
        return _plain_refusal(reason)


def _read_view(request: Request, given: _Arguments) -> MapView | None:
    width, height = _read_size(given.size)
    markers = []
    for group in request.repeated("markers"):
        parts = group.split("|")
        style = dict(part.partition(":")[::2] for part in parts if ":" in part)
        label, colour = style.get("label", ""), style.get("color", "").replace("0x", "#")
        for point in (_point_or_none(part) for part in parts if part and ":" not in part):
            if point is None:
                return None
            markers.append(Marker(point, label, colour))
    only_marker = markers[0].point if len(markers) == 1 else None
    centre = _point_or_none(given.center) if given.center else only_marker
    if centre is None or given.zoom is None:
        return None
    return MapView(
        centre,
        int(min(given.zoom, _MAX_ZOOM)),
        width,
        height,
        _LAYERS.get(given.maptype, "road"),
        min(given.scale, 2),
        tuple(markers),
        language=given.language,
    )


def _write_marker(marker: Marker) -> str:
    style = {"color": marker.colour.replace("#", "0x"), "label": marker.label}
    styles = [f"{name}:{text}" for name, text in style.items() if text]
    return "|".join((*styles, write_point(marker.point)))


class StreetViews(Api):
    prefixes = ("/maps/api/streetview",)

    def read_query(self, request: Request) -> Query | None:
        given = request.arguments(_Arguments)
        if given.pano:
            spot = FindPanorama(key_of(given.pano, ORIGIN), links=given.links)
        elif not given.location:
            raise InputError("Invalid request. Missing the 'location' or 'pano' parameter.")
        elif point := _point_or_none(given.location):
            spot = FindPanorama(near=point, radius_m=given.radius, links=given.links)
        else:
            return None
        if _is_metadata(request):
            return spot
        heading = None if given.heading is None else given.heading % 360
        fov = min(given.fov, _MAX_FOV)
        return StreetView(spot, heading, given.pitch, fov, *_read_size(given.size))

    def request_for(self, query: Query) -> Request | None:
        if isinstance(query, FindPanorama) and (query.key or query.near):
            params = _write_spot(query) | {"links": "true" if query.links else None}
            return Request.get(f"{MAPS_URL}/streetview/metadata", params)
        if not isinstance(query, StreetView):
            return None
        params = {
            "size": f"{query.width}x{query.height}",
            "heading": None if query.heading is None else f"{query.heading % 360:g}",
            "pitch": f"{query.pitch:g}",
            "fov": f"{query.fov:g}",
        }
        return Request.get(f"{MAPS_URL}/streetview", _write_spot(query.spot) | params)

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        if _is_metadata(request):
            content = reply.json()
            if content["status"] == "OK":
                return Answer(panoramas=(_read_panorama(content),))
            return Answer() if content["status"] in ("ZERO_RESULTS", "NOT_FOUND") else None
        view = self.read_query(request)
        if not isinstance(view, StreetView) or reply.status != 200 or not image_type(reply.body):
            return Answer() if reply.status == 404 else None
        if is_placeholder(reply.body):
            return Answer()
        key, spots = view.spot.key, []
        if near := view.spot.near:
            # The reply does not say which panorama it came from.
            spots = [Panorama(ORIGIN, write_point(near), lat=near.lat, lon=near.lon)]
            key = spots[0].key
        if view.heading is None:
            # Google chose the direction, so no other view can be cut from this one.
            name = f"{key.partition(':')[2]}/unaimed,{view.pitch:g},{view.fov:g}"
            return Answer(picture=Picture(ORIGIN, name, layer="street", content=reply.body))
        angles = {"heading": view.heading, "pitch": view.pitch, "fov": view.fov}
        return Answer(panoramas=tuple(spots), picture=Picture.of_street(key, reply.body, **angles))

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        if isinstance(query, FindPanorama) and answer.panoramas:
            return Reply.of_json(_write_panorama(answer.panoramas[0], links=query.links))
        if not isinstance(query, StreetView):
            return self.write_empty(request)
        if answer.picture:
            return image_reply(answer.picture.content, "image/jpeg")
        if request.arguments(_Arguments).return_error_code:
            return None
        return image_reply(placeholder(query.width, query.height))

    def write_empty(self, request: Request) -> Reply | None:
        return Reply.of_json({"status": "ZERO_RESULTS"}) if _is_metadata(request) else None

    def write_refusal(self, request: Request, reason: str) -> Reply:
        if _is_metadata(request):
            return Reply.of_json({"error_message": reason, "status": "INVALID_REQUEST"})
        return _plain_refusal(reason)


def _is_metadata(request: Request) -> bool:
    return request.path.endswith("/metadata")


def _write_spot(spot: FindPanorama) -> dict[str, object]:
    if spot.key or spot.near is None:
        return {"pano": foreign_id(spot.key, ORIGIN)}
    radius = None if spot.radius_m == 50 else max(1, round(spot.radius_m))
    return {"location": write_point(spot.near), "radius": radius}


def _read_panorama(content: dict[str, Any]) -> Panorama:
    point = Point.parse(lat=content["location"]["lat"], lon=content["location"]["lng"])
    return Panorama(
        *origin_and_id(content["pano_id"], ORIGIN),
        lat=point.lat,
        lon=point.lon,
        date=str(content.get("date", "")),
        credit=str(content.get("copyright", "")),
        spherical=True,
        links=tuple(
            Link(key_of(link["pano_id"], ORIGIN), float(link["heading"]), bool(link["inferred"]))
            for link in content.get("links", ())
        ),
    )


def _write_panorama(panorama: Panorama, *, links: bool) -> dict[str, Any]:
    content: dict[str, Any] = {
        "copyright": panorama.credit,
        **({"date": panorama.date[: len("YYYY-MM")]} if panorama.date else {}),
        "location": {"lat": panorama.lat, "lng": panorama.lon},
        "pano_id": foreign_id(panorama.key, ORIGIN),
        "status": "OK",
    }
    if links:
        content["links"] = [
            {
                "pano_id": foreign_id(link.panorama, ORIGIN),
                "heading": link.heading,
                "inferred": link.inferred,
            }
            for link in panorama.links
        ]
    return content
