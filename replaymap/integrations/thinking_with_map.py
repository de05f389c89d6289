"""The routes of Thinking with Map's tool server, which `serve` answers at its root.

Each takes `{"query": text}`. Its client retries a 5xx for 45 s, and can open nothing but an image
from an image route, so a miss is always a 200 of the kind that it expects.
"""

import functools
import logging
import os
from collections.abc import Callable
from typing import Final

import msgspec
import PIL.Image
import PIL.ImageDraw

from replaymap.agent.builtin_tools import TOOLS, maps
from replaymap.agent.tool import MAX_ARGUMENT_CHARS, Tool, ToolContext
from replaymap.backends.asgi import Route
from replaymap.backends.base import Backend
from replaymap.backends.live import LiveError
from replaymap.backends.recording import RecordingBackend
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import Query
from replaymap.errors import InputError
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.images import to_png
from replaymap.models.chat import Image
from replaymap.providers.image_replies import image_reply
from replaymap.providers.mainland import from_google, to_google
from replaymap.snapshot.store import Snapshot
from replaymap.sources.tool_cache import tool_text

log = logging.getLogger(__name__)

_ROADS: Final = TOOLS["amap_static_map"]
_SIZE_PX, _BANNER_PX = 500, 32

_Handler = Callable[[Tool, Backend, str], Reply]


class _Body(msgspec.Struct):
    query: str


class _ServerContext(ToolContext):
    """The original passes Google's coordinates on, and in mainland China those are GCJ-02 too."""

    def shown_point(self, wgs84: Point) -> Point:
        return to_google(wgs84) if self.datum is Datum.WGS84 else super().shown_point(wgs84)

    def read_point(self, lat: float, lon: float) -> Point:
        point = super().read_point(lat, lon)
        return from_google(point) if self.datum is Datum.WGS84 else point

    def image(self, provider_name: str, query: Query) -> Image | None:
        """Not encoded again. The client wants a PNG, and keeps only its pixels."""
        picture = self.ask(provider_name, query).picture
        return Image.of_bytes(picture.content) if picture else None


def routes(*, remember: bool = True) -> dict[str, Route]:
    """Each path and what answers it. A cached reply skips the backend, and so its miss log."""
    text = _cached_text if remember else _text
    tools = {
        f"/{tool.name}": functools.partial(_call, _image if _returns_image(tool) else text, tool)
        for tool in (*maps.AMAP, *maps.GOOGLE)
    }
    return {**tools, "/diag": _diagnose, "/sync_cache": _sync_cache}


def _returns_image(tool: Tool) -> bool:
    return tool.needs in ("roads", "satellite")


def _call(answer: _Handler, tool: Tool, backend: Backend, request: Request) -> Reply:
    try:
        query = msgspec.convert(request.json(), _Body).query
    except msgspec.ValidationError:
        raise InputError(f'{tool.name} takes a JSON body such as {{"query": "text"}}') from None
    try:
        return answer(tool, backend, query)
    except LiveError as error:
        # The live backend has retried already, and the model must not read a provider's error.
        log.warning("%s: %s", tool.name, error)
        return _no_map() if _returns_image(tool) else _failure(query)


def _text(tool: Tool, backend: Backend, query: str) -> Reply:
    snapshot = _snapshot_of(backend)
    if snapshot and (cached := tool_text(snapshot, tool.name, query)) is not None:
        return _json(cached, Source.RECORDED)
    observation = tool.call(_ServerContext(backend, tool.datum), {"query": query})
    if observation.error:
        return _failure(query)
    return _json(observation.text, observation.receipts[-1].source)


_lru_text = functools.lru_cache(maxsize=2**14)(_text)


def _cached_text(tool: Tool, backend: Backend, query: str) -> Reply:
    """A photo's rollouts read the same signs, and a replayed answer never changes."""
    cacheable = isinstance(backend, ReplayBackend) and len(query) <= MAX_ARGUMENT_CHARS
    return (_lru_text if cacheable else _text)(tool, backend, query)


def _image(tool: Tool, backend: Backend, query: str) -> Reply:
    context = _ServerContext(backend, tool.datum)
    order = ("longitude", "latitude") if tool in maps.AMAP else ("latitude", "longitude")
    position = dict(zip(order, query.split(",", 1), strict=False))
    observation = tool.call(context, position)
    if observation.error:
        raise InputError(f"the query of {tool.name} is {','.join(order)}, in degrees")
    if observation.images:
        reply = image_reply(observation.images[0].content, "image/png")
        return reply.with_source(observation.receipts[-1].source)
    # The original draws its roads over its imagery, so the roads are what is left without any.
    if tool.needs == "satellite" and (roads := _ROADS.call(context, position).images):
        # The client calls this a satellite image, and shows the model no header.
        image = roads[0].pixels()
        image.paste(_notice("No satellite imagery here. This is the street map.", _BANNER_PX))
        return _missed(image)
    return _no_map()


@functools.cache
def _no_map() -> Reply:
    return _missed(_notice("No map data here", _SIZE_PX))


@functools.cache
def _notice(text: str, height_px: int) -> PIL.Image.Image:
    image = PIL.Image.new("RGB", (_SIZE_PX, height_px), "#e4e3df")
    middle = _SIZE_PX / 2, height_px / 2
    PIL.ImageDraw.Draw(image).text(middle, text, "#222222", anchor="mm", font_size=20)
    return image


def _missed(image: PIL.Image.Image) -> Reply:
    return image_reply(to_png(image)).with_source(Source.MISS)


def _failure(query: str) -> Reply:
    return _json(maps.failure_text(query), Source.MISS)


def _json(content: object, source: Source) -> Reply:
    return Reply.of_json(content).with_source(source)


def _snapshot_of(backend: Backend) -> Snapshot | None:
    if isinstance(backend, RecordingBackend) and backend.folder.exists:
        return Snapshot(backend.folder)
    return backend.snapshot if isinstance(backend, ReplayBackend) else None


def _diagnose(backend: Backend, request: Request) -> Reply:
    snapshot = _snapshot_of(backend)
    return Reply.of_json({"pid": os.getpid(), "snapshot": snapshot and snapshot.version})


def _sync_cache(backend: Backend, request: Request) -> Reply:
    """Where the original would write its cache to disk, a recording server commits."""
    if isinstance(backend, RecordingBackend):
        backend.commit()
    return Reply.of_json({"message": "sync finished"})
