"""A system as an environment for TRL's `GRPOTrainer`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Final

from replaymap.agent.rollout import Rollout
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.systems import SystemName, load_system
from replaymap.agent.task_files import TasksOrPath, as_tasks
from replaymap.agent.tool import Observation, Tool, ToolCall
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError, needs_extra
from replaymap.integrations.hosting import Content, Hosted, content_of, packed, unpacked
from replaymap.snapshot.store import Snapshot, SnapshotName

_TYPES: Final = {
    "string": str,
    "number": float,
    "integer": int,
    "boolean": bool,
    "box": list[float],
}


def trainer_arguments(
    snapshot: SnapshotName | Snapshot, system: SystemName, tasks: TasksOrPath
) -> dict[str, Any]:
    """The `train_dataset`, `environment_factory` and `reward_funcs` of a `GRPOTrainer`."""
    with needs_extra("trl"):
        import datasets

    if not (tasks := as_tasks(tasks)):
        raise InputError("there are no tasks to train on")
    chosen = load_system(system)
    hosted = Hosted(ReplayBackend(snapshot), chosen)
    hosted.require_data(tasks)
    # The question, with its photo, comes from `reset`: no image is copied into the data set.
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
    _used: list[tuple[ToolCall, Observation]]

    def reset(self, task: str, **row: object) -> Content:
        self._rollout, self._failure = self._hosted.rollout(unpacked(task)), None
        self._used = []
        return content_of(*self._rollout.messages[-1].parts)

    def _use(self, call: ToolCall) -> Content:
        try:
            observation = self._rollout.use(call)
        except Exception as error:
            # TRL would show it to the model and train on. The reward raises it again.
            self._failure = error
            raise
        self._used.append((call, observation))
        return content_of(*observation.images, observation.text)

    def _reward(self, messages: Sequence[dict[str, Any]], *, truncated: bool) -> float:
        if self._failure:
            raise self._failure
        steps: list[tuple[str, Observation | None]] = []
        used = list(self._used)
        for message in messages:
            if message["role"] != "assistant":
                continue
            reply, results = message.get("content") or "", []
            for entry in message.get("tool_calls") or ():
                function = entry.get("function", {})
                call = ToolCall(function.get("name", ""), function.get("arguments") or {})
                reply += SYNTAXES["hermes"].write(call)
                # TRL refuses some calls itself, and runs none in the last turn.
                if used and used[0][0] == call:
                    results.append(used.pop(0)[1])
            steps.append((reply, results[0] if results else None))
        steps = steps or [("", None)]
        return self._hosted.episode(self._rollout.task, steps, truncated=truncated).reward


def answer_reward(
    completions: Sequence[Sequence[dict[str, Any]]],
    environments: Sequence[_Environment],
    completion_ids: Sequence[Sequence[int]] = (),
    log_metric: Any = None,
    **_: Any,
) -> list[float]:
    """The system's reward for each completion. One that was cut off has no answer."""
    # TRL passes neither the tokenizer nor why a completion ended, but it does pass this method.
    cut_off = [ids[-1] not in log_metric.__self__.eos_token_ids for ids in completion_ids]
    rows = zip(environments, completions, cut_off or [False] * len(completions), strict=True)
    return [each._reward(messages, truncated=truncated) for each, messages, truncated in rows]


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
