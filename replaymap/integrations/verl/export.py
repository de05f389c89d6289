"""Writing the data sets and configuration that verl trains from."""

import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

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
from replaymap.providers.registry import plugin_providers
from replaymap.snapshot.store import Snapshot, SnapshotName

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
            {"index": pa.int64(), "tools_kwargs": pa.struct({"replaymap_task": _TEXT})}
        ),
    }
)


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
    folder, train, test = Path(out).absolute(), as_tasks(train), as_tasks(test)
    if any(folder.glob("*")):
        raise InputError(f"{out} is not empty: name a new folder")
    if not (train and test):
        raise InputError("verl needs tasks both to train on and to test on")
    where = {"snapshot": pinned_name(snapshot)}
    hosted = Hosted(ReplayBackend(where["snapshot"]), load_system(system))
    hosted.require_data([*train, *test])
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / ".claimed").touch(exist_ok=False)
    except FileExistsError:
        raise InputError(f"another export is writing to {out}") from None
    _write_rows(hosted, train, folder / "train.parquet")
    _write_rows(hosted, test, folder / "test.parquet")
    if isinstance(system, System):
        write_whole(folder / "system.json", msgspec.json.encode(system))
        system = folder / "system.json"
    where["system"] = str(system if system in SYSTEMS else Path(system).absolute())
    if described := plugins.describe([*hosted.system.parts, *plugin_providers().values()]):
        # verl's workers start in any folder, so they are told where the modules are.
        where["plugin_file"] = str(folder / "plugins.json")
        write_whole(folder / "plugins.json", json.dumps(described).encode())

    tools = [
        {"class_name": f"{_PACKAGE}.tool.Tool", "config": {"type": "native", "tool": name, **where}}
        for name in hosted.system.tools
    ]
    loop = {"name": "replaymap", "_target_": f"{_PACKAGE}.loop.Loop", **where}
    write_whole(folder / "tools.yaml", yaml.safe_dump({"tools": tools}).encode())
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
    tool_loop = {
        "reward.reward_manager.source": "importlib",
        "reward.reward_manager.module.path": f"pkg://{_PACKAGE}.manager",
        "reward.reward_manager.name": "RewardManager",
        f"{_ROLLOUT}.agent.default_agent_loop": "tool_agent",
        f"{_ROLLOUT}.multi_turn.enable": True,
        f"{_ROLLOUT}.multi_turn.tool_config_path": folder / "tools.yaml",
        f"{_ROLLOUT}.multi_turn.max_assistant_turns": hosted.system.max_turns,
        # verl would cut at 256 characters. The system makes its own cut.
        f"{_ROLLOUT}.multi_turn.max_tool_response_length": _UNCUT,
    }
    _write_overrides(shared | own_loop, folder / "loop.args")
    _write_overrides(shared | tool_loop, folder / "tools.args")


def _write_overrides(overrides: Mapping[str, object], path: Path) -> None:
    """One a line, quoted as Hydra reads them."""
    values = (json.dumps(value, default=str, ensure_ascii=False) for value in overrides.values())
    write_whole(path, "".join(map("{}={}\n".format, overrides, values)).encode())


def _write_rows(hosted: Hosted, tasks: Sequence[Task], path: Path) -> None:
    rows = (_row(hosted, task, index) for index, task in enumerate(tasks))
    with replacing(path) as file, pq.ParquetWriter(file, _SCHEMA) as writer:
        while some := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            writer.write_table(pa.Table.from_pylist(some, _SCHEMA))


def _row(hosted: Hosted, task: Task, index: int) -> dict[str, Any]:
    messages = hosted.rollout(task).messages
    prompt = [
        {
            "role": message.role,
            "content": "".join(p if isinstance(p, str) else "<image>" for p in message.parts),
        }
        for message in messages
    ]
    return {
        "data_source": f"replaymap/{hosted.system.name}",
        "prompt": prompt,
        # The photo as the system shows it: upright, sized and without EXIF.
        "images": [{"bytes": image.content} for message in messages for image in message.images],
        "reward_model": {"style": "rule", "ground_truth": packed(task)},
        "extra_info": {"index": index, "tools_kwargs": {"replaymap_task": packed(task)}},
    }
