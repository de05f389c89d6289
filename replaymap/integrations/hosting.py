"""A system under another trainer, whose chat template describes the tools and parses the calls."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from replaymap.agent.data_gaps import find_gaps, log_gaps, require_data
from replaymap.agent.episode import Episode
from replaymap.agent.rollout import Rollout
from replaymap.agent.system_spec import System
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError
from replaymap.models.chat import Part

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

    def marked(self, task: Task, last_reply: str) -> Episode:
        """An episode of the model's last turn alone. One that calls a tool has not answered."""
        system = replace(self._undescribed, opening="photo", tools=(), max_turns=1)
        rollout = Rollout(system, replace(task, image="", clue="unused"), self.backend)
        rollout.step(last_reply)
        return rollout.episode

    @functools.cached_property
    def _undescribed(self) -> System:
        return replace(
            self.system,
            instructions=self.system.instructions.replace("{tools}", ""),
            question=self.system.question.replace("{tools}", ""),
            syntax="hermes",
        )


@functools.cache
def open_hosted(snapshot: str, system: str) -> Hosted:
    """Once in a process, however often a trainer makes its tools and loops."""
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
