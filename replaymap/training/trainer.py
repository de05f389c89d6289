"""Runs a recipe: SFT, then GRPO from SFT's model, each resuming where it stopped."""

import contextlib
import functools
import logging
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from replaymap.evaluation.lock import TRAINED_ON
from replaymap.models.folders import open_model
from replaymap.models.tiny import write_tiny
from replaymap.training.checkpoints import (
    Card,
    drop_other_checkpoints,
    newest_checkpoint,
    publish,
    read_card,
)
from replaymap.training.grpo import GrpoSteps
from replaymap.training.learner import Learner
from replaymap.training.metrics import Journal, Tally
from replaymap.training.plan import Plan
from replaymap.training.ranks import Ranks, join_ranks
from replaymap.training.sft import SftSteps

log = logging.getLogger(__name__)

T = TypeVar("T")
Step = Callable[[Sequence[Any], float, int, Tally], None]
"""Takes the batch, the learning rate, the step's seed and its tally."""


def train(plan: Plan, ranks: Ranks | None = None) -> Path:
    """Gives the final model's folder."""
    ranks = ranks or join_ranks()
    model = starting_model(plan, ranks)
    for stage in plan.stages:
        model = str(run_stage(plan, stage, model, ranks))
    return Path(model)


def run_stage(plan: Plan, stage: str, source: str, ranks: Ranks) -> Path:
    recipe, folder, step_count = plan.recipe, plan.out / stage, plan.step_count(stage)
    settings, parent = getattr(recipe, stage), read_card(Path(source))
    card = Card(
        snapshot=plan.backend.snapshot.version if plan.backend else None,
        settings=plan.settings(stage) | {"ranks": ranks.count},
        tasks=sorted(plan.task_hashes(stage).union(parent.tasks if parent else ())),
    )
    checkpoint, done = newest_checkpoint(folder, card) or (None, 0)
    finished = read_card(folder / "model")
    if finished and finished.step >= max(step_count, done):
        log.info("%s has had its %d steps", folder, finished.step)
        return folder / "model"

    folder.mkdir(parents=True, exist_ok=True)
    model = open_model(source, recipe.max_pixels)
    with contextlib.ExitStack() as stack:
        learner = Learner(model, recipe.engine, settings, ranks, seed=recipe.seed)
        stack.callback(learner.close)
        if checkpoint:
            log.info("Resuming from %s", checkpoint)
            learner.load_state(checkpoint)
        take_step = _steps(plan, stage, learner)
        journal = Journal(folder, done, step_count) if ranks.leads else None
        stack.callback(journal.close if journal else lambda: None)
        for step in range(done, step_count):
            tally, rate = Tally(), settings.rate_at(step, step_count)
            batch = batch_at(plan.items(stage), step, settings.batch, recipe.seed)
            with tally.phase("step"):
                take_step(batch, rate, recipe.seed << 32 | step, tally)
            measures = Tally.merged(ranks.gather([tally])) | {"learning_rate": rate}
            card = msgspec.structs.replace(card, step=(done := step + 1))
            if journal:
                journal.write(done, measures)
            if done % settings.save_every == 0 or done == step_count:
                publish(
                    checkpoint := folder / f"checkpoint-{done}", learner.save_state, card, ranks
                )
                if ranks.leads:
                    drop_other_checkpoints(checkpoint)
        publish(
            folder / "model", learner.save_model, msgspec.structs.replace(card, step=done), ranks
        )
    return folder / "model"


def _steps(plan: Plan, stage: str, learner: Learner) -> Step:
    recipe = plan.recipe
    if stage == "sft":
        assert recipe.sft
        return SftSteps(recipe.sft, learner)
    assert recipe.grpo
    assert plan.backend
    return GrpoSteps(recipe.grpo, learner, plan.backend, plan.out / "misses.jsonl")


def batch_at(items: Sequence[T], step: int, size: int, seed: int) -> list[T]:
    """A step's part of an endless run of shuffled epochs. A resumed run needs no state for it."""
    places = (divmod(place, len(items)) for place in range(step * size, (step + 1) * size))
    return [items[_shuffled(len(items), seed, epoch)[index]] for epoch, index in places]


@functools.lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> list[int]:
    return random.Random(f"{seed} {epoch}").sample(range(count), count)


def starting_model(plan: Plan, ranks: Ranks) -> str:
    """`tiny:FAMILY` is made here, with a vocabulary from the recipe's own text."""
    family = plan.recipe.tiny_family
    if family is None:
        return plan.recipe.model
    folder = plan.out / "tiny"
    # It is the start of whatever was saved, and `run_stage` refuses that if the recipe changed.
    if ranks.leads and not any(plan.out.glob(f"*/*/{TRAINED_ON}")):
        write_tiny(family, folder, seed=plan.recipe.seed, texts=plan.texts)
    ranks.wait()
    return str(folder)
