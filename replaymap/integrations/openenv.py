"""A system and a task set as an OpenEnv environment, which `serve` offers at /ws.

This speaks OpenEnv's wire protocol, and does not need its package. A session is one WebSocket, and
plays one episode at a time: a step takes the model's reply, and returns its next prompt.
"""

import json
import logging
import random
import traceback
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict

from replaymap import __version__
from replaymap.agent.data_gaps import find_gaps, log_gaps, require_data
from replaymap.agent.rollout import Rollout
from replaymap.backends.asgi import MAX_BODY_BYTES, Route
from replaymap.backends.base import Backend
from replaymap.backends.replay import ReplayBackend
from replaymap.backends.spec import BackendSpec
from replaymap.core.messages import Reply, Request
from replaymap.errors import InputError
from replaymap.evaluation.live_run import backend_for, require_live_spawns
from replaymap.evaluation.plan import Plan
from replaymap.models.chat import Completion, Image, Usage
from replaymap.models.openai_wire import (
    REASONING_FIELDS,
    FailedCallError,
    read_completion,
    write_conversation,
    write_message,
)

log = logging.getLogger(__name__)

_T = TypeVar("_T", bound=msgspec.Struct)
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Message(msgspec.Struct):
    type: Literal["reset", "step", "state", "close"]
    data: dict[str, Any] = {}


class _Reset(msgspec.Struct, forbid_unknown_fields=True):
    index: _Count | None = None
    seed: _Count | None = None
    sample: _Count = 0
    episode_id: str | None = None


class _Action(msgspec.Struct, forbid_unknown_fields=True):
    """The model's `reply` as text, or a server's whole chat `completion`."""

    reply: str | None = None
    truncated: bool = False
    usage: Usage | None = None
    completion: dict[str, Any] | None = None
    metadata: dict[str, Any] = {}  # OpenEnv's own `Action` class sends it.


class _Observation(msgspec.Struct, omit_defaults=True):
    """The model's whole context, in OpenAI's format. Only the last has the `episode`."""

    messages: list[dict[str, Any]]
    sampling: dict[str, float]
    tools: list[dict[str, Any]] = []
    episode: dict[str, Any] | None = None


class _State(msgspec.Struct):
    episode_id: str | None
    step_count: int
    num_tasks: int


class _RefusedError(Exception):
    """The client's mistake, which leaves its episode as it was."""


class Session:
    """The state of one connection. Call it with each message, for the answer."""

    def __init__(self, plan: Plan, backend: Backend) -> None:
        self._tasks, self._system, self._backend = plan.tasks, plan.played_system, backend
        self._start = _Reset()
        self._rollout: Rollout | None = None
        self._separates_reasoning = False

    def __call__(self, text: str | bytes) -> str | None:
        try:
            message = _read(text)
            match message.type:
                case "reset":
                    return _answer("observation", self._reset(_checked(message.data, _Reset)))
                case "step":
                    return _answer("observation", self._step(_checked(message.data, _Action)))
                case "state":
                    steps = len(self._rollout.turns) if self._rollout else 0
                    return _answer("state", _State(self._start.episode_id, steps, len(self._tasks)))
                case "close":
                    return None
        except _RefusedError as error:
            return _answer("error", {"message": str(error), "code": "VALIDATION_ERROR"})
        except Exception as error:
            # Its text may hold the label, or a photo's name, so only the server's log gets it.
            log.error("An episode failed. %s", traceback.format_exc())
            self._rollout = None
            cause = f"the episode failed with {type(error).__name__}: see the server's log"
            return _answer("error", {"message": cause, "code": "EXECUTION_ERROR"})

    def _reset(self, start: _Reset) -> dict[str, Any]:
        count = len(self._tasks)
        index = random.Random(start.seed).randrange(count) if start.index is None else start.index
        if index >= count:
            raise _RefusedError(f"there are {count:,} tasks, so `index` is at most {count - 1}")
        task = self._tasks[index]
        self._rollout = Rollout(self._system, task, backend_for(task, self._backend), start.sample)
        self._start = start
        return self._result(self._rollout, for_server=False)

    def _step(self, action: _Action) -> dict[str, Any]:
        if (rollout := self._rollout) is None or rollout.done:
            raise _RefusedError("no episode is under way: reset first")
        rollout.take(self._completion_of(action))
        return self._result(rollout, for_server=action.completion is not None)

    def _completion_of(self, action: _Action) -> Completion:
        if (action.reply is None) == (action.completion is None):
            raise _RefusedError("an action has either a `reply` or a `completion`")
        if action.reply is not None:
            return Completion(action.reply, action.truncated, usage=action.usage)
        body = json.dumps(action.completion).encode()
        try:
            completion, apart = read_completion(body, streamed=False)
        except FailedCallError as error:
            raise _RefusedError(f"`completion` can't be used: {error}") from None
        self._separates_reasoning |= apart
        return completion

    def _result(self, rollout: Rollout, *, for_server: bool) -> dict[str, Any]:
        """A server gets calls back as `tool_calls`, and a chat template as they were written."""
        prompt = rollout.policy_input(self._start.seed or 0).prompt
        reasoning_fields = REASONING_FIELDS if for_server and self._separates_reasoning else None
        conversation = write_conversation(prompt.messages, reasoning_fields)
        if not for_server:
            conversation["messages"] = [
                write_message(each, None) | ({"role": "tool"} if each.is_tool_result else {})
                for each in prompt.messages
            ]
        sampling = {key: n for key, n in asdict(prompt.sampling).items() if n is not None}
        observation = _Observation(**conversation, sampling=sampling | {"seed": prompt.seed})
        if not rollout.done:
            return {"observation": observation, "reward": None, "done": False}
        episode = rollout.episode.map_images(lambda image: Image(image.digest))
        observation.episode = msgspec.to_builtins(episode)
        return {"observation": observation, "reward": episode.reward, "done": True}


