"""A system under another trainer, whose chat template describes the tools and parses the calls."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from replaymap import plugins
from replaymap.agent.answers import without_thinking
from replaymap.agent.data_gaps import find_gaps, log_gaps, require_data
from replaymap.agent.episode import Episode, Stop, Turn
from replaymap.agent.rewards import with_reward
from replaymap.agent.rollout import Rollout, read_guess
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.system_spec import System
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.tool import Observation, ToolCall, ToolContext, ToolError
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError
from replaymap.models.chat import Part
from replaymap.providers.registry import restore_plugins

Content = str | list[dict[str, Any]]
"""Of a message, as transformers' chat templates take it."""


@dataclass(frozen=True)
class Hosted:
    backend: ReplayBackend
    system: System

    def __post_init__(self) -> None:
        restarts = self.system.memory is not None and self.system.max_turns > 1
        if restarts or self.system.random_actions:
            raise InputError(
                f"{self.system.name} starts each turn afresh, and this trainer keeps one "
                "conversation: use `replaymap train`"
            )
        if self.system.syntax == "native":
            raise InputError(
                f'{self.system.name} has syntax = "native", which this trainer does not take: '
                'use "hermes", or `replaymap train`'
            )
        # Trainers show a tool's exception to the model and carry on, so fail before they start.
        self.backend.prepare()

    def require_data(self, tasks: Sequence[Task]) -> None:
        """As `eval` does, but a trainer has no `--without`."""
        try:
            require_data(self.backend.snapshot, self.system, tasks)
        except InputError as error:
            how = "as the system, name a .toml file with a `base` and the `tools` to keep"
            raise InputError(f"{error} ({how})") from None
        log_gaps(find_gaps(self.backend, [(task, self.system) for task in tasks]))

    def rollout(self, task: Task) -> Rollout:
        """An episode to call `use` on, whose prompts leave the tools to the chat template."""
        return Rollout(self._undescribed, task, self.backend)

    def episode(
        self, task: Task, steps: Sequence[tuple[str, Observation | None]], *, truncated: bool
    ) -> Episode:
        """The rewarded episode of a trainer's transcript: each reply, with any tool's result.

        Only the last reply is read for an answer, and has none if it calls a tool or was cut off.
        """
        turns = [Turn((), reply, call=_call_in(reply), observation=seen) for reply, seen in steps]
        last, context = turns[-1], ToolContext(self.backend, self.system.datum)
        guess, stop = None, Stop.TOKEN_LIMIT if truncated else Stop.TURN_LIMIT
        if not (truncated or last.observation or "<tool_call>" in without_thinking(last.reply)):
            guess = read_guess(last.reply, self.system, context)
            stop = Stop.ANSWERED if guess else Stop.NO_ANSWER
        episode = Episode(
            task=task.id,
            task_hash=task.hash,
            datum=self.system.datum,
            turns=(*turns[:-1], replace(last, guess=guess, truncated=truncated)),
            stop=stop,
            guess=guess,
            reward=0.0,
            own_receipts=context.take_calls(),
        )
        return with_reward(episode, task, self.system.reward, self.system.reward_beta)

    @functools.cached_property
    def _undescribed(self) -> System:
        return replace(
            self.system,
            instructions=self.system.instructions.replace("{tools}", ""),
            question=self.system.question.replace("{tools}", ""),
            syntax="hermes",
        )


def _call_in(reply: str) -> ToolCall | None:
    try:
        return SYNTAXES["hermes"].read(reply, ())
    except ToolError:
        return None


@functools.cache
def open_hosted(snapshot: str, system: str, plugin_file: str = "") -> Hosted:
    """Once in a process, however often a trainer makes its tools and loops."""
    if plugin_file:
        content = Path(plugin_file).read_bytes()
        restore_plugins(msgspec.json.decode(content, type=list[plugins.Plugin]))
    if system.endswith(".json"):  # As `export` stores one that is not built in.
        stored = msgspec.json.decode(Path(system).read_bytes(), type=System)
        return Hosted(ReplayBackend(snapshot), stored)
    return Hosted(ReplayBackend(snapshot), load_system(system))


def content_of(*parts: Part) -> Content:
    """Text alone is a string, which the templates of text models need."""
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) == len(parts):
        return "".join(texts)
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image", "image": part.pixels()}
        for part in parts
    ]


def packed(task: Task) -> str:
    """A task as one cell of a data set. As columns, it would be given a type row by row."""
    return msgspec.json.encode(task).decode()


def unpacked(cell: str) -> Task:
    return msgspec.json.decode(cell, type=Task)
