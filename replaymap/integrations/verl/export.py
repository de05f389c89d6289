"""Writing the data sets and configuration that verl trains from."""

import itertools
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from replaymap import plugins
from replaymap.agent.system_spec import System
from replaymap.agent.systems import SYSTEMS, SystemName, load_system
from replaymap.agent.task import Task
from replaymap.agent.task_files import TasksOrPath, as_tasks
from replaymap.backends.replay import ReplayBackend
from replaymap.backends.spec import pinned_name
from replaymap.errors import InputError
from replaymap.files import replacing, write_whole
from replaymap.integrations.hosting import Hosted, packed
from replaymap.integrations.verl.reward import ROW_SYSTEM, ROW_TASK
from replaymap.parallel import batched
from replaymap.providers.registry import plugin_providers
from replaymap.snapshot.store import Snapshot, SnapshotName

log = logging.getLogger(__name__)

Mixture = Sequence[tuple[SystemName, TasksOrPath]]
"""Task sets, each after the system that is to solve it."""

_PACKAGE: Final = "replaymap.integrations.verl"
_ROLLOUT: Final = "actor_rollout_ref.rollout"
_ROWS_AT_ONCE: Final = 64
_UNCUT: Final = 10**6
_TEXT: Final = pa.string()
_SCHEMA: Final = pa.schema(
    {
        "data_source": _TEXT,
        "prompt": pa.list_(pa.struct({"role": _TEXT, "content": _TEXT})),
        "images": pa.list_(pa.struct({"bytes": pa.binary()})),
        "reward_model": pa.struct({"style": _TEXT, "ground_truth": _TEXT}),
        "extra_info": pa.struct(
            {
                "index": pa.int64(),
                "tool_selection": pa.list_(_TEXT),
                "tools_kwargs": pa.struct({ROW_TASK: _TEXT, ROW_SYSTEM: _TEXT}),
            }
        ),
    }
)


class _TaskSet(NamedTuple):
    hosted: Hosted
    tasks: Sequence[Task]
    system_name: str
    """By which a worker opens the system: a built-in's, or the path of a file in the export."""


def export(
    snapshot: SnapshotName | Snapshot,
    system: SystemName,
    out: str | Path,
    train: TasksOrPath,
    test: TasksOrPath,
) -> None:
    """Fills a new folder, pinned to the snapshot's present version.

    `snapshot` and `system` may be names, paths or opened objects. `loop.args` and `tools.args` each
    list the overrides for one way to train.
    """
    export_mixture(snapshot, out, [(system, train)], [(system, test)])


def export_mixture(
    snapshot: SnapshotName | Snapshot, out: str | Path, train: Mixture, test: Mixture
) -> None:
    """As `export`, for several systems. `train` and `test` are lists of `(system, tasks)`."""
    folder = Path(out).absolute()
    if any(folder.glob("*")):
        raise InputError(f"{out} is not empty: name a new folder")
    pinned = pinned_name(snapshot)
    backend, systems, sets = ReplayBackend(pinned), list[System](), []
    for name, tasks in (*train, *test):
        if (system := load_system(name)) not in systems:
            systems.append(system)
        stored = str(folder / f"system-{systems.index(system)}.json")
        is_built_in = system == SYSTEMS.get(system.name)
        sets.append(
            _TaskSet(
                Hosted(backend, system), as_tasks(tasks), system.name if is_built_in else stored
            )
        )
    if not (train and test and all(each.tasks for each in sets)):
        raise InputError("verl needs tasks both to train on and to test on, in every set")
    for system in systems:
        own = [task for each in sets if each.hosted.system == system for task in each.tasks]
        Hosted(backend, system).require_data(own)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / ".claimed").touch(exist_ok=False)
    except FileExistsError:
        raise InputError(f"another export is writing to {out}") from None
    _write_rows(sets[: len(train)], folder / "train.parquet")
    _write_rows(sets[len(train) :], folder / "test.parquet")
    named = {each.system_name: each.hosted.system for each in sets}
    for name in named.keys() - SYSTEMS.keys():
        write_whole(Path(name), msgspec.json.encode(named[name]))
    _write_configuration(folder, pinned, named)


