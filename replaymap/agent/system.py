"""A system is data: its prompts, tools, limits, answer format and reward."""

from collections.abc import Iterable

import msgspec

from replaymap.agent.answers import READERS
from replaymap.agent.rewards import REWARDS
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.tool import Tool
from replaymap.agent.tools import TOOLS
from replaymap.errors import InputError
from replaymap.geo.datum import Datum
from replaymap.models.chat import Sampling


class System(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    instructions: str = ""
    """The system message, if any. Here and in `question`, `{tools}` stands for the tools' list."""
    question: str
    """The photo goes at `{image}`, or else first. The task's clue goes last."""
    tools: tuple[str, ...] = ()
    syntax: str = "hermes"
    datum: Datum = Datum.WGS84
    """Of every coordinate that the model reads or writes."""

    max_turns: int
    """Replies by the model, the last included."""
    max_calls: dict[str, int] = {}
    """By tool. Calls that fail don't count."""
    max_observation_chars: int | None = None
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
        if self.max_turns < 1:
            raise InputError("max_turns must be at least 1")

    @property
    def toolset(self) -> tuple[Tool, ...]:
        return tuple(TOOLS[name] for name in self.tools)

    def filled(self, prompt: str) -> str:
        return prompt.replace("{tools}", SYNTAXES[self.syntax].describe(self.toolset)).strip()


def _check_known(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted({*names} - {*known}):
        raise InputError(f"no {kind} is called {unknown[0]!r}: use {', '.join(known)}")
