"""The tool interface: parameters, the context that a tool runs in, and observations."""

import functools
import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import msgspec

from replaymap.backends.base import Backend
from replaymap.core.imagery import Panorama
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import Answer, Query
from replaymap.errors import InputError
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Point
from replaymap.models.chat import Image
from replaymap.providers.registry import provider_for, provider_named

MAX_ARGUMENT_CHARS = 1000


class ToolError(Exception):
    """Raised by a tool for a bad call. The model is shown the message, and the episode goes on."""


class ToolCall(msgspec.Struct, frozen=True):
    """A model's call of the tool `name`, with its unchecked `arguments`."""

    name: str
    arguments: dict[str, Any] = {}


class CallRecord(msgspec.Struct, frozen=True):
    """One backend call: enough to make it again and tell whether the reply has changed."""

    request: Request
    """Without secrets."""
    source: Source
    reply_sha256: str
    """Of the reply's body."""

    def __reduce__(self) -> tuple[Callable[[bytes], "CallRecord"], tuple[bytes]]:
        # msgspec knows a default by identity, so it would spell out an unpickled "GET", and a
        # run's bytes would depend on which process played it.
        return functools.partial(msgspec.json.decode, type=CallRecord), (msgspec.json.encode(self),)


class Observation(msgspec.Struct, frozen=True, omit_defaults=True):
    """A tool's result: the `text` and `images` for the model, and the backend calls behind them."""

    text: str = ""
    images: tuple[Image, ...] = ()
    receipts: tuple[CallRecord, ...] = ()
    """Its backend calls."""
    error: bool = False
    """Whether the call was malformed or not allowed, or its tool raised ToolError."""
    blocked: bool = False
    """Whether a move failed because no view was recorded."""

    @classmethod
    def of_error(cls, problem: str | ToolError) -> Self:
        """What the model is told of a bad call."""
        return cls(f"Error: {problem}.", error=True)


class Pose(msgspec.Struct, frozen=True):
    """Where a street-view agent stands, and which way it looks, in degrees."""

    panorama: Panorama
    heading: float
    pitch: float = 0.0


@dataclass
class ToolContext:
    """What a tool can use: the `backend`, through `ask` and `send`, and the episode's photo.

    It has no label, so no tool can leak one.
    """

    backend: Backend
    datum: Datum = Datum.WGS84
    """Of every coordinate that the model reads or writes."""
    photo: str = ""
    """The path of the original."""
    shown: Image | None = None
    """The photo, or the street view, as the model saw it."""
    start: Pose | None = None
    pose: Pose | None = None
    calls: list[CallRecord] = field(default_factory=list)

    def ask(self, provider_name: str, query: Query) -> Answer:
        """The records that a provider returns for a query. The episode records the call."""
        provider = provider_named(provider_name)
        call = self.backend.ask(provider, query)
        self._record(call.request, call.reply)
        return call.answer

    def send(self, request: Request | str) -> Reply:
        """The backend's reply to an HTTP request, or to a GET of a URL. The episode records it."""
        request = Request(request) if isinstance(request, str) else request
        self._record(request, reply := self.backend.send(request))
        return reply

    def _record(self, request: Request, reply: Reply) -> None:
        clean = provider_for(request.url).scrub(request)[0]
        digest = hashlib.sha256(reply.body).hexdigest()
        self.calls.append(CallRecord(clean, reply.source, digest))

    def image(self, provider_name: str, query: Query) -> Image | None:
        """A map or street view. Metadata, which may hold a position, is stripped."""
        picture = self.ask(provider_name, query).picture
        return Image.of_pixels(Image.of_bytes(picture.content).pixels()) if picture else None

    def take_calls(self) -> tuple[CallRecord, ...]:
        taken, self.calls = tuple(self.calls), []
        return taken

    def shown_point(self, wgs84: Point) -> Point:
        return convert(wgs84, Datum.WGS84, self.datum)

    def read_point(self, lat: float, lon: float) -> Point:
        """The model's coordinates in WGS-84."""
        try:
            return convert(Point.parse(lat=lat, lon=lon), self.datum, Datum.WGS84)
        except InputError as error:
            raise ToolError(str(error)) from None


ParameterKind = Literal["string", "number", "integer", "boolean", "box"]


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ParameterKind
    description: str
    required: bool = True
    aliases: tuple[str, ...] = ()

    @property
    def schema(self) -> dict[str, Any]:
        box = {"type": "array", "items": {"type": "number"}, "minItems": 4, "maxItems": 4}
        kind = box if self.kind == "box" else {"type": self.kind}
        return {**kind, "description": self.description}

    def read(self, value: Any) -> str | float | tuple[float, ...]:
        if self.kind == "number":
            return self._number(value)
        if self.kind == "integer":
            if not (number := self._number(value)).is_integer():
                raise ToolError(f"{self.name} must be a whole number")
            return int(number)
        if self.kind == "boolean":
            if (word := str(value).lower()) not in ("true", "false"):
                raise ToolError(f"{self.name} must be true or false")
            return word == "true"
        if self.kind == "box":
            corners = value.strip("[]() ").split(",") if isinstance(value, str) else value
            if not isinstance(corners, list | tuple) or len(corners) != 4:
                raise ToolError(f"{self.name} must be four numbers: left, top, right, bottom")
            return tuple(map(self._number, corners))
        if type(value) not in (str, int, float) or len(text := str(value)) > MAX_ARGUMENT_CHARS:
            raise ToolError(f"{self.name} must be text of at most {MAX_ARGUMENT_CHARS} characters")
        if self.required and not text.strip():
            raise ToolError(f"{self.name} is empty")
        return text.encode(errors="replace").decode().strip()

    def _number(self, value: Any) -> float:
        try:
            if not isinstance(value, bool) and math.isfinite(number := float(value)):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        raise ToolError(f"{self.name} must be a number")


Need = Literal["places", "roads", "satellite", "streets", "pages", "photo"]
"""The kind of snapshot data that a tool reads. A run is refused if there is none."""


@dataclass(frozen=True)
class Tool:
    """A function that a model can call, with its schema. `@replaymap.tool` makes one."""

    name: str
    description: str
    parameters: tuple[Parameter, ...]
    run: Callable[..., Observation]
    """Takes the context, then the checked arguments by name."""
    needs: Need | None = None
    datum: Datum = Datum.WGS84
    """That of its API. Within an episode, every tool uses the system's."""

    @property
    def is_standalone(self) -> bool:
        """Whether it can be called outside an episode, with no photo or street view."""
        return self.needs not in ("photo", "streets")

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON schema of the arguments."""
        return {
            "type": "object",
            "properties": {parameter.name: parameter.schema for parameter in self.parameters},
            "required": [parameter.name for parameter in self.parameters if parameter.required],
        }

    def call(self, context: ToolContext, arguments: Mapping[str, Any]) -> Observation:
        """Bad arguments give an observation. A broken snapshot or provider raises."""
        try:
            observation = self.run(context, **self._checked(arguments))
        except ToolError as error:
            observation = Observation.of_error(error)
        return msgspec.structs.replace(observation, receipts=context.take_calls())

    def _checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        checked = {}
        for parameter in self.parameters:
            given = (arguments.get(name) for name in (parameter.name, *parameter.aliases))
            if (value := next((value for value in given if value is not None), None)) is not None:
                checked[parameter.name] = parameter.read(value)
            elif parameter.required:
                raise ToolError(f"{self.name} needs the argument {parameter.name}")
        return checked
