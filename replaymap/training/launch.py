"""Training from Python. Importing this needs no torch."""

from collections.abc import Mapping
from pathlib import Path

from replaymap.errors import needs_extra
from replaymap.training.plan import load_plan


def train(recipe: str | Path, changes: Mapping[str, str] | None = None) -> Path:
    """Runs or resumes the TOML file `recipe`, and returns the trained model's folder.

    `changes` are those of `--set`, such as `{"grpo.steps": "10"}`. Raises InputError for a bad
    recipe, or an `out` that was trained under another, and MissingExtraError without torch.
    """
    plan = load_plan(Path(recipe), changes)
    with needs_extra("train"):
        from replaymap.training import trainer

    return trainer.train(plan)
