"""Conversations in JSONL or Parquet, in GeoVista's (ShareGPT) layout or OpenAI's."""

import base64
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from PIL.ExifTags import Base

from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolCall
from replaymap.errors import InputError, input_errors
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.images import decode_photo, open_image
from replaymap.models.chat import Image, Message, Part
from replaymap.tabular import Row, fallbacks, read_rows

_COLUMNS = {
    "conversations": ("messages",),
    "system": ("system_prompt",),
    "images": fallbacks("image"),
    "reward": (),
}
_ROLES: dict[str, Literal["system", "user", "assistant"]] = {
    "system": "system",
    "human": "user",
    "user": "user",
    "tool": "user",
    "observation": "user",
    "gpt": "assistant",
    "assistant": "assistant",
    "function_call": "assistant",
}


@dataclass(frozen=True)
class Example:
    messages: tuple[Message, ...]
    task_hashes: tuple[str, ...]
    """From a file, the hash of a task that has only its first image, to detect overlap."""
    reward: float | None
    unfinished: bool = False
    """Whether the last reply was cut off or refused."""

    @property
    def imitated(self) -> tuple[Message, ...]:
        """With an end token after it, an unfinished reply would teach stopping in mid-sentence."""
        return self.messages[:-1] if self.unfinished else self.messages


class _Stored(msgspec.Struct):
    """An image as the `datasets` library writes one."""

    content: bytes | None = msgspec.field(name="bytes", default=None)
    path: str | None = None


class _Url(msgspec.Struct):
    url: str


class _Block(msgspec.Struct):
    type: Literal["text", "image", "image_url"]
    text: str | None = None
    image: str | None = None
    image_url: _Url | None = None


class _Function(msgspec.Struct):
    name: str
    arguments: str | dict[str, Any] = {}


class _Call(msgspec.Struct):
    function: _Function


class _Turn(msgspec.Struct):
    role: str | None = None
    speaker: str | None = msgspec.field(name="from", default=None)
    content: str | list[_Block] | None = None
    value: str | None = None
    tool_calls: list[_Call] | None = None


def read_conversations(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Example]:
    """An image's path is relative to the file."""
    for row in read_rows(path, _COLUMNS, ["conversations"], options):
        reward = row.number("reward")
        try:
            yield _conversation(row, reward)
        except (InputError, OSError, ValueError) as error:
            raise row.error(error) from None


def _conversation(row: Row, reward: float | None) -> Example:
    turns, listed = row.values.get("conversations", []), row.values.get("images", [])
    turns = msgspec.convert(json.loads(turns) if isinstance(turns, str) else turns, list[_Turn])
    row_images = _RowImages(row.path.parent, listed if isinstance(listed, list) else [listed])
    messages = [Message("system", (row.text("system"),))] if row.text("system") else []
    messages += [_message(turn, row_images) for turn in turns]
    if row_images.listed:
        raise InputError(f"{len(row_images.listed)} of its images have no <image> tag")
    roles = [message.role for message in messages if message.role != "system"]
    if "assistant" not in roles or roles[0] != "user":
        raise InputError("a conversation needs a user's turn, and then a reply")
    hashes = tuple(Task(id="", image_sha256=digest).hash for digest in row_images.digests[:1])
    return Example(tuple(messages), hashes, reward)


def _message(turn: _Turn, row_images: "_RowImages") -> Message:
    speaker = (turn.role or turn.speaker or "").lower()
    if speaker not in _ROLES:
        raise InputError(f"a turn is from {speaker!r}, which is not one of {', '.join(_ROLES)}")
    role, content = _ROLES[speaker], turn.content or turn.value or ""
    parts: list[Part] = []
    if isinstance(content, list):
        for block in content:
            source = block.image_url.url if block.image_url else block.image
            parts.append(block.text or "" if block.type == "text" else row_images.take(source))
    else:
        first, *rest = [content] if role == "assistant" else content.split("<image>")
        parts += [first, *(part for text in rest for part in (row_images.take(), text))]
    for call in turn.tool_calls or ():
        given = call.function.arguments
        arguments = json.loads(given) if isinstance(given, str) else given
        parts += [
            "\n" * any(parts),
            SYNTAXES["hermes"].write(ToolCall(call.function.name, arguments)),
        ]
    if speaker == "function_call":
        parts = ["<tool_call>\n", *parts, "\n</tool_call>"]
    elif speaker in ("tool", "observation"):
        parts = ["<tool_response>\n", *parts, "\n</tool_response>"]
    message = Message(role, tuple(filter(None, parts)))
    if role == "assistant" and message.images:
        raise InputError("a reply can't hold an image")
    return message


class _RowImages:
    """A row's images, taken in order by its `<image>` placeholders."""

    def __init__(self, folder: Path, listed: list[Any]) -> None:
        self.folder, self.listed = folder, list(listed)
        self.digests: list[str] = []

    def take(self, source: Any = None) -> Image:
        if source is None and not self.listed:
            raise InputError("it has more <image> tags than images")
        content = self._content(source or self.listed.pop(0))
        self.digests.append(hashlib.sha256(content).hexdigest())
        with input_errors(f"its image {len(self.digests)} is not an image", InputError):
            with open_image(content) as image:
                is_upright = image.getexif().get(Base.Orientation, 1) == 1
                if is_upright and image.format in ("JPEG", "PNG"):
                    return Image.of_bytes(content)
            return Image.of_pixels(decode_photo(content))

    def _content(self, source: Any) -> bytes:
        if isinstance(source, dict):
            stored = msgspec.convert(source, _Stored)
            source = stored.content or stored.path
        if isinstance(source, bytes):
            return source
        if str(source).startswith("data:"):
            return base64.b64decode(source.partition(",")[2])
        return (self.folder / str(source)).read_bytes()
