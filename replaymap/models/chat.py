"""Prompts and completions, whichever engine runs the model.

Tools are described in the prompt and answered in user turns, so a chat template need not know about
them. Under the `native` syntax, messages carry them for the chat template or the server to write.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Final, Literal, Protocol, Self

import msgspec

from replaymap.images import decode, image_type, to_jpeg

if TYPE_CHECKING:
    import PIL.Image

THINK, END_THINK = "<think>", "</think>"
_SHORT_REPLY_TOKENS: Final = 256
_REASONING_TOKENS: Final = 4096


class Image(msgspec.Struct, frozen=True, omit_defaults=True):
    """A PNG or JPEG. `content` is empty where a run stores its images apart, by digest."""

    digest: str
    content: bytes = b""

    @classmethod
    def of_bytes(cls, content: bytes) -> Self:
        return cls(hashlib.sha256(content).hexdigest(), content)

    @classmethod
    def of_pixels(cls, pixels: "PIL.Image.Image") -> Self:
        """A JPEG of the pixels alone: no EXIF, comment or other metadata."""
        return cls.of_bytes(to_jpeg(pixels, quality=92))

    @property
    def media_type(self) -> str:
        return image_type(self.content) or "image/jpeg"

    def pixels(self) -> "PIL.Image.Image":
        return decode(self.content).convert("RGB")

    def __repr__(self) -> str:
        return f"<Image {self.digest[:12]}>"


Part = str | Image


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant"]
    parts: tuple[Part, ...]
    tools: tuple[str, ...] = ()
    """On a conversation's first message: each tool as JSON, in OpenAI's format."""
    is_tool_result: bool = False
    """Whether this user message is for a chat template's or a server's `tool` role."""

    @property
    def text(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.parts if isinstance(part, Image))


class Sampling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Sampling parameters. A temperature of 0 is greedy decoding."""

    temperature: Annotated[float, msgspec.Meta(ge=0)] = 1.0
    top_p: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    top_k: Annotated[int, msgspec.Meta(ge=-1)] | None = None
    """0 and -1 also mean no limit."""
    max_tokens: int = 1024
    """For one reply."""


class Prompt(msgspec.Struct, frozen=True):
    """A request for one reply to a conversation."""

    messages: tuple[Message, ...]
    sampling: Sampling = Sampling()
    seed: int = 0


class Usage(msgspec.Struct, frozen=True):
    """The tokens that a model read and wrote, as its engine counted them."""

    prompt: int
    completion: int


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    """None if no call's tokens were counted."""
    if not (known := list(filter(None, usages))):
        return None
    return Usage(sum(each.prompt for each in known), sum(each.completion for each in known))


class Completion(msgspec.Struct, frozen=True):
    """A model's reply to one `Prompt`."""

    text: str
    """Any reasoning comes first, between `<think>` and `</think>`."""
    truncated: bool = False
    """Whether the reply, or the context, ran out of tokens."""
    refused: bool = False
    """Whether a content filter blocked the prompt or the reply."""
    usage: Usage | None = None


class ChatModel(Protocol):
    """Anything that completes prompts: a served model, a local one, or your own."""

    name: str
    """What a run records. It holds no secret."""
    batch_size: int
    """How many prompts to give one call of `complete`."""
    workers: int
    """How many threads should call `complete` at once."""

    def complete(self, prompts: Sequence[Prompt]) -> list[Completion]: ...


def split_reasoning(reply: str) -> tuple[str, str]:
    """A reply's reasoning and the text after it, as a server's reasoning parser splits them."""
    reasoning, closed, rest = reply.partition(END_THINK)
    return (reasoning.strip().removeprefix(THINK).strip(), rest.lstrip()) if closed else ("", reply)


def join_reasoning(reasoning: str, text: str) -> str:
    return f"{THINK}\n{reasoning.strip()}\n{END_THINK}\n\n{text.lstrip()}" if reasoning else text


def room_to_reason(sampling: Sampling, completion: Completion) -> Sampling | None:
    """The settings to ask again with, if reasoning used up a limit that is meant for one line."""
    is_short = sampling.max_tokens <= _SHORT_REPLY_TOKENS
    if is_short and completion.truncated and completion.text.startswith(THINK):
        return msgspec.structs.replace(sampling, max_tokens=sampling.max_tokens + _REASONING_TOKENS)
    return None
