"""Where a stage keeps its episodes: an ordinary run folder for each step and task set."""

import re
from pathlib import Path
from typing import Final

EVAL: Final = "eval"
"""The stage's folder of held-out evaluations."""
EPISODES: Final = "episodes"
"""The stage's folder of episodes that it trained on."""


def run_name(step: int, task_set: int, set_count: int) -> str:
    """A run has one system, so each task set of a mixture gets its own."""
    return f"step-{step}" if set_count == 1 else f"step-{step}-set-{task_set}"


def run_folders(parent: Path) -> list[tuple[int, Path]]:
    """The runs in this folder, finished or not, in order and each with its step."""
    names = ((re.fullmatch(r"step-(\d+)(-set-\d+)?", p.name), p) for p in parent.glob("step-*"))
    return sorted((int(match[1]), path) for match, path in names if match)
