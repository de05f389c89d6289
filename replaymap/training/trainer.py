"""Runs a recipe: SFT, then GRPO from SFT's model, each resuming where it stopped."""

import contextlib
import functools
import logging
import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from replaymap.agent.data_gaps import log_gaps
from replaymap.errors import InputError, ReplaymapError
from replaymap.models.folders import open_model_folder
from replaymap.models.provenance import INFO_FILE, CheckpointInfo, read_info
from replaymap.models.tiny import write_tiny
from replaymap.training.checkpoints import (
    check_resumable,
    check_same,
    check_shared,
    claimed,
    discard_after,
    link_best,
    newest_checkpoint,
    prune_models,
    publish,
    save_checkpoint,
)
from replaymap.training.grpo import GrpoSteps
from replaymap.training.learner import Learner
from replaymap.training.metrics import Metrics, MetricsLog
from replaymap.training.monitor import Monitor
from replaymap.training.plan import TrainingPlan
from replaymap.training.ranks import Ranks, join_ranks
from replaymap.training.recipe import Grpo, Stage
from replaymap.training.recording import TrainingBackend, read_state
from replaymap.training.sft import SftSteps

log = logging.getLogger(__name__)

T = TypeVar("T")


class DivergedError(ReplaymapError):
    """The loss or the gradient is NaN or infinite. The last checkpoint is kept."""

    exit_status = 1


def train(plan: TrainingPlan, ranks: Ranks | None = None) -> Path:
    """Runs or resumes every stage, and returns the final model's folder."""
    ranks, stages = ranks or join_ranks(), plan.recipe.stages
    with claimed(plan.out) if ranks.is_main else contextlib.nullcontext():
        check_shared(plan.out, _checkpoint_info(plan, [*stages][-1], ranks), ranks)
        # Before any stage runs, as a later stage's checkpoints stand on an earlier one's model.
        for stage, settings in stages.items():
            check_same(plan.out / stage, _checkpoint_info(plan, stage, ranks))
            check_resumable(plan.out / stage, settings, plan.step_count(stage))
        model = starting_model(plan, ranks)
        needs_vision = any(not spec.task.clue for spec in plan.task_specs + plan.held_out)
        if needs_vision and not open_model_folder(model).chat.image_processor:
            raise InputError(f"{model} reads no images, and some GRPO tasks have no text clue")
        if ranks.is_main:
            log_gaps(plan.no_data)
        for stage in stages:
            run_stage(plan, stage, model, ranks)
            ranks.free_memory()
            model = str(plan.out / stage / "model")
        if ranks.is_main and (state := read_state(plan.out)):
            log.info("%s live calls. Version %s has them.", f"{state.calls:,}", state.version[:12])
    return Path(model)


def run_stage(plan: TrainingPlan, stage: str, source: str, ranks: Ranks) -> None:
    recipe, folder, step_count = plan.recipe, plan.out / stage, plan.step_count(stage)
    settings = recipe.stages[stage]
    checkpoint, done = newest_checkpoint(folder)
    if (finished := read_info(folder / "model")) and finished.step >= max(step_count, done):
        log.info("%s is finished, at step %d.", folder, finished.step)
        return
    info = _checkpoint_info(plan, stage, ranks, read_info(source))
    model = open_model_folder(source, recipe.max_pixels)

    with contextlib.ExitStack() as stack:
        logs = None
        if ranks.is_main:
            logs = MetricsLog(folder, done, step_count, recipe.wandb, info.settings)
            stack.enter_context(logs)
            discard_after(folder, done)
        ranks.wait()
        learner = Learner(model, recipe.engine, settings, ranks, seed=recipe.seed)
        stack.callback(learner.close)
        if checkpoint:
            log.info("Resuming from %s.", checkpoint)
            learner.load_state(checkpoint)
        take_step: SftSteps | GrpoSteps
        if isinstance(settings, Grpo):
            assert plan.backend
            backend = TrainingBackend(plan.backend, ranks)
            if plan.live and settings.budget:
                backend.go_live(plan.live, settings.budget, plan.out)
            stack.callback(backend.close)
            take_step = GrpoSteps(settings, learner, backend, plan)
            monitor = Monitor(plan, take_step, logs, frozenset(info.tasks))
            if not done:
                monitor.evaluate(0)
        else:
            take_step, monitor = SftSteps(settings, learner), None
        while done < step_count:
            metrics, learning_rate = Metrics(), settings.learning_rate_at(done, step_count)
            batch = batch_at(plan.items(stage), done, settings.batch, recipe.seed)
            with metrics.phase("step"):
                take_step(batch, learning_rate, recipe.seed << 32 | done, metrics)
            done += 1
            values = Metrics.merged(ranks.gather([metrics])) | {"learning_rate": learning_rate}
            if ranks.on_gpu:
                values["peak_gib"] = ranks.peak_gib()
            if logs:
                logs.write(done, values)
            if not math.isfinite(values.get("loss", 0) + values["grad_norm"]):
                raise DivergedError(f"{stage} diverged at step {done}: lower its learning_rate")
            is_best, stop = monitor.after_step(done, values) if monitor else (False, None)
            is_due = bool(stop) or done % settings.save_every == 0 or done == step_count
            _save(folder, learner, settings, replace(info, step=done), is_due=is_due, best=is_best)
            if stop:
                raise stop
        publish(folder / "model", learner.save_model, replace(info, step=done), ranks)


def _save(
    folder: Path, learner: Learner, stage: Stage, info: CheckpointInfo, *, is_due: bool, best: bool
) -> None:
    """Writes a checkpoint if one is due, and a model with it or if this step's is the best."""
    ranks = learner.ranks
    if best or (is_due and stage.keep_models):
        publish(folder / f"model-{info.step}", learner.save_model, info, ranks)
    if best and ranks.is_main:
        link_best(folder)
    if is_due:
        save_checkpoint(folder, learner.save_state, info, ranks)
        if ranks.is_main:
            prune_models(folder, info.step, stage)


def _checkpoint_info(
    plan: TrainingPlan, stage: str, ranks: Ranks, parent: CheckpointInfo | None = None
) -> CheckpointInfo:
    # The starting model may have been trained further since this run began.
    start = read_info(plan.recipe.model)
    return CheckpointInfo(
        snapshot=plan.backend.snapshot.version if plan.backend else None,
        settings=plan.settings(stage) | {"ranks": ranks.count, "model_step": start and start.step},
        tasks=sorted(plan.task_hashes(stage).union(parent.tasks if parent else ())),
    )


def batch_at(items: Sequence[T], step: int, size: int, seed: int) -> list[T]:
    """A step's batch, from an endless series of shuffled epochs. Resuming needs no state."""
    places = (divmod(place, len(items)) for place in range(step * size, (step + 1) * size))
    return [items[_shuffled(len(items), seed, epoch)[index]] for epoch, index in places]


@functools.lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> list[int]:
    return random.Random(f"{seed} {epoch}").sample(range(count), count)


def starting_model(plan: TrainingPlan, ranks: Ranks) -> str:
    """`tiny:FAMILY` is made here, with a vocabulary from the recipe's own text."""
    family = plan.recipe.tiny_family
    if family is None:
        return plan.recipe.model
    folder = plan.out / "tiny"
    # It is the start of whatever was saved, which this recipe has been checked against.
    if ranks.is_main and not any(plan.out.glob(f"*/*/{INFO_FILE}")):
        write_tiny(family, folder, seed=plan.recipe.seed, texts=plan.texts)
    ranks.wait()
    return str(folder)
