"""Policies, which reply in an episode: a model, a script, or the recording of an earlier run."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from replaymap.agent.episode import Episode, Stop
from replaymap.errors import InputError
from replaymap.models.chat import ChatModel, Completion, Prompt


class PolicyInput(msgspec.Struct, frozen=True):
    """What a policy is given for one turn: the `prompt`, and which turn of which episode it is."""

    prompt: Prompt
    task: str
    sample: int
    turn: int


class Policy:
    """Whatever replies in an episode. A subclass has a `name`, and implements `act`."""

    name: str
    """What a run records. It holds no secret."""
    batch_size: int = 1
    """How many episodes to run as one batch."""
    workers: int = 1
    """How many threads may call `act` at once."""

    def act(self, inputs: Sequence[PolicyInput]) -> list[Completion]:
        """One reply for each input, in order."""
        raise NotImplementedError


class ModelPolicy(Policy):
    def __init__(self, model: ChatModel) -> None:
        self.model = model
        self.name, self.batch_size, self.workers = model.name, model.batch_size, model.workers

    def act(self, inputs: Sequence[PolicyInput]) -> list[Completion]:
        return self.model.complete([each.prompt for each in inputs])


class ScriptedPolicy(Policy):
    """A function from a prompt to a reply."""

    def __init__(self, name: str, script: Callable[[Prompt], str]) -> None:
        self.name, self._script = name, script

    def act(self, inputs: Sequence[PolicyInput]) -> list[Completion]:
        return [Completion(self._script(each.prompt)) for each in inputs]


class RecordedPolicy(Policy):
    """Repeats the replies of earlier `episodes`, whatever the tools return now.

    `name` is what a run records. `act` raises InputError for an episode that is not among them.
    """

    def __init__(self, episodes: Iterable[Episode], name: str = "recorded") -> None:
        self.name = name
        self._replies = {(each.task, each.sample): list(_completions(each)) for each in episodes}

    def act(self, inputs: Sequence[PolicyInput]) -> list[Completion]:
        return [self._reply(each) for each in inputs]

    def _reply(self, asked: PolicyInput) -> Completion:
        replies = self._replies.get((asked.task, asked.sample))
        if replies is None:
            raise InputError(f"the recording has no episode {asked.sample} of task {asked.task}")
        return replies[asked.turn] if asked.turn < len(replies) else Completion("", truncated=True)


def _completions(episode: Episode) -> Iterator[Completion]:
    for turn in episode.turns:
        is_refused = episode.stop is Stop.REFUSED and not turn.observation
        yield Completion(turn.reply, turn.truncated, is_refused, turn.usage)
