"""What to evaluate a policy on: stated anew, or taken from an earlier run."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from replaymap import plugins
from replaymap.agent.episode import Episode
from replaymap.agent.overrides import apply_overrides
from replaymap.agent.system_spec import System
from replaymap.agent.systems import SystemName, load_system
from replaymap.agent.task import Task, tasks_hash
from replaymap.agent.task_files import TasksOrPath, as_tasks
from replaymap.errors import InputError
from replaymap.evaluation.lock import Lock, check_providers, check_snapshot
from replaymap.evaluation.runs import Run, open_run
from replaymap.files import cache_folder, sha256_of, write_whole
from replaymap.models.chat import ChatModel
from replaymap.scoring.protocols import FAIR, protocol_named
from replaymap.simulate.simulator import SIMULATOR_VERSION
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot

log = logging.getLogger(__name__)


@dataclass(frozen=True, init=False)
class Plan:
    """The conditions of an evaluation.

    Args:
        tasks: Tasks, or the path of a task set.
        system: A `System`, a built-in one's name, or a TOML file.
        protocol: The scoring protocol: `fair`, or a paper's.
        samples: Episodes for each task.
        seed: For the policy's sampling.
        verifier: A model that picks one answer from a task's episodes.
        judge: A model that grades countries, states and cities.
        like: The lock of an earlier run whose conditions must hold. `plan_like` sets it.

    Raises:
        InputError: There is no task, two have one id, or the system or protocol is unknown.
    """

    tasks: Sequence[Task]
    system: System
    protocol: str
    samples: int
    seed: int
    verifier: str | ChatModel | None
    judge: str | ChatModel | None
    like: Lock | None

    def __init__(
        self,
        tasks: TasksOrPath,
        system: SystemName,
        protocol: str = FAIR.name,
        samples: int = 1,
        seed: int = 0,
        verifier: str | ChatModel | None = None,
        judge: str | ChatModel | None = None,
        like: Lock | None = None,
    ) -> None:
        protocol = protocol_named(protocol, judged=bool(judge)).name
        # The class is frozen, and its first two arguments may be paths or names.
        vars(self).update(tasks=as_tasks(tasks), system=load_system(system), protocol=protocol)
        vars(self).update(samples=samples, seed=seed, verifier=verifier, judge=judge, like=like)
        if not self.tasks or self.samples < 1:
            raise InputError("there is nothing to evaluate: give at least one task and one sample")
        if len({task.id for task in self.tasks}) < len(self.tasks):
            raise InputError("two tasks have the same id")

    @property
    def played_system(self) -> System:
        """The system, reading replies under the plan's protocol, so rewards agree with scores."""
        return replace(self.system, protocol=self.protocol)


def tailored_system(
    name: str, settings: Mapping[str, str], tools: str | None = None, without: Collection[str] = ()
) -> System:
    """A system with some fields changed, each named with dots and given in TOML or as bare text."""
    system = load_system(name, apply_overrides({}, settings))
    own = system.tool_keys
    dropped = {own.get(tool, tool) for tool in without}
    if unknown := sorted(dropped - {*system.tools}):
        raise InputError(f"{name} has no tool {unknown[0]} to leave out: it has {', '.join(own)}")
    kept = (own.get(n, n) for n in (own if tools is None else tools.replace(",", " ").split()))
    return load_system(system, {"tools": [tool for tool in kept if tool not in dropped]})


def plan_like(
    run: str | Path | Run, snapshot: SnapshotName | Snapshot, tasks: TasksOrPath | None = None
) -> Plan:
    """The conditions of `run`, but for its verifier and judge, whose URLs may be a stranger's.

    `tasks` are needed only for their photos, and only on a machine that has not seen them. Raises
    InputError if `snapshot`, the simulator or a plugin is not the run's, or the run uses a module
    that `load_plugin` has not loaded.
    """
    run = open_run(run)
    lock = run.lock
    check_snapshot(lock, open_snapshot(snapshot))
    if lock.simulator != SIMULATOR_VERSION:
        raise InputError(
            f"{run.path} used simulator {lock.simulator} and this release has {SIMULATOR_VERSION}: "
            f"install replaymap {lock.release}"
        )
    try:
        with plugins.no_new_imports():
            system = msgspec.convert(lock.system, System)
    except plugins.UnnamedPluginError:
        raise
    except (msgspec.ValidationError, InputError) as error:
        message = f"{run.path} has an unknown system ({error}): install replaymap {lock.release}"
        raise InputError(message) from error
    check_providers(lock)
    then, now = lock.plugins | lock.providers, plugins.hashes([*system.parts, *lock.providers])
    if changed := [name for name in now if now[name] != then.get(name)]:
        raise InputError(f"the source of {changed[0]} is not that which {run.path} used")
    if not _has_same_prompts(system, run.transcripts[0]):
        raise InputError(
            f"{run.path} described its tools in other words: install replaymap {lock.release}"
        )
    for name, old in lock.other_imaging_packages().items():
        log.warning("%s used %s %s, so drawn images may differ.", run.path, name, old)
    tasks = _with_photos(run) if tasks is None else _among(as_tasks(tasks), run)
    return Plan(tasks, system, lock.protocol, lock.samples, lock.seed, like=lock)


def _has_same_prompts(system: System, episode: Episode) -> bool:
    """A lock has the prompts, but each release fills in their `{tools}`."""
    shown = "".join(message.text for turn in episode.turns[:1] for message in turn.shown)
    prompts = system.filled(system.instructions), *system.filled(system.question).split("{image}")
    return all(prompt in shown for prompt in prompts)


def _among(tasks: Sequence[Task], run: Run) -> list[Task]:
    by_id = {task.id: task for task in tasks}
    found = [by_id[task.id] for task in run.tasks if task.id in by_id]
    if tasks_hash(found) != tasks_hash(run.tasks):
        raise InputError(f"these are not the tasks of {run.path}")
    return found


# A run holds no original photo, with its EXIF, and no path. This machine's cache has the paths.


def remember_photos(tasks: Sequence[Task]) -> None:
    paths = {task.image_sha256: str(Path(task.image).absolute()) for task in tasks if task.image}
    if paths:
        write_whole(_photo_list(tasks), msgspec.json.encode(paths))


def _with_photos(run: Run) -> list[Task]:
    listing = _photo_list(run.tasks)
    paths = msgspec.json.decode(listing.read_bytes()) if listing.exists() else {}
    for digest in filter(None, {task.image_sha256 for task in run.tasks}):
        path = Path(paths.get(digest, ""))
        if not path.is_file() or sha256_of(path) != digest:
            raise InputError(f"{run.path} does not hold its tasks' photos: add --tasks")
    return [replace(task, image=paths.get(task.image_sha256, "")) for task in run.tasks]


def _photo_list(tasks: Sequence[Task]) -> Path:
    return cache_folder("photo-lists") / f"{tasks_hash(tasks)}.json"
