"""`replaymap.json`, which says what a checkpoint or a trained model came from."""

import os
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.errors import InputError, input_errors
from replaymap.files import read_text

FORMAT: Final = 1
INFO_FILE: Final = "replaymap.json"


class CheckpointInfo(msgspec.Struct, frozen=True, kw_only=True):
    """`train` checks it to resume, and `eval` reads it to report overlap with its own tasks."""

    format: int = FORMAT
    step: int = 0
    snapshot: str | None = None
    settings: dict[str, Any] = {}
    """All that must be unchanged for a resumed run to equal an unbroken one."""
    tasks: list[str]
    """The hashes of the tasks of this stage, and of those that made its starting model."""


class _Format(msgspec.Struct):
    format: int = FORMAT


def read_info(folder: str | Path) -> CheckpointInfo | None:
    """None if the folder has no such file, or `folder` is only a model's name."""
    if not os.path.isfile(path := Path(folder, INFO_FILE)):  # noqa: PTH113 (takes any name)
        return None
    with input_errors(f"{path} is damaged"):
        if msgspec.json.decode(text := read_text(path), type=_Format).format > FORMAT:
            raise InputError(f"{path} is from a later release of replaymap: upgrade")
        return msgspec.json.decode(text, type=CheckpointInfo)
