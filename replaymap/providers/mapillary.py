"""Mapillary's street-level photos and their sequences.

Its image URLs are signed and soon expire. In stored replies each becomes a lasting
`graph.mapillary.com/ID/thumb_1024_url`, which live resolves afresh in two hops.
"""

import datetime
import re
from typing import Annotated, Any

import msgspec

from replaymap.core.imagery import Panorama
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, FindPanorama, Query, StreetView
from replaymap.core.terms import Terms
from replaymap.geo.point import Point
from replaymap.images import image_type
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.foreign_ids import foreign_id, key_of, origin_and_id
from replaymap.providers.image_replies import image_reply
from replaymap.providers.street_photos import list_answer, photo_answer, read_bbox, write_bbox

ORIGIN = "mapillary"

_RESULT_CAP = 2000
# A truncated reply can fall a little short of the cap.
_NEARLY_FULL = 0.9
# From small to large.
_THUMBS = {f"thumb_{width}_url": width for width in (256, 1024, 2048)}
_THUMBS["thumb_original_url"] = 2048
_OUR_FIELDS = (
    "id,captured_at,compass_angle,computed_compass_angle,computed_geometry,creator,geometry,"
    "is_pano,sequence,thumb_2048_url"
)
_IMAGE = re.compile(rf"/([0-9]+|RM[\w-]+)(?:/({'|'.join(_THUMBS)}))?")

_BAD_TOKEN = (102, 190)
_TOO_FAST = (4, 17, 32, 613)
_NO_SUCH_OBJECT = (100, 33)
# These are about one request or the server, although their type may be OAuthException.
_NOT_ABOUT_THE_TOKEN = (1, 2, 100)


class _Arguments(msgspec.Struct, frozen=True):
    fields: str = "id,geometry"
    bbox: str = ""
    limit: Annotated[int, msgspec.Meta(ge=1)] = _RESULT_CAP


