"""A finished episode: a plain value, which msgspec reads and writes."""

import enum
from collections.abc import Callable, Iterator
from typing import Self

import msgspec
from msgspec.structs import replace

from replaymap.agent.answers import Guess
from replaymap.agent.tool import CallRecord, Observation, ToolCall
from replaymap.geo.datum import Datum
from replaymap.models.chat import Image, Message, Usage


class Stop(enum.StrEnum):
    """Why an episode ended."""

    ANSWERED = "answered"
    NO_ANSWER = "no_answer"
    """A reply had neither a tool call nor an answer that the system can read."""
    TURN_LIMIT = "turn_limit"
    TOKEN_LIMIT = "token_limit"
    REFUSED = "refused"
    """A content filter blocked the last prompt or its reply."""


class Turn(msgspec.Struct, frozen=True, omit_defaults=True):
    """One reply of the model, with the call or the answer in it and the tool's result."""

    shown: tuple[Message, ...]
    """The messages that were new to the model."""
    reply: str
    truncated: bool = False
    restarts: bool = False
    """Whether the context was reset, so that `shown` replaced the earlier messages."""
    call: ToolCall | None = None
    observation: Observation | None = None
    guess: Guess | None = None
    usage: Usage | None = None


class Episode(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A finished attempt at a task: its turns, why it stopped, its answer and its reward."""

    task: str
    """The task's id."""
    task_hash: str
    sample: int = 0
    """Which of the task's episodes this is."""
    datum: Datum
    """Of the coordinates in the messages and replies. Those of a `Guess` are WGS-84."""
    turns: tuple[Turn, ...]
    stop: Stop
    guess: Guess | None = None
    reward: float
    rewards: dict[str, float] = {}
    """Each reward before weighting, if the system weights several."""
    blocked_moves: int = 0
    """Moves and views that failed because nothing was recorded."""
    own_receipts: tuple[CallRecord, ...] = ()
    """The backend calls that geocoded the model's answers, which it never sees."""
    opening_receipts: tuple[CallRecord, ...] = ()
    """The backend calls for the first street views."""

    @property
    def reply(self) -> str:
        """The model's last reply."""
        return self.turns[-1].reply if self.turns else ""

    @property
    def observations(self) -> list[Observation]:
        return [turn.observation for turn in self.turns if turn.observation]

    @property
    def receipts(self) -> list[CallRecord]:
        """The backend calls behind what the model was shown."""
        by_tools = (receipt for seen in self.observations for receipt in seen.receipts)
        return [*self.opening_receipts, *by_tools]

    @property
    def all_receipts(self) -> list[CallRecord]:
        """Every backend call, those that geocoded the answers included."""
        return [*self.receipts, *self.own_receipts]

    def conversations(self) -> Iterator[tuple[Message, ...]]:
        """The messages of each context, with the replies. Only `System.memory` gives several."""
        messages: tuple[Message, ...] = ()
        for turn in self.turns:
            if turn.restarts:
                yield messages
                messages = ()
            messages += (*turn.shown, Message("assistant", (turn.reply,)))
        if messages:
            yield messages

    def map_images(self, change: Callable[[Image], Image]) -> Self:
        """The episode with `change` applied to each image, as when a run stores or loads them."""

        def message(old: Message) -> Message:
            parts = (change(part) if isinstance(part, Image) else part for part in old.parts)
            return replace(old, parts=tuple(parts))

        def turn(old: Turn) -> Turn:
            if seen := old.observation:
                seen = replace(seen, images=tuple(map(change, seen.images)))
            return replace(old, shown=tuple(map(message, old.shown)), observation=seen)

        return replace(self, turns=tuple(map(turn, self.turns)))
