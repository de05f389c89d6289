"""A system is data: its prompts, tools, limits, answer format and reward."""

import math
from typing import Literal

import msgspec

from replaymap.agent.builtin_tools import tool_named
from replaymap.agent.builtin_tools.maps import PAPER_ZOOM, at_zoom
from replaymap.agent.final_answer import reader_named
from replaymap.agent.rewards import BETA, reward_named
from replaymap.agent.syntax import syntax_named
from replaymap.agent.tool import Need, Tool
from replaymap.errors import InputError
from replaymap.geo.datum import Datum
from replaymap.geo.tiles import MAX_ZOOM
from replaymap.models.chat import Sampling


class Reminder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Text added to the observation of one turn."""

    after_turn: int
    text: str
    unless_called: str = ""
    """A tool. The reminder is only for a model that has it and has not used it."""


class System(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An agent's setup, as data: prompts, tools, limits, answer format and reward.

    Get one from `load_system`. Making one imports each part that it names as `module:attribute`,
    and raises InputError for an unknown part or a bad limit.
    """

    name: str
    instructions: str = ""
    """The system message. Here and in `question`, `{tools}` and `{max_turns}` are filled in."""
    question: str
    """The photo goes at `{image}`, or else first. The task's clue goes last."""
    reminders: tuple[Reminder, ...] = ()
    opening: Literal["photo", "street", "4-view", "8-view"] = "photo"
    """What `{image}` is: the task's photo, or one or more views from its panorama."""
    memory: int | None = None
    """If set, the context is reset each turn, to a summary of this many earlier turns."""

    tools: tuple[str, ...] = ()
    syntax: str = "hermes"
    random_actions: bool = False
    """Whether each call is chosen at random, and not by the model."""
    datum: Datum = Datum.WGS84
    """Of every coordinate that the model reads or writes."""
    map_zoom: int = PAPER_ZOOM
    """Of the images of the road map tools."""
    satellite_zoom: int = PAPER_ZOOM
    """Of the satellite tool's. Sentinel-2 imagery is sharp at 14, and answers up to 17."""

    max_turns: int
    """Replies by the model, the last included."""
    max_episode_tokens: int | None = None
    """For all that follows the first prompt: the model's replies and the tools' results."""
    max_calls: dict[str, int] = {}
    """By tool. Calls that fail don't count."""
    max_observation_chars: int | None = None
    quoted_observations: bool = False
    """Whether a text tool's reply is shown as a JSON string, as Thinking with Map's client does."""
    photo_pixels: tuple[int, int] = (40_000, 2_000_000)
    """The photo is resized to an area in this range."""
    sampling: Sampling = Sampling()

    answer: str = "any"
    reward: str | dict[str, float] = "distance-ladder"
    """One reward, or several with their weights."""
    reward_beta: float = BETA
    """The reward `levels` is 1 for the right country, beta for the state, beta² for the city."""
    protocol: str = "fair"
    """The scoring protocol of the system's paper."""

    def __post_init__(self) -> None:
        for name in (*self.tools, *self.max_calls):
            tool_named(name)
        for name in self.weights:
            reward_named(name)
        syntax_named(self.syntax)
        reader_named(self.answer)
        if not (self.weights and all(map(math.isfinite, self.weights.values()))):
            raise InputError("`reward` needs at least one reward, each with a finite weight")
        counts = (self.memory, self.max_observation_chars, *self.max_calls.values())
        if min(self.max_turns, self.sampling.max_tokens) < 1 or min(n or 0 for n in counts) < 0:
            raise InputError("max_turns and max_tokens must be positive, and no limit negative")
        if self.max_episode_tokens is not None and self.max_episode_tokens < 1:
            raise InputError("max_episode_tokens must be positive")
        if not 1 <= self.reward_beta < math.inf:
            raise InputError("reward_beta must be a number of 1 or more")
        if not 0 < self.photo_pixels[0] <= self.photo_pixels[1]:
            raise InputError("photo_pixels must be the least area, then the greatest")
        if not (0 <= self.map_zoom <= MAX_ZOOM and 0 <= self.satellite_zoom <= MAX_ZOOM):
            raise InputError(f"map_zoom and satellite_zoom must be 0 to {MAX_ZOOM}")
        if len(self.tool_keys) < len(self.tools):
            raise InputError(f"two of {', '.join(self.tools)} have one name")
        if self.opening == "photo" and "streets" in self.needs:
            raise InputError('street-view actions need opening = "street"')

    def tool(self, key: str) -> Tool:
        """An entry of `tools`, at this system's zoom."""
        tool = tool_named(key)
        return at_zoom(tool, self.zoom_for(tool.needs))

    def zoom_for(self, need: Need | None) -> int:
        """The zoom of the tools that read this kind of data."""
        return self.satellite_zoom if need == "satellite" else self.map_zoom

    @property
    def toolset(self) -> tuple[Tool, ...]:
        return tuple(map(self.tool, self.tools))

    @property
    def tool_keys(self) -> dict[str, str]:
        """Each entry of `tools`, by the name that the model calls it."""
        return {tool_named(key).name: key for key in self.tools}

    @property
    def weights(self) -> dict[str, float]:
        return {self.reward: 1.0} if isinstance(self.reward, str) else self.reward

    @property
    def parts(self) -> list[str]:
        """The names of its tools, syntax, answer reader and rewards."""
        return [*self.tools, *self.max_calls, self.syntax, self.answer, *self.weights]

    @property
    def needs(self) -> set[Need]:
        """The kinds of data that its episodes read."""
        needs = {tool.needs for tool in self.toolset if tool.needs}
        return needs if self.opening == "photo" else needs | {"streets"}

    def filled(self, prompt: str) -> str:
        """A prompt with `{tools}` and `{max_turns}` filled in."""
        tools = syntax_named(self.syntax).describe(self.toolset)
        return prompt.replace("{max_turns}", str(self.max_turns)).replace("{tools}", tools).strip()