class Mapillary(Provider):
    name = "mapillary"
    terms = Terms(
        "Mapillary contributors (mapillary.com)",
        "CC BY-SA 4.0",
        note="Credit each picture's author, and share derived pictures under the same licence.",
    )
    hosts = ("graph.mapillary.com",)
    rate = 10_000 / 60
    sweeps_allowed = True
    # A box must be under 0.01 degrees a side.
    max_radius_m = 200
    key_variable = "MAPILLARY_ACCESS_TOKEN"
    key_param = "access_token"
    other_key_headers = ("authorization",)
    unordered_params = frozenset({"fields"})
    coordinate_params = frozenset({"bbox"})

    def endpoint(self, request: Request) -> str:
        image_id = _route(request)[0]
        return request.path.replace(image_id, "{id}", 1) if image_id else request.path

    # Going live

    def authorize(self, request: Request) -> Request:
        image_id, thumb = _route(request)
        if thumb:
            url = Request.get(self.url_for(f"/{image_id}"), request.params | {"fields": thumb}).url
            request = Request(url, headers=request.headers)
        return super().authorize(request)

    def onward(self, request: Request, reply: Reply) -> Request | None:
        thumb = _route(request)[1]
        url = (reply.json_object() or {}).get(thumb) if thumb else None
        return Request(url) if isinstance(url, str) else None

    def judge(self, request: Request, reply: Reply) -> Verdict:
        if image_type(reply.body):
            return super().judge(request, reply)
        content = reply.json_object()
        if isinstance(error := (content or {}).get("error"), dict):
            if error.get("code") in _TOO_FAST:
                return Verdict.RETRY
            if _is_too_dense(request, reply):
                return Verdict.ANSWER
            is_oauth = error.get("type") == "OAuthException"
            code = error.get("code")
            if code in _BAD_TOKEN or (is_oauth and code not in _NOT_ABOUT_THE_TOKEN):
                return Verdict.STOP
            if _is_gone(error) and _route(request)[0].isdecimal():
                return Verdict.ANSWER
        elif content is not None and reply.status == 200 and not _route(request)[1]:
            return Verdict.ANSWER
        verdict = super().judge(request, reply)
        # The image servers' 403 is about one signature, not about the token.
        is_about_one = verdict is Verdict.ANSWER or (verdict is Verdict.STOP and content is None)
        return Verdict.SKIP if is_about_one else verdict

    def scrub_reply(self, request: Request, reply: Reply) -> Reply:
        if b'"thumb_' in reply.body and (content := reply.json_object()):
            for image in _images(content):
                image |= {thumb: self._thumb_url(image["id"], thumb) for thumb in _thumbs(image)}
            reply = msgspec.structs.replace(reply, body=msgspec.json.encode(content))
        return super().scrub_reply(request, reply)

    def _thumb_url(self, image_id: str, thumb: str) -> str:
        return self.url_for(f"/{image_id}/{thumb}")

    def follow_ups(self, request: Request, reply: Reply) -> list[Request]:
        """Each image's largest thumbnail. For a sequence, each image's metadata."""
        images = _images(reply.json_object() or {})
        if request.path == "/image_ids":
            keys = (key_of(str(image["id"]), ORIGIN) for image in images)
            requests = [self.write_request(FindPanorama(key)) for key in keys]
        else:
            with_thumbs = filter(_thumbs, images)
            largest = (self._thumb_url(one["id"], _thumbs(one)[-1]) for one in with_thumbs)
            requests = list(map(Request, largest))
        token = request.params.get(self.key_param)
        login = {k: v for k, v in request.headers.items() if k == "authorization"}
        return [Request(one.with_params(access_token=token).url, headers=login) for one in requests]

    # Meaning

    def read_query(self, request: Request) -> Query | None:
        given, (image_id, thumb) = request.arguments(_Arguments), _route(request)
        if image_id:
            spot = FindPanorama(key_of(image_id, ORIGIN))
            if not thumb:
                return spot
            # Another origin's panorama is offered as a photo that faces north.
            width = _THUMBS[thumb]
            view = StreetView(spot, width=width, height=width * 3 // 4)
            return None if image_id.isdecimal() else view
        # Filters by date, author and so on are only replayed.
        is_plain = request.params.keys() <= {"bbox", "fields", "limit", self.key_param}
        if request.path != "/images" or not is_plain:
            return None
        return read_bbox(given.bbox, min(given.limit, _RESULT_CAP))

    def write_request(self, query: Query) -> Request:
        if not isinstance(query, FindPanorama):
            return super().write_request(query)
        if query.key or not (box := query.box):
            url = self.url_for(f"/{foreign_id(query.key, ORIGIN)}")
            return Request.get(url, {"fields": _OUR_FIELDS})
        # No limit: Mapillary does not sort by distance, so the nearest could be any of them.
        params = {"bbox": write_bbox(box), "fields": _OUR_FIELDS}
        return Request.get(self.url_for("/images"), params)

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        image_id, thumb = _route(request)
        if thumb and reply.status == 200 and image_type(reply.body):
            return photo_answer(key_of(image_id, ORIGIN), reply.body, f"/{thumb}")
        content = reply.json()
        if _is_too_dense(request, reply):
            return Answer(more=True)
        if "error" in content:
            return Answer() if _is_gone(content["error"]) else None
        if not image_id and request.path != "/images":
            return None
        images, limit = _images(content), min(request.arguments(_Arguments).limit, _RESULT_CAP)
        panoramas = filter(None, map(_read_panorama, images))
        is_full = not image_id and len(images) >= _NEARLY_FULL * limit
        return list_answer(panoramas, self.understood_query(request), more=is_full)

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        if isinstance(query, StreetView):
            return image_reply(answer.picture.content, "image/jpeg") if answer.picture else None
        fields = request.arguments(_Arguments).fields.split(",")
        images = [self._write_image(panorama, fields) for panorama in answer.panoramas]
        if request.path == "/images":
            return Reply.of_json({"data": images})
        if images:
            return Reply.of_json(images[0])
        return _error("Unsupported get request. The object does not exist.", _NO_SUCH_OBJECT[1])

    def write_refusal(self, request: Request, reason: str) -> Reply:
        return _error(reason)

    def _write_image(self, panorama: Panorama, fields: list[str]) -> dict[str, Any]:
        image_id = foreign_id(panorama.key, ORIGIN)
        is_own = panorama.origin == ORIGIN
        geometry = {"type": "Point", "coordinates": [panorama.lon, panorama.lat]}
        known = {
            "captured_at": _epoch_ms(panorama.date),
            "compass_angle": panorama.heading if is_own else 0.0,
            "computed_compass_angle": panorama.heading if is_own else 0.0,
            "computed_geometry": geometry,
            "creator": {"username": panorama.credit},
            "geometry": geometry,
            "is_pano": bool(is_own and panorama.spherical),
            "sequence": panorama.sequence or None,
            **{thumb: self._thumb_url(image_id, thumb) for thumb in _THUMBS},
        }
        asked = {name: known[name] for name in known if name in fields and known[name] is not None}
        return asked | {"id": image_id}


def _route(request: Request) -> tuple[str, str]:
    """The image that a request is for, and the thumbnail's field. Either may be empty."""
    match = _IMAGE.fullmatch(request.path)
    return (match[1], match[2] or "") if match else ("", "")


def _images(content: dict[str, Any]) -> list[dict[str, Any]]:
    listed = content["data"] if isinstance(content.get("data"), list) else [content]
    return [image for image in listed if isinstance(image, dict) and "id" in image]


def _thumbs(image: dict[str, Any]) -> list[str]:
    return [thumb for thumb in _THUMBS if thumb in image]


def _is_gone(error: dict[str, Any]) -> bool:
    return (error.get("code"), error.get("error_subcode")) == _NO_SUCH_OBJECT


def _is_too_dense(request: Request, reply: Reply) -> bool:
    """A box with too many images gets HTTP 500, which only its message tells from an outage."""
    is_failed_search = request.path == "/images" and reply.status >= 400
    return is_failed_search and b"reduce the amount of data" in reply.body


def _error(message: str, subcode: int = 0) -> Reply:
    error = {"message": message, "type": "MLYApiException", "code": 100, "error_subcode": subcode}
    return Reply.of_json({"error": error}, 400)


def _read_panorama(image: dict[str, Any]) -> Panorama | None:
    if not (geometry := image.get("computed_geometry") or image.get("geometry")):
        return None
    point = Point.parse(lon=geometry["coordinates"][0], lat=geometry["coordinates"][1])
    heading = image.get("computed_compass_angle", image.get("compass_angle"))
    taken_ms = image.get("captured_at")
    return Panorama(
        *origin_and_id(str(image["id"]), ORIGIN),
        lat=point.lat,
        lon=point.lon,
        heading=None if heading is None else float(heading) % 360,
        date="" if taken_ms is None else _timestamp(taken_ms),
        credit=str(image.get("creator", {}).get("username", "")),
        sequence=str(image.get("sequence", "")),
        spherical=bool(image["is_pano"]) if "is_pano" in image else None,
    )


def _timestamp(epoch_ms: float) -> str:
    moment = datetime.datetime.fromtimestamp(epoch_ms / 1000, datetime.UTC)
    return moment.isoformat(timespec="milliseconds")


def _epoch_ms(date: str) -> int | None:
    try:
        moment = datetime.datetime.fromisoformat(f"{date}-01" if len(date) == 7 else date)
    except ValueError:
        return None
    return round(moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() * 1000)
