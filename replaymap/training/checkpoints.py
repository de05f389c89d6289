"""Writing a stage's checkpoints and models atomically, and checking them on resume."""

import contextlib
import logging
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock
import msgspec
from safetensors import SafetensorError

from replaymap.agent.system_spec import System
from replaymap.errors import InputError, input_errors
from replaymap.files import sync, write_whole
from replaymap.models.provenance import INFO_FILE, CheckpointInfo, read_info
from replaymap.training.metrics import STEP_LOG, best_evaluation, read_log
from replaymap.training.ranks import Ranks
from replaymap.training.recipe import Engine, Grpo, Stage
from replaymap.training.run_folders import EPISODES, EVAL, numbered

log = logging.getLogger(__name__)

_LOCK = "write.lock"
_MODEL, _CHECKPOINT = r"model-(\d+)", r"checkpoint-(\d+)"


@contextlib.contextmanager
def claimed(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another `train` is writing to {out}") from None
    with lock:
        yield


def check_shared(out: Path, info: CheckpointInfo, ranks: Ranks) -> None:
    """Refuses ranks that have different data, or that don't share the output folder."""
    infos = ranks.gather([info])
    if others := [index for index, other in enumerate(infos) if other != infos[0]]:
        raise InputError(f"rank {others[0]} has another recipe, snapshot or tasks than rank 0")
    if not all(found := ranks.gather([(out / _LOCK).exists()])):
        raise InputError(
            f"rank {found.index(False)} doesn't see rank 0's {out}: put it on a shared file system"
        )


def check_same(stage: Path, info: CheckpointInfo) -> None:
    """Refuses a folder that was written under another recipe, or by another program."""
    resumed = [*stage.glob("model"), *stage.glob("checkpoint-*")]
    replaced = [*resumed, *(path for _, path in _by_step(stage))]
    if replaced and not (stage / STEP_LOG).exists() and not any(map(read_info, replaced)):
        raise InputError(
            f"`train` did not write {replaced[0]}, and would delete it: choose another `out`"
        )
    now = dict(_flat(info.settings | {"snapshot": info.snapshot}))
    for found in filter(None, map(read_info, resumed)):
        then = dict(_flat(found.settings | {"snapshot": found.snapshot}))
        for key, stored in (then | dict(_defaults(sorted(now.keys() - then.keys())))).items():
            if now.get(key, {}) != stored:
                raise InputError(
                    f"{stage} was trained with {key} = {stored}, not {now.get(key)}: "
                    "change it back to resume, or choose another `out`"
                )


def newest_checkpoint(stage: Path) -> tuple[Path | None, int]:
    """Where to resume, and after how many steps."""
    steps = {path: info.step for path in stage.glob("checkpoint-*") if (info := read_info(path))}
    return max(steps.items(), key=lambda found: found[1], default=(None, 0))


def check_resumable(stage: Path, settings: Stage, step_count: int) -> None:
    """Refuses to start again from step 0 because the checkpoint was deleted.

    A run that stopped before its first checkpoint may start again, and remakes its best model.
    """
    finished = read_info(stage / "model")
    if newest_checkpoint(stage)[0] or (finished and finished.step >= step_count):
        return
    last = max((row["step"] for row in read_log(stage)), default=0)
    models = reversed(numbered(stage, _MODEL))
    saved = [path for step, path in models if step % settings.save_every == 0 and step < last]
    if kept := next(filter(read_info, [stage / "model", *saved]), None):
        raise InputError(
            f"{stage} has no checkpoint to go on from, and starting again would delete its models: "
            f'put the checkpoint back, or set model = "{kept}" and choose another `out`'
        )


def _defaults(keys: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """What a checkpoint was trained with, for those settings that it does not store.

    A later release added them, or a table was empty. SFT's are left to the hash of its data.
    """
    tables: dict[str, type[msgspec.Struct]] = {"engine": Engine, "grpo": Grpo, "system": System}
    defaults = {
        f"{name}.{field.name}": field.default
        for name, table in tables.items()
        for field in msgspec.structs.fields(table)
        if field.default is not msgspec.NODEFAULT
    }
    flat = dict(_flat(msgspec.to_builtins(defaults)))
    for key in keys:
        name = re.sub(r"^grpo\.data\.systems\.\d+", "system", key)
        if name in flat or name.startswith("system."):
            yield key, flat.get(name)


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield key, msgspec.json.decode(msgspec.json.encode(value))
        return
    for name, inner in value.items():
        yield from _flat(inner, f"{key}.{name}" if key else name)


def publish(
    folder: Path, write: Callable[[Path], None], info: CheckpointInfo, ranks: Ranks
) -> None:
    """Every rank writes its part. `replaymap.json` goes last, and marks the folder complete."""
    if ranks.is_main:
        (folder / INFO_FILE).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
    ranks.wait()
    # Neither torch nor safetensors raises OSError for a full disk.
    problem = f"{folder} could not be written (is the disk full?)"
    with input_errors(problem, RuntimeError, SafetensorError):
        write(folder)
    ranks.wait()
    if ranks.is_main:
        for path in folder.iterdir():
            sync(path)
        write_whole(folder / INFO_FILE, msgspec.json.encode(info))
    ranks.wait()


def save_checkpoint(
    stage: Path, write: Callable[[Path], None], info: CheckpointInfo, ranks: Ranks
) -> None:
    """Writes a checkpoint, and deletes older ones once it is complete."""
    publish(folder := stage / f"checkpoint-{info.step}", write, info, ranks)
    if ranks.is_main:
        for older in {path for _, path in numbered(stage, _CHECKPOINT)} - {folder}:
            shutil.rmtree(older)


def discard_after(stage: Path, done: int) -> None:
    """Deletes the models and episodes that an interrupted run wrote after its last checkpoint."""
    for step, path in _by_step(stage):
        if step > done or not done:
            shutil.rmtree(path)
    link_best(stage)


def link_best(stage: Path) -> None:
    """Points `best` at the model with the highest held-out reward."""
    if (link := stage / "best").is_symlink():
        link.unlink()
    if not (best := best_evaluation(stage)):
        return
    name = f"model-{best['step']}"
    if link.exists():
        log.warning("%s is not a link, so it is left as it is. The best model is %s.", link, name)
    else:
        link.symlink_to(name)


def prune_models(stage: Path, done: int, settings: Stage) -> None:
    """Keeps the best model, and those of the last checkpoints.

    Call it only after a checkpoint: a run that resumes from an earlier one needs an earlier best.
    """
    models, best = dict(numbered(stage, _MODEL)), best_evaluation(stage)
    saved = [step for step in models if step % settings.save_every == 0 or step == done]
    kept = {*sorted(saved, reverse=True)[: settings.keep_models], best and best["step"]}
    for step in models.keys() - kept:
        shutil.rmtree(models[step])


def _by_step(stage: Path) -> list[tuple[int, Path]]:
    return numbered(stage, _MODEL) + numbered(stage / EVAL) + numbered(stage / EPISODES)
