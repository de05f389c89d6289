"""The episode loop, as a state machine that evaluation, training and the adapters all drive.

rollout = Rollout(system, task, backend)
while not rollout.done:
    rollout.step(model(rollout.messages))
rollout.episode
"""

import functools
import hashlib
import math
import random
from collections import Counter
from collections.abc import Sequence
from os import PathLike

from msgspec.structs import replace

from replaymap.agent.answers import Guess
from replaymap.agent.builtin_tools.street import random_action
from replaymap.agent.episode import Episode, Stop, Turn
from replaymap.agent.final_answer import NAME_FORMATS, read_answer
from replaymap.agent.geocoding import resolve, resolve_area
from replaymap.agent.policy import Policy, PolicyInput
from replaymap.agent.policy_loader import open_policy
from replaymap.agent.prompts import observation_text, opening_messages, recap, show_opening
from replaymap.agent.rewards import with_reward
from replaymap.agent.syntax import syntax_named
from replaymap.agent.system_spec import System
from replaymap.agent.systems import SystemName, load_system
from replaymap.agent.task import Task
from replaymap.agent.tool import CallRecord, Observation, ToolCall, ToolContext, ToolError
from replaymap.backends.base import Backend
from replaymap.backends.replay import ReplayBackend
from replaymap.models.chat import Completion, Message, Prompt, Usage
from replaymap.snapshot.store import Snapshot, SnapshotName


