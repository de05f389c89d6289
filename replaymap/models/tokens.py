"""A conversation as an append-only sequence of token ids (token-in, token-out).

Sampled tokens are never decoded and tokenised again. So a model is trained on exactly what it
generated, in the same context, however its chat template would rewrite earlier turns.
"""

import functools
import json
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import jinja2

from replaymap.errors import InputError, input_errors
from replaymap.models.chat import END_THINK, THINK, Message
from replaymap.models.tool_calls import CALL, END_CALL, read_tagged_call, split_json_call
from replaymap.models.vision import ImageProcessor, ProcessedImage

log = logging.getLogger(__name__)

_SENTINEL = "\ue000"
"""Stands for a reply in a rendered template, to find what comes after one."""
_RESULT = Message("user", (_SENTINEL,), is_tool_result=True)


@dataclass(frozen=True)
class Tokens:
    """Token ids, with the positions that have a loss and the images that they refer to."""

    ids: tuple[int, ...] = ()
    loss_positions: tuple[int, ...] = ()
    """The indexes of the ids that the policy generated: the loss mask."""
    logprobs: tuple[float, ...] = ()
    """The sampler's, for each loss position. Empty for a teacher's text."""
    images: tuple[tuple[int, ProcessedImage], ...] = ()
    """Each with the index at which its ids start."""

    @classmethod
    def written(cls, ids: Sequence[int], logprobs: Sequence[float] = ()) -> Self:
        return cls(tuple(ids), tuple(range(len(ids))), tuple(logprobs))

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.ids + other.ids,
            self.loss_positions + tuple(len(self) + index for index in other.loss_positions),
            self.logprobs + other.logprobs,
            self.images + tuple((len(self) + at, image) for at, image in other.images),
        )

    def within(self, limit: int) -> "Tokens":
        """Truncates after the last loss position below `limit`, and so never inside an image."""
        loss_positions = tuple(index for index in self.loss_positions if index < limit)
        end = loss_positions[-1] + 1 if loss_positions else 0
        images = tuple(placed for placed in self.images if placed[0] < end)
        return Tokens(self.ids[:end], loss_positions, self.logprobs[: len(loss_positions)], images)

    def context(self) -> "Tokens":
        """The input that predicts every token at a loss position."""
        kept = self.within(len(self))
        return Tokens(kept.ids[:-1], images=kept.images)


