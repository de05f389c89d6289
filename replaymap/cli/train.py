"""The command that trains a model."""

import logging
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replaymap.cli import flags
from replaymap.cli.app import app, show, table
from replaymap.cli.flags import option, pairs
from replaymap.errors import InputError, needs_extra

if TYPE_CHECKING:
    from replaymap.training.plan import TrainingPlan


@app.command()
def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML file, such as train/cpu.toml.")],
    changes: Annotated[
        list[str] | None, option("KEY=VALUE", "Change a key, such as grpo.steps=10.", "--set")
    ] = None,
    estimate: Annotated[
        int | None,
        option("RANKS", "Only check the recipe, and estimate each rank's memory.", min=1),
    ] = None,
    gpu_gb: Annotated[
        int | None, option("GB", "With --estimate, fail unless it fits GPUs of this size.", min=1)
    ] = None,
    rendezvous: Annotated[
        str | None, option("URL", "Where ranks meet, such as file:///shared/new-file.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Train a model by SFT, GRPO or both, against a snapshot. Run it again to resume."""
    from replaymap.training.plan import load_plan

    if gpu_gb and not estimate:
        raise InputError("--gpu-gb checks an estimate: add --estimate RANKS")
    plan = load_plan(recipe, pairs(changes, "--set KEY=VALUE"))
    _quiet_deepspeed()
    with needs_extra("train"):
        from replaymap.training import trainer
        from replaymap.training.ranks import join_ranks

    if estimate:
        _show_estimate(plan, estimate, gpu_gb, as_json=as_json)
        return
    model = trainer.train(plan, ranks := join_ranks(rendezvous))
    if ranks.is_main:
        show({"model": model, "no_data": plan.no_data}, f"The model is in {model}", as_json=as_json)


def _quiet_deepspeed() -> None:
    """From its import on, it writes notices to standard output, and warns about its own code."""
    logging.getLogger("DeepSpeed").addFilter(lambda record: record.levelno >= logging.ERROR)
    warnings.filterwarnings("ignore", r"`torch\.distributed\.\w+` is deprecated", FutureWarning)


def _show_estimate(
    plan: "TrainingPlan", rank_count: int, gpu_gb: int | None, *, as_json: bool
) -> None:
    from replaymap.agent.data_gaps import log_gaps
    from replaymap.training.memory import gpu_fit, plan_memory

    memory = plan_memory(plan, rank_count)
    log_gaps(plan.no_data)
    steps = {stage: plan.step_count(stage) for stage in plan.recipe.stages}
    rows = [
        *((f"Steps of {stage.upper()}", f"{count:,}") for stage, count in steps.items()),
        ("Parameters", f"{memory.parameters:,}, of which {memory.trained_parameters:,} trained"),
        ("Device, learning", f"{memory.learning_gib} GiB a rank"),
        ("Device, sampling", f"{memory.sampling_gib} GiB a rank"),
        ("Host", f"{memory.host_gib} GiB a rank"),
    ]
    if fit := gpu_fit(plan.recipe, memory, gpu_gb) if gpu_gb else None:
        if fit.vllm_cache_tokens is not None:
            rows.append(("vLLM's KV cache", f"{fit.vllm_cache_tokens:,} tokens a rank"))
        verdicts = [f"does not fit: {problem}" for problem in fit.problems] or ["fits"]
        rows += [(f"On {gpu_gb} GB", verdict) for verdict in verdicts]
    show({"steps": steps, "memory": memory, "fit": fit}, table(rows), as_json=as_json)
    if fit and fit.problems:
        raise typer.Exit(1)
