"""Scripted agents, which read only what a model would be shown."""

import functools

from replaymap.agent.answers import read_any
from replaymap.agent.policy import Policy, ScriptedPolicy
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.system import System
from replaymap.agent.tool import ToolCall
from replaymap.models.chat import Prompt


def baseline(system: System) -> Policy:
    """Searches for the task's clue, and answers with the first result."""
    return ScriptedPolicy("baseline", functools.partial(_follow_clue, system))


def _follow_clue(system: System, prompt: Prompt) -> str:
    shown = [message.text for message in prompt.messages if message.role == "user"]
    clue = shown[0].partition("\nClue: ")[2]
    if len(shown) == 1 and clue and system.tools:
        return SYNTAXES[system.syntax].write(ToolCall("search", {"query": clue}))
    guess = read_any(shown[-1].partition("\n")[0])
    if guess is None or guess.point is None:
        return "I can't tell."
    return f"answer: {guess.point.lat:.4f}, {guess.point.lon:.4f}"
