"""A system is data: its prompts, tools, limits, answer format and reward."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from replaymap.agent.answers import READERS
from replaymap.agent.builtin_tools import TOOLS
from replaymap.agent.rewards import REWARDS
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.tool import Need, Tool
from replaymap.errors import InputError
from replaymap.geo.datum import Datum
from replaymap.models.chat import Sampling


class Reminder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Words added to the observation of one turn."""

    after_turn: int
    text: str
    unless_called: str = ""
    """A tool. The reminder is only for a model that has it and has not used it."""


class System(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    instructions: str = ""
    """The system message. Here and in `question`, `{tools}` and `{max_turns}` are filled in."""
    question: str
    """The photo goes at `{image}`, or else first. The task's clue goes last."""
    reminders: tuple[Reminder, ...] = ()
    opening: Literal["photo", "street", "4-view", "8-view"] = "photo"
    """What `{image}` is: the task's photo, or one or more views from its panorama."""
    memory: int | None = None
    """If set, each turn starts afresh, with notes on this many earlier turns."""

    tools: tuple[str, ...] = ()
    syntax: str = "hermes"
    random_actions: bool = False
    """Whether chance, not the model, chooses each call."""
    datum: Datum = Datum.WGS84
    """Of every coordinate that the model reads or writes."""

    max_turns: int
    """Replies by the model, the last included."""
    max_calls: dict[str, int] = {}
    """By tool. Calls that fail don't count."""
    max_observation_chars: int | None = None
    quoted_observations: bool = False
    """Whether a text tool's reply is shown as a JSON string, as Thinking with Map's client does."""
    photo_pixels: tuple[int, int] = (40_000, 2_000_000)
    """The least and the greatest area at which the photo is shown."""
    sampling: Sampling = Sampling()

    answer: str = "any"
    reward: str = "distance-ladder"
    protocol: str = "fair"
    """The scoring protocol of the system's paper."""

    def __post_init__(self) -> None:
        _check_known("tool", self.tools, TOOLS)
        _check_known("syntax", [self.syntax], SYNTAXES)
        _check_known("answer format", [self.answer], READERS)
        _check_known("reward", [self.reward], REWARDS)
        _check_known("tool", self.max_calls, TOOLS)
        counts = (self.memory, self.max_observation_chars, *self.max_calls.values())
        if min(self.max_turns, self.sampling.max_tokens) < 1 or min(n or 0 for n in counts) < 0:
            raise InputError("max_turns and max_tokens must be positive, and no limit negative")
        if not 0 < self.photo_pixels[0] <= self.photo_pixels[1]:
            raise InputError("photo_pixels must be the least area, then the greatest")
        if len({tool.name for tool in self.toolset}) < len(self.tools):
            raise InputError(f"two of {', '.join(self.tools)} have one name")
        if self.opening == "photo" and "streets" in self.needs:
            raise InputError('street-view actions need opening = "street"')

    @property
    def toolset(self) -> tuple[Tool, ...]:
        return tuple(TOOLS[name] for name in self.tools)

    @property
    def needs(self) -> set[Need]:
        """The kinds of data that its episodes draw on."""
        needs = {tool.needs for tool in self.toolset}
        return needs if self.opening == "photo" else needs | {"streets"}

    def filled(self, prompt: str) -> str:
        tools = SYNTAXES[self.syntax].describe(self.toolset)
        return prompt.replace("{max_turns}", str(self.max_turns)).replace("{tools}", tools).strip()


def _check_known(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted({*names} - {*known}):
        raise InputError(f"no {kind} is called {unknown[0]!r}: use {', '.join(known)}")
