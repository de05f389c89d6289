"""The episode loop, as a state machine that evaluation, training and the adapters all drive.

rollout = Rollout(system, task, backend)
while not rollout.done:
    rollout.step(model(rollout.messages))
rollout.episode
"""

import hashlib
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from replaymap.agent.answers import READERS, Guess
from replaymap.agent.episode import Episode, Stop, Turn
from replaymap.agent.photos import shown_photo
from replaymap.agent.policy import Policy, View
from replaymap.agent.rewards import REWARDS
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.system import System
from replaymap.agent.task import Task
from replaymap.agent.tool import Observation, Scene, ToolCall, ToolError, refusal
from replaymap.backends.base import Backend
from replaymap.models.chat import Message, Prompt


class Rollout:
    """An episode in progress."""

    def __init__(self, system: System, task: Task, backend: Backend, sample: int = 0) -> None:
        self.system, self.task, self.sample = system, task, sample
        self.turns: list[Turn] = []
        self.stop: Stop | None = None
        self._syntax = SYNTAXES[system.syntax]
        self._scene = Scene(backend, system.datum, task.image)
        self._calls: Counter[str] = Counter()
        self.messages = self._opening()
        """All that the model is to see now."""
        self._unseen = self.messages

    @property
    def done(self) -> bool:
        return self.stop is not None

    def step(self, reply: str, *, truncated: bool = False) -> tuple[Message, ...]:
        """Takes the model's reply, and gives the messages that follow it: none at the end."""
        if self.done:
            raise RuntimeError("the episode is over")
        is_last = truncated or len(self.turns) + 1 >= self.system.max_turns
        call = observation = guess = None
        try:
            call = self._syntax.read(reply, self.system.toolset)
        except ToolError as error:
            observation = refusal(error)
        if call is None and observation is None:
            guess = self.read_guess(reply)
            self.stop = Stop.ANSWERED if guess else Stop.NO_ANSWER
        elif is_last:
            self.stop = Stop.TURN_LIMIT
        elif call:
            observation = self.use(call)
        if truncated and not guess:
            self.stop = Stop.TOKEN_LIMIT
        self.turns.append(Turn(self._unseen, reply, truncated, False, call, observation, guess))
        self._unseen = ()
        if observation and not self.done:
            self._unseen = (Message("user", self._syntax.present(observation)),)
        self.messages += (Message("assistant", (reply,)), *self._unseen)
        return self._unseen

    def cut_short(self) -> None:
        """Ends an episode that has outgrown the model's context."""
        self.stop = self.stop or Stop.TOKEN_LIMIT

    def use(self, call: ToolCall) -> Observation:
        """Runs a tool within the system's limits. For hosts that parse calls themselves, too."""
        tools = {tool.name: tool for tool in self.system.toolset}
        if call.name not in tools:
            return refusal(ToolError(f"no such tool; you have {', '.join(tools) or 'none'}"))
        if self._calls[call.name] == self.system.max_calls.get(call.name):
            return refusal(ToolError(f"you have used up your calls of {call.name}"))
        observation = tools[call.name].call(self._scene, call.arguments)
        self._calls[call.name] += not observation.error
        limit = self.system.max_observation_chars
        if limit is not None and len(observation.text) > limit:
            return replace(observation, text=f"{observation.text[:limit]}...(truncated)")
        return observation

    def read_guess(self, reply: str) -> Guess | None:
        """The answer in a reply, in WGS-84."""
        guess = READERS[self.system.answer](reply)
        if guess and guess.point:
            return replace(guess, point=self._scene.read_point(guess.point.lat, guess.point.lon))
        return guess

    @property
    def episode(self) -> Episode:
        if self.stop is None:
            raise RuntimeError("the episode is not over")
        guess = next((turn.guess for turn in reversed(self.turns) if turn.guess), None)
        return Episode(
            task=self.task.id,
            task_hash=self.task.hash,
            sample=self.sample,
            datum=self.system.datum,
            turns=tuple(self.turns),
            stop=self.stop,
            guess=guess,
            reward=REWARDS[self.system.reward](guess, self.task) if guess else 0.0,
        )

    def view(self, seed: int = 0) -> View:
        """What a policy is given. Its seed depends on nothing that concurrency can change."""
        turn = len(self.turns)
        digest = hashlib.sha256(f"{seed} {self.task.hash} {self.sample} {turn}".encode()).digest()
        prompt = Prompt(self.messages, self.system.sampling, int.from_bytes(digest[:4]) >> 1)
        return View(prompt, self.task.id, self.sample, turn)

    def _opening(self) -> tuple[Message, ...]:
        system, task = self.system, self.task
        if task.image:
            self._scene.shown = shown_photo(task.image, task.image_sha256, system.photo_pixels)
        before, _, after = system.filled(system.question).rpartition("{image}")
        after += f"\nClue: {task.clue}" if task.clue else ""
        user = Message("user", tuple(filter(None, (before, self._scene.shown, after))))
        instructions = system.filled(system.instructions)
        return (Message("system", (instructions,)), user) if instructions else (user,)


def play(rollouts: Sequence[Rollout], policy: Policy, seed: int = 0) -> list[Episode]:
    """Runs episodes to their ends in lock step, each turn as one batch."""
    while going := [rollout for rollout in rollouts if not rollout.done]:
        completions = policy.act([rollout.view(seed) for rollout in going])
        for rollout, completion in zip(going, completions, strict=True):
            rollout.step(completion.text, truncated=completion.truncated)
    return [rollout.episode for rollout in rollouts]
