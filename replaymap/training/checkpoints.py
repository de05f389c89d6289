"""Writing a stage's checkpoints and final model atomically, and checking them on resume."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock
import msgspec
from safetensors import SafetensorError

from replaymap.errors import InputError
from replaymap.files import sync, write_whole
from replaymap.models.provenance import INFO_FILE, CheckpointInfo, read_info
from replaymap.training.ranks import Ranks

_LOCK = "write.lock"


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
    replaced = [*stage.glob("model"), *stage.glob("checkpoint-*")]
    if replaced and not (stage / "log.jsonl").exists() and not any(map(read_info, replaced)):
        raise InputError(
            f"`train` did not write {replaced[0]}, and would delete it: choose another `out`"
        )
    now = dict(_flat(info.settings | {"snapshot": info.snapshot}))
    for found in filter(None, map(read_info, stage.glob("*/"))):
        # A key that a later release adds is not in the stored settings, and so is not compared.
        for key, stored in _flat(found.settings | {"snapshot": found.snapshot}):
            if now.get(key, {}) != stored:
                raise InputError(
                    f"{stage} was trained with {key} = {stored}, not {now.get(key)}: "
                    "change it back to resume, or choose another `out`"
                )


def newest_checkpoint(stage: Path) -> tuple[Path | None, int]:
    """Where to resume, and after how many steps."""
    steps = {path: info.step for path in stage.glob("checkpoint-*") if (info := read_info(path))}
    return max(steps.items(), key=lambda found: found[1], default=(None, 0))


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
    try:
        write(folder)
    except (RuntimeError, SafetensorError) as error:
        # Neither torch nor safetensors raises OSError for a full disk.
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder} could not be written (is the disk full?): {cause}") from error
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
        for older in set(stage.glob("checkpoint-*")) - {folder}:
            shutil.rmtree(older)
