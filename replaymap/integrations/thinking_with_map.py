"""The routes of Thinking with Map's tool server, which `serve` answers at its root.

Each takes `{"query": text}`. Its client retries a 5xx for 45 s, and can open nothing but a picture
from a picture route, so a miss is always a 200 of the kind that it expects.
"""

import functools
import io
import logging
import os
from collections.abc import Callable
from typing import Final

import msgspec

from replaymap.agent.tool import LONGEST_ARGUMENT, Scene, Tool
from replaymap.agent.tools import TOOLS, maps
from replaymap.backends.asgi import Route
from replaymap.backends.base import Backend
from replaymap.backends.live import LiveError
from replaymap.backends.recording import RecordingBackend
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError
from replaymap.ingest.tool_cache import tool_text
from replaymap.models.chat import Image
from replaymap.providers.messages import Reply, Request, Source
from replaymap.providers.pictures import picture_reply
from replaymap.providers.queries import Query
from replaymap.snapshot.store import Snapshot

log = logging.getLogger(__name__)

_STAND_INS: Final = {"amap_satellite_map": TOOLS["amap_static_map"]}
"""The original draws its roads over its imagery, so the roads are what is left without any."""


class _Body(msgspec.Struct):
    query: str


class _Scene(Scene):
    def picture(self, provider_name: str, query: Query) -> Image | None:
        """As it came. The client wants a PNG, and keeps only its pixels."""
        picture = self.ask(provider_name, query).picture
        return Image.of_bytes(picture.content) if picture else None


def _call(tool: Tool, backend: Backend, request: Request) -> Reply:
    try:
        query = msgspec.convert(request.json(), _Body).query
    except msgspec.ValidationError:
        raise InputError(f'{tool.name} takes a JSON body such as {{"query": "text"}}') from None
    answer: Callable[[Tool, Backend, str], Reply] = _text
    if tool.needs in ("roads", "satellite"):
        answer = _picture
    elif isinstance(backend, ReplayBackend) and len(query) <= LONGEST_ARGUMENT:
        answer = _remembered_text
    try:
        return answer(tool, backend, query)
    except LiveError as error:
        # The live backend has retried already, and the model must not read a provider's error.
        log.warning("%s: %s", tool.name, error)
        return _failure(query)


def _text(tool: Tool, backend: Backend, query: str) -> Reply:
    snapshot = _snapshot_of(backend)
    if snapshot and (cached := tool_text(snapshot, tool.name, query)) is not None:
        return _json(cached, Source.RECORDED)
    observation = tool.call(Scene(backend, tool.datum), {"query": query})
    if observation.error:
        return _failure(query)
    return _json(observation.text, observation.receipts[-1].source)


# A photo's rollouts read the same signs, and a replayed answer never changes.
_remembered_text = functools.lru_cache(maxsize=2**14)(_text)


def _picture(tool: Tool, backend: Backend, query: str) -> Reply:
    scene = _Scene(backend, tool.datum)
    order = ("longitude", "latitude") if tool in maps.AMAP else ("latitude", "longitude")
    position = dict(zip(order, query.split(",", 1), strict=False))
    observation = tool.call(scene, position)
    if observation.error:
        raise InputError(f"the query of {tool.name} is {','.join(order)}, in degrees")
    source = observation.receipts[-1].source
    if not observation.images and tool.name in _STAND_INS:
        observation = _STAND_INS[tool.name].call(scene, position)
    content = observation.images[0].content if observation.images else _notice()
    return picture_reply(content, "image/png").with_source(source)


@functools.cache
def _notice() -> bytes:
    import PIL.Image
    import PIL.ImageDraw

    image = PIL.Image.new("RGB", (500, 500), "#e4e3df")
    pen = PIL.ImageDraw.Draw(image)
    pen.text((250, 250), "No map data here", "#555555", anchor="mm", font_size=28)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _failure(query: str) -> Reply:
    return _json(f"Api call failed for query: {query}", Source.MISS)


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


ROUTES: Final[dict[str, Route]] = {
    **{f"/{tool.name}": functools.partial(_call, tool) for tool in (*maps.AMAP, *maps.GOOGLE)},
    "/diag": _diagnose,
    "/sync_cache": _sync_cache,
}
