"""Scripted agents."""

import functools
from collections.abc import Iterable, Sequence

from replaymap.agent.answers import read_any
from replaymap.agent.policy import Policy, ScriptedPolicy, View
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.system import System
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolCall
from replaymap.models.chat import Completion, Prompt


def baseline(system: System) -> Policy:
    """Searches for the task's clue, and answers with the first result.

    It reads only what a model would be shown.
    """
    return ScriptedPolicy("baseline", functools.partial(_follow_clue, system))


class Teacher(Policy):
    """The baseline, told a column of each task in place of a clue: a maker of SFT data."""

    name = "teacher"

    def __init__(self, system: System, tasks: Iterable[Task], column: str = "sign") -> None:
        self._system = system
        self._clues = {task.id: task.extra.get(column, "") for task in tasks}

    def act(self, views: Sequence[View]) -> list[Completion]:
        return [
            Completion(_follow_clue(self._system, view.prompt, self._clues[view.task]))
            for view in views
        ]


def _follow_clue(system: System, prompt: Prompt, told: str = "") -> str:
    shown = [message.text for message in prompt.messages if message.role == "user"]
    clue = told or shown[0].partition("\nClue: ")[2]
    if len(shown) == 1 and clue and system.tools:
        return SYNTAXES[system.syntax].write(ToolCall("search", {"query": clue}))
    guess = read_any(shown[-1].partition("\n")[0])
    if guess is None or guess.point is None:
        return "I can't tell."
    return f"answer: {guess.point.lat:.4f}, {guess.point.lon:.4f}"
