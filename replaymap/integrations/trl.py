"""A system as an environment for TRL's `GRPOTrainer`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Final

from replaymap.agent.rollout import Rollout
from replaymap.agent.system_spec import System
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.tool import Tool, ToolCall
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError, needs_extra
from replaymap.integrations.hosting import Content, Hosted, content_of, packed, unpacked
from replaymap.snapshot.store import Snapshot, SnapshotName

_TYPES: Final = {"string": str, "number": float, "box": list[float]}


def trainer_arguments(
    snapshot: SnapshotName | Snapshot, system: str | System, tasks: Sequence[Task]
) -> dict[str, Any]:
    """The `train_dataset`, `environment_factory` and `reward_funcs` of a `GRPOTrainer`."""
    with needs_extra("trl"):
        import datasets

    if not tasks:
        raise InputError("there are no tasks to train on")
    chosen = load_system(system) if isinstance(system, str) else system
    hosted = Hosted(ReplayBackend(snapshot), chosen)
    hosted.require_data(tasks)
    # The question, with its photo, comes from `reset`: no picture is copied into the data set.
    *instructions, _ = hosted.rollout(tasks[0]).messages
    prompt = [{"role": message.role, "content": message.text} for message in instructions]
    prompt.append({"role": "user", "content": ""})
    tools = {tool.name: _method(tool) for tool in chosen.toolset}
    return {
        "train_dataset": datasets.Dataset.from_list(
            [{"prompt": prompt, "task": packed(task)} for task in tasks]
        ),
        "environment_factory": type("Environment", (_Environment,), {"_hosted": hosted, **tools}),
        "reward_funcs": [answer_reward],
    }


class _Environment:
    """TRL makes a tool of each public method but `reset`, and reuses instances."""

    _hosted: Hosted
    _rollout: Rollout
    _failure: Exception | None

    def reset(self, task: str, **row: object) -> Content:
        self._rollout, self._failure = self._hosted.rollout(unpacked(task)), None
        return content_of(*self._rollout.messages[-1].parts)

    def _use(self, call: ToolCall) -> Content:
        try:
            observation = self._rollout.use(call)
        except Exception as error:
            # TRL would show it to the model and train on. The reward raises it again.
            self._failure = error
            raise
        return content_of(*observation.images, observation.text)

    def _reward(self, last: dict[str, Any]) -> float:
        if self._failure:
            raise self._failure
        if last["role"] != "assistant" or last.get("tool_calls"):
            return 0.0
        return self._hosted.marked(self._rollout.task, last.get("content") or "").reward


def answer_reward(
    completions: Sequence[Sequence[dict[str, Any]]], environments: Sequence[_Environment], **_: Any
) -> list[float]:
    """The system's reward for each completion's last message."""
    pairs = zip(environments, completions, strict=True)
    return [environment._reward(messages[-1]) for environment, messages in pairs]


def _method(tool: Tool) -> Callable[..., Content]:
    """A method with the signature and docstring from which transformers derives a schema."""

    def method(self: _Environment, /, **arguments: Any) -> Content:
        return self._use(ToolCall(tool.name, arguments))

    slot = inspect.Parameter
    slots = [slot("self", slot.POSITIONAL_ONLY)] + [
        slot(
            each.name,
            slot.KEYWORD_ONLY,
            default=slot.empty if each.required else None,
            annotation=_TYPES[each.kind],
        )
        for each in tool.parameters
    ]
    described = "".join(f"\n    {each.name}: {each.description}" for each in tool.parameters)
    method.__name__ = tool.name
    method.__doc__ = tool.description + (described and f"\n\nArgs:{described}")
    method.__annotations__ = {each.name: each.annotation for each in slots[1:]}
    method.__signature__ = inspect.Signature(slots)  # type: ignore[attr-defined]
    return method
