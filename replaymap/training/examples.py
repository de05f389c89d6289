"""SFT data: the episodes of runs or of the scripted teacher, and files of conversations."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from replaymap.agent.baselines import follow_clue
from replaymap.agent.episode import Episode, Stop
from replaymap.agent.policy import ScriptedPolicy
from replaymap.agent.prompts import instructed
from replaymap.agent.rollout import Rollout, play
from replaymap.agent.system_spec import System
from replaymap.agent.systems import load_system
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError
from replaymap.evaluation.runs import open_run
from replaymap.files import ReadOptions
from replaymap.training.conversations import Example, read_conversations
from replaymap.training.recipe import Sft, TaskSet
from replaymap.training.task_specs import load_task_specs

log = logging.getLogger(__name__)


def load_examples(settings: Sft, backend: ReplayBackend | None) -> list[Example]:
    episodes = [episode for run in settings.runs for episode in open_run(run).episodes()]
    for tasks in settings.tasks:
        assert backend
        episodes += _teacher_episodes(tasks, backend)
    if settings.tasks and not (settings.conversations or any(each.guess for each in episodes)):
        raise InputError(
            "the scripted teacher answered no task, as it only uses the built-in searches: "
            "evaluate a policy that can, and give that folder in `runs`"
        )
    examples = [example for episode in episodes for example in _examples_of(episode)]
    system = load_system(settings.system) if settings.system else None
    options = ReadOptions(settings.columns, settings.encoding, flag_prefix=None)
    for path in settings.conversations:
        read = read_conversations(Path(path), options)
        examples += (_under(system, each) if system else each for each in read)
    if not any(message.role == "assistant" for each in examples for message in each.imitated):
        raise InputError("SFT has no finished reply to imitate: all were cut off or refused")
    if settings.min_reward is None:
        return examples
    kept = [e for e in examples if e.reward is None or e.reward >= settings.min_reward]
    if not kept:
        raise InputError(f"no example has a reward of min_reward = {settings.min_reward} or more")
    log.info("%d of %d examples pass min_reward", len(kept), len(examples))
    return kept


def examples_hash(examples: Sequence[Example]) -> str:
    digest = hashlib.sha256()
    for message in (message for example in examples for message in example.messages):
        parts = [part if isinstance(part, str) else [part.digest] for part in message.parts]
        digest.update(msgspec.json.encode([message.role, parts]))
    return digest.hexdigest()[:32]


def _examples_of(episode: Episode) -> Iterator[Example]:
    conversations = list(episode.conversations())
    for messages in conversations:
        is_cut = episode.turns[-1].truncated or episode.stop is Stop.REFUSED
        unfinished = is_cut and messages is conversations[-1]
        yield Example(messages, (episode.task_hash,), episode.reward, unfinished)


def _under(system: System, example: Example) -> Example:
    """A conversation with this system's instructions in place of its own system message."""
    messages = [message for message in example.messages if message.role != "system"]
    return replace(example, messages=instructed(system, messages))


def _teacher_episodes(tasks: TaskSet, backend: ReplayBackend) -> Iterator[Episode]:
    column = tasks.teacher_column
    for spec in load_task_specs([tasks], backend):
        task, system = spec.task, spec.system
        if not (clue := task.extra.get(column) or task.clue):
            raise InputError(
                f"task {task.id} has no {column} or clue for the scripted teacher to search for: "
                "evaluate a model on these tasks, and give that folder in `runs`"
            )
        teacher = ScriptedPolicy("teacher", partial(follow_clue, system, given=clue))
        yield from play([Rollout(system, task, backend)], teacher)