class Rollout:
    """An episode in progress: show a model its `messages`, and `step` with each reply until `done`.

    `system` is as for `load_system`. `backend` is a `Backend`, or a snapshot to replay: share one
    backend among many rollouts, for speed. `sample` numbers the episodes of one `task`. Raises
    InputError if the task lacks what the system opens with, such as a panorama.
    """

    def __init__(
        self,
        system: SystemName,
        task: Task,
        backend: Backend | SnapshotName | Snapshot,
        sample: int = 0,
    ) -> None:
        system = load_system(system)
        if isinstance(backend, str | PathLike | Snapshot):
            backend = ReplayBackend(backend)
        self.system, self.task, self.backend, self.sample = system, task, backend, sample
        self.turns: list[Turn] = []
        self.stop: Stop | None = None
        self.restarted = False
        """Whether the last step replaced the messages. Without `System.memory`, they only grow."""
        self._syntax = syntax_named(system.syntax)
        self._context = ToolContext(backend, system.datum, task.image)
        self._calls: Counter[str] = Counter()
        self._tokens_left = system.max_episode_tokens or math.inf
        self._blocked = show_opening(self._context, system, task)
        self._opening_calls = self._context.take_calls()
        self._episode: Episode | None = None
        self._geocoding_calls: tuple[CallRecord, ...] = ()
        self.messages = opening_messages(self._context, system, task.clue)
        """The model's current context."""
        self._new_messages = self.messages

    @property
    def done(self) -> bool:
        return self.stop is not None

    def step(
        self, reply: str, *, truncated: bool = False, usage: Usage | None = None
    ) -> tuple[Message, ...]:
        """Takes the model's reply, and returns the new messages: none if the episode is over.

        `usage` counts toward `System.max_episode_tokens`. A reply that overruns it is truncated.
        """
        if self.done:
            raise RuntimeError("the episode is over")
        reply = reply.encode(errors="replace").decode()
        self._tokens_left -= self._tokens_added(usage) if usage else 0
        truncated = truncated or self._tokens_left < 0
        call = observation = guess = None
        try:
            call = self._read_call(reply)
        except ToolError as error:
            observation = Observation.of_error(error)
        continues = bool(call or observation)
        # A reply that was cut off may end in half a number, or in thinking that has no tag.
        if not truncated and (self._syntax.answers_every_turn or not continues):
            guess = read_guess(reply, self.system, self._context, is_last=not continues)
            self._geocoding_calls += self._context.take_calls()
        if truncated or (continues and not self._tokens_left):
            self.stop = Stop.TOKEN_LIMIT
        elif not continues:
            self.stop = Stop.ANSWERED if guess else Stop.NO_ANSWER
        elif len(self.turns) + 1 >= self.system.max_turns:
            self.stop = Stop.TURN_LIMIT
        elif call:
            observation = self.use(call)
        turn = Turn(
            self._new_messages, reply, truncated, self.restarted, call, observation, guess, usage
        )
        self.turns.append(turn)
        self.messages += (Message("assistant", (reply,)),)
        return self._show(observation) if observation and not self.done else ()

    def cut_short(self) -> None:
        """Ends an episode that has outgrown the model's context."""
        self.stop = self.stop or Stop.TOKEN_LIMIT

    def take(self, reply: Completion) -> tuple[Message, ...]:
        """As `step`, for a policy's reply. One that a content filter blocked ends the episode."""
        if not reply.refused:
            return self.step(reply.text, truncated=reply.truncated, usage=reply.usage)
        self.turns.append(Turn(self._new_messages, "", restarts=self.restarted))
        self.stop = Stop.REFUSED
        return ()

    def use(self, call: ToolCall) -> Observation:
        """Runs a tool within the system's limits. Other trainers call this directly."""
        system, keys = self.system, self.system.tool_keys
        if (key := keys.get(call.name)) is None:
            return Observation.of_error(f"no such tool; you have {', '.join(keys) or 'none'}")
        if self._calls[key] == system.max_calls.get(key):
            return Observation.of_error(f"you have used up your calls of {call.name}")
        observation = system.tool(key).call(self._context, call.arguments)
        self._calls[key] += not observation.error
        self._blocked += observation.blocked
        return replace(observation, text=observation_text(observation, system))

    # Not a cached_property, whose lock in Python 3.11 would let one thread at a time run a reward.
    @property
    def episode(self) -> Episode:
        """The finished episode, with its reward."""
        if self.stop is None:
            raise RuntimeError("the episode is not over")
        if self._episode:
            return self._episode
        guess = next((turn.guess for turn in reversed(self.turns) if turn.guess), None)
        episode = Episode(
            task=self.task.id,
            task_hash=self.task.hash,
            sample=self.sample,
            datum=self.system.datum,
            turns=tuple(self.turns),
            stop=self.stop,
            guess=guess,
            reward=0.0,
            blocked_moves=self._blocked,
            own_receipts=self._geocoding_calls,
            opening_receipts=self._opening_calls,
        )
        self._episode = with_reward(episode, self.task, self.system.reward, self.system.reward_beta)
        return self._episode

    def policy_input(self, seed: int = 0) -> PolicyInput:
        limit = int(min(self.system.sampling.max_tokens, self._tokens_left))
        sampling = replace(self.system.sampling, max_tokens=limit)
        prompt = Prompt(self.messages, sampling, self._seed(seed))
        return PolicyInput(prompt, self.task.id, self.sample, len(self.turns))

    def _tokens_added(self, usage: Usage) -> int:
        """The reply's, and the last tool result's: by how much more the prompt has grown."""
        last = self.turns[-1].usage if self.turns else None
        result = usage.prompt - last.prompt - last.completion if last else 0
        return usage.completion + max(0, result)

    def _seed(self, salt: object) -> int:
        """Depends on nothing that concurrency can change."""
        moment = f"{salt} {self.task.hash} {self.sample} {len(self.turns)}"
        return int.from_bytes(hashlib.sha256(moment.encode()).digest()[:4]) >> 1

    def _read_call(self, reply: str) -> ToolCall | None:
        if self.system.random_actions and self.system.tools:
            return random_action(self.system.toolset, random.Random(self._seed("walk")))
        return self._syntax.read(reply, self.system.toolset)

    def _show(self, observation: Observation) -> tuple[Message, ...]:
        system = self.system
        unused = {"", *(key for key in system.tools if not self._calls[key])}
        reminders = "".join(
            f"\n{reminder.text}"
            for reminder in system.reminders
            if reminder.after_turn == len(self.turns) and reminder.unless_called in unused
        )
        if system.memory is None:
            # Qwen's thinking templates drop all earlier reasoning at any text outside the response.
            parts = self._syntax.present(replace(observation, text=observation.text + reminders))
            is_native = bool(self.messages[0].tools)
            result = Message("user", tuple(filter(None, parts)), is_tool_result=is_native)
            self._new_messages = (result,)
            self.messages += self._new_messages
        else:
            notes = recap(self.turns, system) + reminders
            self._new_messages = opening_messages(self._context, system, self.task.clue, notes)
            self.messages, self.restarted = self._new_messages, True
        return self._new_messages


def read_guess(
    reply: str, system: System, context: ToolContext, *, is_last: bool = True
) -> Guess | None:
    """The answer in a reply. Under a paper's protocol, only the system's own format counts."""
    by_name = system.answer in NAME_FORMATS
    geocoder = functools.partial(resolve, context) if by_name else resolve_area
    lenient = is_last and system.protocol == "fair"
    return read_answer(reply, system.datum, geocoder, system.answer, lenient=lenient)


def play(rollouts: Sequence[Rollout], policy: str | Policy, seed: int = 0) -> list[Episode]:
    """Runs `rollouts` to their ends, each turn as one batch, and returns their episodes.

    `policy` is a `Policy`, or a name that `open_policy` opens for the first rollout's system.
    `seed` is for its sampling. Raises what the policy, a tool or the backend raises.
    """
    while active := [rollout for rollout in rollouts if not rollout.done]:
        policy = open_policy(policy, active[0].system, getattr(active[0].backend, "snapshot", None))
        completions = policy.act([rollout.policy_input(seed) for rollout in active])
        for rollout, reply in zip(active, completions, strict=True):
            rollout.take(reply)
    return [rollout.episode for rollout in rollouts]