def _read(text: str | bytes) -> _Message:
    if len(text) > MAX_BODY_BYTES:
        raise _RefusedError(f"a message may have at most {MAX_BODY_BYTES:,} characters")
    try:
        # Unlike msgspec, json takes half a character, which a model's reply may end in.
        return _checked(json.loads(text), _Message)
    except (ValueError, RecursionError) as error:
        raise _RefusedError(f"a message must be JSON: {error}") from None


def _checked(fields: object, kind: type[_T]) -> _T:
    try:
        return msgspec.convert(fields, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        known = ", ".join(kind.__struct_fields__)
        raise _RefusedError(f"{error} (the fields are {known})") from None


def _answer(kind: str, data: object) -> str:
    return json.dumps({"type": kind, "data": msgspec.to_builtins(data)})


def check_playable(plan: Plan, spec: BackendSpec) -> None:
    """Refuses what `eval` would, before any client has connected."""
    if spec.record:
        require_live_spawns(plan.system, plan.tasks)
        return
    backend = ReplayBackend(spec.snapshot, strict=spec.strict)
    require_data(backend.snapshot, plan.system, plan.tasks)
    Rollout(plan.system, plan.tasks[0], backend)  # Refuses tasks of a kind that it can't start.
    log_gaps(find_gaps(backend, [(task, plan.system) for task in plan.tasks]))


def routes(plan: Plan) -> dict[str, Route]:
    """OpenEnv's HTTP paths."""
    about = f"Geolocalization, as the system {plan.system.name}, on {len(plan.tasks):,} tasks."
    schemas = {
        "action": _schema(_Action),
        "observation": _schema(_Observation),
        "state": _schema(_State),
    }
    pages = {
        "/health": {"status": "healthy"},
        "/metadata": {"name": "replaymap", "description": about, "version": __version__},
        "/schema": schemas,
    }

    def page(backend: Backend, request: Request) -> Reply:
        if request.path not in pages:
            raise InputError("an episode is played over a WebSocket: connect to /ws")
        return Reply.of_json(pages[request.path])

    return dict.fromkeys((*pages, "/ws", "/reset", "/step", "/state"), page)


def _schema(kind: type[msgspec.Struct]) -> dict[str, Any]:
    """With its `properties` at the top, where OpenEnv's clients look."""
    definitions = msgspec.json.schema(kind)["$defs"]
    return {**definitions.pop(kind.__name__), "$defs": definitions}