class ChatFormat:
    """A model's chat template and tokenizer, applied one turn at a time.

    `eos_ids` gives the model's own stop tokens, for a template that closes no reply.
    """

    def __init__(
        self,
        tokenizer: Any,
        template: str,
        image_processor: ImageProcessor | None,
        eos_ids: Callable[[], Sequence[int]] = tuple,
    ) -> None:
        self.tokenizer, self.template, self.image_processor = tokenizer, template, image_processor
        special = {
            token.content: index
            for index, token in tokenizer.added_tokens_decoder.items()
            if token.special and token.content not in (THINK, END_THINK)
        }
        self._special_ids = set(special.values())
        self._special = re.compile("|".join(map(re.escape, sorted(special, key=len, reverse=True))))
        self._opening = (Message("user", ("?",)), Message("assistant", (_SENTINEL,)))
        self._find_content_forms()
        closing = self._special.search(self._after_reply())
        # GLM closes no reply: the model stops by writing the role token of the next turn.
        ending = closing or self._special.search(self._after_reply(self._opening[0]))
        if not ending:
            raise InputError("this model's chat template ends a reply with no special token")
        self._end_text, self.end_id = ending[0], special[ending[0]]
        self._call_end_id = self.end_id
        if not closing and "tool" in self._shown_roles:
            role = self._special.search(self._after_reply(_RESULT))
            self._call_end_id = special[role[0]] if role else self.end_id
        self.stop_ids = sorted({self.end_id, self._call_end_id, *(() if closing else eos_ids())})
        self._cue = self.render(self._opening[:1], cue=True)
        self._opens_reasoning = self._cue.rstrip().endswith(THINK)
        self._has_warned = False

    def encode(self, messages: Sequence[Message]) -> Tokens:
        """A whole conversation, and the generation prompt unless it ends in a reply."""
        tokens, waiting = Tokens(), list[Message]()
        for message in messages:
            if message.role == "assistant":
                reply = self._reply(message, is_native=bool(messages[0].tools))
                tokens, waiting = self.extend(tokens, waiting) + reply, []
            else:
                waiting.append(message)
        return self.extend(tokens, waiting) if waiting else tokens

    def extend(self, tokens: Tokens, messages: Sequence[Message]) -> Tokens:
        """Appends `messages` and the generation prompt. `tokens` are empty, or end in a reply."""
        if not tokens:
            text = self.render(messages, cue=True)
            if messages[0].tools:
                self._check_native(text, messages)
        else:
            text = self._after_reply(*messages, cue=True)
            if self.is_closed(tokens):
                text = self._special.split(text, maxsplit=1)[-1]
        return tokens + self._tokenise(text, messages)

    def is_closed(self, tokens: Tokens) -> bool:
        """Whether they end with a stop token."""
        return bool(tokens) and tokens.ids[-1] in self.stop_ids

    def text(self, reply: Tokens) -> str:
        """Decodes a reply, and restores the `<think>` if the generation prompt had opened it."""
        text = self.tokenizer.decode([i for i in reply.ids if i not in self._special_ids]).strip()
        return f"{THINK}\n{text}" if self._opens_reasoning and reply else str(text)

    def _reply(self, message: Message, *, is_native: bool) -> Tokens:
        """Encodes a reply as if generated, since many templates drop or move its reasoning."""
        end_id = self.end_id
        if is_native and CALL in message.text.rpartition(END_THINK)[2]:
            end_id = self._call_end_id
            if call := split_json_call(message.text):
                written = self._native_call(call.name, call.arguments)
                message = Message("assistant", (call.text + written,))
        text, whole = self._escaped(message.text), self.render([self._opening[0], message])
        if self._opens_reasoning and END_THINK in text:
            text = text.lstrip().removeprefix(THINK).lstrip("\n")
        elif whole.startswith(self._cue) and text.strip() in whole[len(self._cue) :]:
            text = whole[len(self._cue) :]
        return Tokens.written([*self._ids(text.partition(self._end_text)[0]), end_id])

    def _native_call(self, name: str, arguments: dict[str, Any]) -> str:
        """A call as the template writes it, or nothing if that is not within `<tool_call>` tags."""
        calls = [{"type": "function", "function": {"name": name, "arguments": arguments}}]
        turns = [self._turn(self._opening[0]), self._turn(self._opening[1]) | {"tool_calls": calls}]
        _, tag, rest = self._apply(turns).partition(_SENTINEL)[2].partition(CALL)
        return tag and f"{CALL}{rest.rpartition(END_CALL)[0]}{END_CALL}"

    def _check_native(self, text: str, messages: Sequence[Message]) -> None:
        """Many templates silently drop the tools, and others write calls that we can't read."""
        name = json.loads(messages[0].tools[0])["function"]["name"]
        bare = self.render([Message(m.role, m.parts) for m in messages], cue=True)
        if text.count(name) == bare.count(name):
            cause = "does not show tools"
        elif self._reads_native_calls:
            return
        else:
            cause = f"does not write calls within {CALL} tags as Qwen's or GLM's does"
        raise InputError(f'this model\'s chat template {cause}: use syntax = "hermes"')

    @functools.cached_property
    def _reads_native_calls(self) -> bool:
        written = self._native_call("f", {"x": "y"})
        tagged = read_tagged_call(written.removeprefix(CALL).removesuffix(END_CALL))
        call = tagged or (split_json_call(written) or ())[1:]
        return call == ("f", {"x": "y"}) and not self._special.search(written)

    def render(self, messages: Sequence[Message], *, cue: bool = False) -> str:
        """The template's text, with the generation prompt if `cue`."""
        if self._folds_system and len(messages) > 1 and messages[0].role == "system":
            system, first, *rest = messages
            parts = (f"{system.text}\n\n", *first.parts)
            messages = [Message(first.role, parts, system.tools), *rest]
        tools = [json.loads(tool) for tool in messages[0].tools] or None
        return self._apply(list(map(self._turn, messages)), tools=tools, add_generation_prompt=cue)

    def _turn(self, message: Message) -> dict[str, Any]:
        role = "tool" if message.is_tool_result else message.role
        return {"role": role, "content": self._content(message, role)}

    def _apply(self, turns: list[dict[str, Any]], **options: Any) -> str:
        with input_errors("this model's chat template fails with", jinja2.TemplateError, TypeError):
            text = self.tokenizer.apply_chat_template(
                turns, chat_template=self.template, tokenize=False, **options
            )
        return str(text)

    def _after_reply(self, *messages: Message, cue: bool = False) -> str:
        return self.render([*self._opening, *messages], cue=cue).partition(_SENTINEL)[2]

    def _find_content_forms(self) -> None:
        """Some templates take a list of parts only from the user, and some no system message."""

        def shows(messages: Sequence[Message]) -> bool:
            try:
                return _SENTINEL in self.render(messages)
            except InputError:
                return False

        instructed = (Message("system", (_SENTINEL,)), self._opening[0])
        self._folds_system, self._string_roles = False, set[str]()
        answered = (self._opening[0], Message("assistant", ("?",)), _RESULT)
        probes = {"assistant": self._opening, "system": instructed, "tool": answered}
        for role, messages in probes.items():
            if not shows(messages):
                self._string_roles.add(role)
        self._shown_roles = {role for role, messages in probes.items() if shows(messages)}
        self._folds_system = "system" not in self._shown_roles

    def _content(self, message: Message, role: str) -> str | list[dict[str, str]]:
        if not self.image_processor or role in self._string_roles:
            return self._escaped(message.text)
        return [
            {"type": "text", "text": self._escaped(part)}
            if isinstance(part, str)
            else {"type": "image"}
            for part in message.parts or ("",)
        ]

    def _escaped(self, text: str) -> str:
        """Breaks up special tokens with a zero-width space, so that no text can end a turn."""
        return self._special.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _tokenise(self, text: str, messages: Sequence[Message]) -> Tokens:
        images = [image for message in messages for image in message.images]
        if not self.image_processor:
            if images and not self._has_warned:
                log.warning("This is a text-only model, so it is shown no images.")
                self._has_warned = True
            return Tokens(tuple(self._ids(text)))
        first, *rest = text.split(self.image_processor.placeholder)
        if len(rest) != len(images):
            raise InputError(
                f"this model's chat template showed {len(rest)} of a turn's {len(images)} images"
            )
        processed = [self.image_processor.read(image) for image in images]
        for each, after in zip(processed, rest, strict=True):
            first += self.image_processor.placeholder.join(each.margins) + after
        tokens, ids = Tokens(), self._ids(first)
        for image in processed:
            at = ids.index(self.image_processor.token_id)
            tokens += Tokens((*ids[:at], *image.ids), images=((at, image),))
            ids = ids[at + 1 :]
        return tokens + Tokens(tuple(ids))
