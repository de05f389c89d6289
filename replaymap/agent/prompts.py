"""What the model is shown. Nothing here reads a task's label, id or file name into a message."""

import json
from collections.abc import Sequence
from typing import Final

from msgspec.structs import replace

from replaymap.agent.answers import reply_field
from replaymap.agent.builtin_tools import street
from replaymap.agent.episode import Turn
from replaymap.agent.photos import shown_photo
from replaymap.agent.syntax import native_tools
from replaymap.agent.system_spec import System
from replaymap.agent.task import Task
from replaymap.agent.tool import Observation, ToolContext
from replaymap.errors import InputError
from replaymap.models.chat import Message

CLUE: Final = "\nClue: "


def show_opening(context: ToolContext, system: System, task: Task) -> int:
    """Puts the first image in `context.shown`, and returns how many of its views are missing."""
    if system.opening == "photo":
        if task.image:
            context.shown = shown_photo(task.image, task.image_sha256, system.photo_pixels)
        elif not task.clue:
            raise InputError(f"{system.name} needs an image or a clue, which task {task.id} lacks")
        return 0
    if not task.panorama:
        raise InputError(
            f"{system.name} starts at a panorama, which task {task.id} lacks: "
            "see `replaymap tasks --make spawns`"
        )
    street.spawn(context, task.panorama, task.heading)
    if system.opening == "street":
        return 0
    return street.show_view_grid(context, and_after_a_move=system.opening == "8-view")


def opening_messages(
    context: ToolContext, system: System, clue: str, notes: str = ""
) -> tuple[Message, ...]:
    before, _, after = system.filled(system.question).rpartition("{image}")
    if context.pose and system.opening == "street":
        after += f"\n{street.bearings(context.pose)}"
    after += notes + (CLUE + clue if clue else "")
    user = Message("user", tuple(filter(None, (before, context.shown, after))))
    return instructed(system, [user])


def instructed(system: System, messages: Sequence[Message]) -> tuple[Message, ...]:
    """Opens `messages` with the system's instructions and, in the native syntax, its tools."""
    instructions = system.filled(system.instructions)
    first, *rest = [Message("system", (instructions,)), *messages] if instructions else messages
    return (replace(first, tools=native_tools(system.syntax, system.toolset)), *rest)


def recap(turns: Sequence[Turn], system: System) -> str:
    """A summary of the last few turns, for a system that resets its context each turn."""
    lines = [f"\nThis is step {len(turns) + 1}."]
    first = max(0, len(turns) - (system.memory or 0))
    for number, turn in enumerate(turns[first:], first + 1):
        action = turn.call and ":".join(map(str, (turn.call.name, *turn.call.arguments.values())))
        facts = {
            "Saw": reply_field(turn.reply, "observations"),
            "Guessed": turn.guess and turn.guess.place,
            "Did": action,
            "Result": turn.observation and turn.observation.text,
        }
        items = (f"{name}: {fact}" for name, fact in facts.items() if fact)
        lines.append(f"Step {number}. {' | '.join(items)}")
    return "\n".join(lines)


def observation_text(observation: Observation, system: System) -> str:
    text, limit = observation.text, system.max_observation_chars
    if system.quoted_observations and observation.receipts and not observation.images:
        # That client never decodes its server's JSON, and models trained on it expect the quotes.
        text = json.dumps(text, ensure_ascii=False).replace("\\n", "\n")
    return text if limit is None or len(text) <= limit else f"{text[:limit]}...(truncated)"
