"""Where a stage keeps its episodes: an ordinary run folder for each step and task set."""

import re
from collections.abc import Sized
from pathlib import Path
from typing import Final

EVAL: Final = "eval"
"""The stage's folder of held-out evaluations."""
EPISODES: Final = "episodes"
"""The stage's folder of episodes that it trained on."""


def run_paths(parent: Path, step: int, task_sets: Sized) -> list[Path]:
    """A step's folder for each task set: a run has one system, so a mixture needs several."""
    if len(task_sets) == 1:
        return [parent / f"step-{step}"]
    return [parent / f"step-{step}-set-{index}" for index in range(len(task_sets))]


def numbered(parent: Path, pattern: str = r"step-(\d+)(-set-\d+)?") -> list[tuple[int, Path]]:
    """The folders whose names match, in order and each with its step. By default, the runs.

    Any other name, such as a copy's, is the user's.
    """
    names = ((re.fullmatch(pattern, path.name), path) for path in parent.glob("*"))
    return sorted((int(match[1]), path) for match, path in names if match)