def _write_configuration(folder: Path, snapshot: str, systems: Mapping[str, System]) -> None:
    # The first system is for rows that name none.
    where = {"snapshot": snapshot, "system": next(iter(systems))}
    parts = [part for system in systems.values() for part in system.parts]
    if described := plugins.describe([*parts, *plugin_providers().values()]):
        # verl's workers start in any folder, so they are told where the modules are.
        where["plugin_file"] = str(folder / "plugins.json")
        write_whole(folder / "plugins.json", json.dumps(described).encode())

    loop = {"name": "replaymap", "_target_": f"{_PACKAGE}.loop.Loop", **where}
    write_whole(folder / "loop.yaml", yaml.safe_dump([loop]).encode())

    shared = {
        "data.train_files": folder / "train.parquet",
        "data.val_files": folder / "test.parquet",
        "reward.custom_reward_function.path": f"pkg://{_PACKAGE}.reward",
        "reward.custom_reward_function.name": "compute_score",
        **{f"+reward.custom_reward_function.reward_kwargs.{key}": where[key] for key in where},
    }
    own_loop = {
        f"{_ROLLOUT}.agent.default_agent_loop": "replaymap",
        f"{_ROLLOUT}.agent.agent_loop_config_path": folder / "loop.yaml",
    }
    _write_overrides(shared | own_loop, folder / "loop.args")
    if conflict := _tool_agent_conflict([*systems.values()]):
        log.warning("There is only loop.args, as verl's tool_agent can't mix %s.", conflict)
        return

    tools = {
        tool: {
            "class_name": f"{_PACKAGE}.tool.Tool",
            "config": {"type": "native", "tool": key, **where, "system": name},
        }
        for name, system in systems.items()
        for tool, key in system.tool_keys.items()
    }
    write_whole(folder / "tools.yaml", yaml.safe_dump({"tools": [*tools.values()]}).encode())
    tool_loop = {
        "reward.reward_manager.source": "importlib",
        "reward.reward_manager.module.path": f"pkg://{_PACKAGE}.manager",
        "reward.reward_manager.name": "RewardManager",
        f"{_ROLLOUT}.agent.default_agent_loop": "tool_agent",
        f"{_ROLLOUT}.multi_turn.enable": True,
        f"{_ROLLOUT}.multi_turn.tool_config_path": folder / "tools.yaml",
        f"{_ROLLOUT}.multi_turn.max_assistant_turns": systems[where["system"]].max_turns,
        # verl would cut at 256 characters. The system makes its own cut.
        f"{_ROLLOUT}.multi_turn.max_tool_response_length": _UNCUT,
    }
    _write_overrides(shared | tool_loop, folder / "tools.args")


def _tool_agent_conflict(systems: Sequence[System]) -> str | None:
    """That loop has one turn limit and one tool of each name. A row that selects none gets all."""
    if len({system.max_turns for system in systems}) > 1:
        return "limits on turns"
    if len({bool(system.tools) for system in systems}) > 1:
        return "systems with and without tools"
    first: dict[str, object] = {}
    for tool in (tool for system in systems for tool in system.toolset):
        if first.setdefault(tool.name, shown := (tool.description, tool.schema)) != shown:
            return f"two tools called {tool.name}"
    return None


def _write_overrides(overrides: Mapping[str, object], path: Path) -> None:
    """One a line, quoted as Hydra reads them."""
    values = (json.dumps(value, default=str, ensure_ascii=False) for value in overrides.values())
    write_whole(path, "".join(map("{}={}\n".format, overrides, values)).encode())


def _write_rows(sets: Iterable[_TaskSet], path: Path) -> None:
    indexes = itertools.count()
    rows = (_row(each, task, next(indexes)) for each in sets for task in each.tasks)
    with replacing(path) as file, pq.ParquetWriter(file, _SCHEMA) as writer:
        for some in batched(rows, _ROWS_AT_ONCE):
            writer.write_table(pa.Table.from_pylist(some, _SCHEMA))


def _row(task_set: _TaskSet, task: Task, index: int) -> dict[str, Any]:
    system, messages = task_set.hosted.system, task_set.hosted.rollout(task).messages
    prompt = [
        {
            "role": message.role,
            "content": "".join(p if isinstance(p, str) else "<image>" for p in message.parts),
        }
        for message in messages
    ]
    return {
        "data_source": f"replaymap/{system.name}",
        "prompt": prompt,
        # The photo as the system shows it: upright, sized and without EXIF.
        "images": [{"bytes": image.content} for message in messages for image in message.images],
        "reward_model": {"style": "rule", "ground_truth": packed(task)},
        "extra_info": {
            "index": index,
            "tool_selection": [*system.tool_keys],
            "tools_kwargs": {ROW_TASK: packed(task), ROW_SYSTEM: task_set.system_name},
        },
    }
