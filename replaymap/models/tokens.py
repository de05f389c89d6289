"""A conversation as token ids, which only ever grow at the end.

What a model sampled is never decoded and tokenised again, so it is trained on what it said, in
the context it said it in, whatever its chat template would do to earlier turns.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from replaymap.errors import InputError
from replaymap.models.chat import END_THINK, THINK, Message
from replaymap.models.pictures import PictureReader, ProcessedImage

log = logging.getLogger(__name__)

_MARK = "\ue000"
"""Stands for a reply in a rendered template, to find what comes after one."""


@dataclass(frozen=True)
class Tokens:
    ids: tuple[int, ...] = ()
    own: tuple[int, ...] = ()
    """The indexes of the ids that the policy wrote. Only these bear a loss."""
    logprobs: tuple[float, ...] = ()
    """For each of `own`, as it was sampled. Empty for a teacher's text."""
    pictures: tuple[tuple[int, ProcessedImage], ...] = ()
    """Each with the index at which its ids start."""

    @classmethod
    def written(cls, ids: Sequence[int], logprobs: Sequence[float] = ()) -> Self:
        return cls(tuple(ids), tuple(range(len(ids))), tuple(logprobs))

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.ids + other.ids,
            self.own + tuple(len(self) + index for index in other.own),
            self.logprobs + other.logprobs,
            self.pictures + tuple((len(self) + at, picture) for at, picture in other.pictures),
        )

    def within(self, limit: int) -> "Tokens":
        """Cut after the last of the policy's tokens that fits, and so never inside a picture."""
        own = tuple(index for index in self.own if index < limit)
        end = own[-1] + 1 if own else 0
        pictures = tuple(placed for placed in self.pictures if placed[0] < end)
        return Tokens(self.ids[:end], own, self.logprobs[: len(own)], pictures)

    def context(self) -> "Tokens":
        """What a model must read to predict all of `own`."""
        kept = self.within(len(self))
        return Tokens(kept.ids[:-1], pictures=kept.pictures)


class ChatFormat:
    """A model's chat template and tokenizer, applied one turn at a time."""

    def __init__(self, tokenizer: Any, template: str, pictures: PictureReader | None) -> None:
        self.tokenizer, self.template, self.pictures = tokenizer, template, pictures
        special = {
            token.content: index
            for index, token in tokenizer.added_tokens_decoder.items()
            if token.special and token.content not in (THINK, END_THINK)
        }
        self._special_ids = set(special.values())
        self._special = re.compile("|".join(map(re.escape, sorted(special, key=len, reverse=True))))
        self._opening = (Message("user", ("?",)), Message("assistant", (_MARK,)))
        ending = self._special.search(self._render(self._opening).partition(_MARK)[2])
        if not ending:
            raise InputError("this model's chat template ends a reply with no special token")
        self._end_text, self.end_id = ending[0], special[ending[0]]
        self._cue = self._render(self._opening[:1], cue=True)
        self._opens_reasoning = self._cue.rstrip().endswith(THINK)
        self._has_warned = False

    def encode(self, messages: Sequence[Message]) -> Tokens:
        """A whole conversation. Unless it ends in a reply, it ends where one would start."""
        tokens, waiting = Tokens(), list[Message]()
        for message in messages:
            if message.role == "assistant":
                tokens, waiting = self.extend(tokens, waiting) + self._reply(message), []
            else:
                waiting.append(message)
        return self.extend(tokens, waiting) if waiting else tokens

    def extend(self, tokens: Tokens, messages: Sequence[Message]) -> Tokens:
        """`tokens`, which are empty or end in a reply, then `messages` and the next reply's cue."""
        if not tokens:
            text = self._render(messages, cue=True)
        else:
            text = self._render([*self._opening, *messages], cue=True).partition(_MARK)[2]
            if tokens.ids[-1] == self.end_id:
                text = text.partition(self._end_text)[2]
        return tokens + self._tokenise(text, messages)

    def text(self, reply: Tokens) -> str:
        """With the `<think>` that a thinking model's template wrote before it."""
        text = self.tokenizer.decode([i for i in reply.ids if i not in self._special_ids]).strip()
        return f"{THINK}\n{text}" if self._opens_reasoning and reply else str(text)

    def _reply(self, message: Message) -> Tokens:
        """As the model would write it after the cue. Many templates drop or move its reasoning."""
        text, whole = self._inert(message.text), self._render([self._opening[0], message])
        if self._opens_reasoning and END_THINK in text:
            text = text.lstrip().removeprefix(THINK).lstrip("\n")
        elif whole.startswith(self._cue) and text.strip() in whole[len(self._cue) :]:
            text = whole[len(self._cue) :]
        return Tokens.written([*self._ids(text.partition(self._end_text)[0]), self.end_id])

    def _render(self, messages: Sequence[Message], *, cue: bool = False) -> str:
        turns = [{"role": message.role, "content": self._content(message)} for message in messages]
        return str(
            self.tokenizer.apply_chat_template(
                turns, chat_template=self.template, tokenize=False, add_generation_prompt=cue
            )
        )

    def _content(self, message: Message) -> str | list[dict[str, str]]:
        if not self.pictures:
            return self._inert(message.text)
        return [
            {"type": "text", "text": self._inert(part)}
            if isinstance(part, str)
            else {"type": "image"}
            for part in message.parts or ("",)
        ]

    def _inert(self, text: str) -> str:
        """A place named `<|im_end|>` must not end the turn: a zero-width space disarms it."""
        return self._special.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _tokenise(self, text: str, messages: Sequence[Message]) -> Tokens:
        images = [image for message in messages for image in message.images]
        if not self.pictures:
            if images and not self._has_warned:
                log.warning("This model reads text alone, so it is shown no pictures.")
                self._has_warned = True
            return Tokens(tuple(self._ids(text)))
        first, *rest = text.split(self.pictures.placeholder)
        if len(rest) != len(images):
            raise InputError(
                f"this model's chat template showed {len(rest)} of a turn's {len(images)} pictures"
            )
        tokens = Tokens(tuple(self._ids(first)))
        for image, after in zip(images, rest, strict=True):
            picture = self.pictures.read(image)
            tokens += Tokens((*picture.ids, *self._ids(after)), pictures=((0, picture),))
        return tokens
