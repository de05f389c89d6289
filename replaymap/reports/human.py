"""A person as the policy: each prompt waits here for a move, which becomes a model's reply."""

import base64
import json
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from replaymap.agent.answers import READERS, Guess
from replaymap.agent.baselines import write_answer
from replaymap.agent.builtin_tools.zoom import RELATIVE
from replaymap.agent.coordinates import find_point
from replaymap.agent.final_answer import NAME_FORMATS
from replaymap.agent.policy import Policy, PolicyInput
from replaymap.agent.syntax import syntax_named
from replaymap.agent.system_spec import System
from replaymap.agent.tool import ToolCall
from replaymap.errors import InputError
from replaymap.models.chat import Completion, Part


class Move(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the person did: called a tool, answered, or wrote the whole reply."""

    step: int
    """Of the prompt that it responds to, so that a double click or a second tab plays no turn."""
    call: ToolCall | None = None
    answer: str = ""
    """A place name or coordinates, as the system asks."""
    city: str = ""
    country: str = ""
    reply: str | None = None


class HumanPolicy(Policy):
    """`act` blocks until another thread calls `submit`. `on_start` is called at the first turn."""

    name = "human"

    def __init__(self, system: System, on_start: Callable[[], None]) -> None:
        self._system, self._on_start = system, on_start
        self._changed = threading.Condition()
        self._state: dict[str, Any] | None = None
        self._replies = queue.SimpleQueue[str]()
        self._step = 0
        self._episodes = {"episode": 1, "episodes": 1}

    def act(self, inputs: Sequence[PolicyInput]) -> list[Completion]:
        return [Completion(self._ask(each)) for each in inputs]

    def progress(self, done: int, total: int) -> None:
        self._episodes = {"episode": done + 1, "episodes": total}

    def state(self) -> dict[str, Any]:
        """Waits for the next prompt. It has nothing of the task, not even its id."""
        with self._changed:
            return self._changed.wait_for(lambda: self._state) or {}

    def submit(self, move: Move) -> None:
        """Raises InputError for an answer that the system could not read."""
        with self._changed:
            if self._state and self._state.get("step") == move.step:
                self._replies.put(write_reply(self._system, move))
                self._state = None

    def show(self, state: dict[str, Any]) -> None:
        with self._changed:
            self._state = state
            self._changed.notify_all()

    def _ask(self, asked: PolicyInput) -> str:
        if not self._step:
            self._on_start()
        self._step += 1
        messages = [
            {"role": message.role, "parts": list(map(_part, message.parts))}
            for message in asked.prompt.messages
        ]
        self.show(
            {"step": self._step, "turn": asked.turn + 1, "messages": messages} | self._episodes
        )
        return self._replies.get()


def controls(system: System) -> dict[str, Any]:
    """What the page needs to know to offer a system's tools and its answer format."""
    tools = [
        {
            "name": tool.name,
            "description": tool.description,
            "schema": tool.schema,
            # A zoom box is in thousandths of the image, or else in its pixels.
            "box_scale": 1000 if tool.run is RELATIVE.run else None,
        }
        for tool in system.toolset
    ]
    return {
        "tools": tools,
        "max_turns": system.max_turns,
        "answer": system.answer if system.answer in READERS else None,
        "by_name": system.answer in NAME_FORMATS,
        "answers_every_turn": system.syntax == "action",
        "datum": system.datum,
    }


def write_reply(system: System, move: Move) -> str:
    """A move as a model would have written it, in the system's syntax and answer format."""
    if move.reply is not None:
        return move.reply
    answer = move.answer.strip()
    if system.syntax == "action":
        written = syntax_named(system.syntax).write(move.call or ToolCall("GUESS"))
        return json.dumps({"guess": answer} | json.loads(written), ensure_ascii=False)
    if move.call:
        return syntax_named(system.syntax).write(move.call)
    if system.answer in NAME_FORMATS or not answer:
        return write_answer(system, Guess(place=answer))
    if (point := find_point(answer)) is None:
        raise InputError("give a latitude and then a longitude, such as 60.17, 24.94")
    return write_answer(system, Guess(point, move.city, country=move.country))


def _part(part: Part) -> dict[str, str]:
    if isinstance(part, str):
        return {"text": part}
    return {"image": f"data:{part.media_type};base64,{base64.b64encode(part.content).decode()}"}
