"""The page of a training run, finished or not: its curves, and links to its episodes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final
from urllib.parse import quote

import msgspec
import numpy as np

from replaymap.evaluation.runs import HASHES, open_run
from replaymap.files import write_whole
from replaymap.models.provenance import read_info
from replaymap.reports.page import render_page
from replaymap.reports.run import run_page
from replaymap.scoring.metrics import RADII_M
from replaymap.snapshot.store import Snapshot
from replaymap.training.metrics import EVAL_LOG, STEP_LOG, Row, best_evaluation, read_log
from replaymap.training.run_folders import EPISODES, EVAL, numbered

_STAGES: Final = ("sft", "grpo")
_MOST_LINKED_STEPS: Final = 8
_ACCURACY: Final = {name: f"accuracy/{name}" for name in RADII_M}
_SOURCES: Final = {name: name for name in ("miss", "simulated", "recorded")}
_WASTE: Final = {"flat groups": "flat_groups", "tool errors": "tool_errors"}


class Curve(msgspec.Struct, frozen=True):
    title: str
    x: list[float]
    series: dict[str, list[float]]
    is_share: bool


def is_training_run(path: Path) -> bool:
    return any((path / stage / STEP_LOG).is_file() for stage in _STAGES)


def training_page(out: Path, path: Path, snapshot: Snapshot | None) -> bytes:
    """The page for `path`. Those that it links to are written to a folder of that name's stem."""
    grpo, best = out / "grpo", best_evaluation(out / "grpo")
    logs = {stage: read_log(out / stage) for stage in _STAGES}
    steps, held_out = logs["grpo"], read_log(grpo, EVAL_LOG)
    curves = {
        "Held-out tasks": [*_outcome_curves(held_out)],
        "GRPO": [*_outcome_curves(steps), *_behaviour_curves(steps)],
        "SFT": [*_curve("Loss", logs["sft"], {"loss": "loss"})],
    }
    links = {
        "Held-out tasks": [*_links(grpo / EVAL, best and best["step"], path, snapshot)],
        "GRPO": [*_links(grpo / EPISODES, None, path, snapshot)],
        "SFT": [],
    }
    return render_page(
        "training.html",
        title=out.resolve().name,
        progress=[_progress(out / stage, rows) for stage, rows in logs.items() if rows],
        steps=steps,
        held_out=held_out,
        best=best,
        links=links,
        data={heading: some for heading, some in curves.items() if some},
    )


def _progress(stage: Path, rows: Sequence[Row]) -> str:
    info, step = read_info(stage / "model"), rows[-1]["step"]
    state = "finished" if info and info.step == step else "not finished,"
    return f"{stage.name.upper()} {state} at step {step:,}"


def _outcome_curves(rows: Sequence[Row]) -> Iterator[Curve]:
    yield from _curve("Reward", rows, {"reward": "reward"} | _family(rows, "reward"))
    yield from _curve("Accuracy by distance", rows, _ACCURACY, is_share=True)
    yield from _curve("Turns per episode", rows, {"turns": "turns"})


def _behaviour_curves(rows: Sequence[Row]) -> Iterator[Curve]:
    yield from _curve("Tool calls per episode", rows, _family(rows, "tools"))
    yield from _curve("Map requests, by source", rows, _SOURCES, is_share=True)
    yield from _curve("How episodes ended", rows, _family(rows, "stop"), is_share=True)
    yield from _curve("Entropy, in nats per token", rows, {"entropy": "entropy"})
    if any(row.get("kl") for row in rows):  # It is measured only with a KL term.
        yield from _curve("KL to the starting model", rows, {"KL": "kl"})
    yield from _curve("Flat groups and tool errors", rows, _WASTE, is_share=True)
    yield from _curve("Gradient norm", rows, {"norm": "grad_norm"})


def _family(rows: Sequence[Row], prefix: str) -> dict[str, str]:
    """The metrics `prefix/NAME` that are not always 0, by name."""
    keys = {key for row in rows for key in row if key.startswith(f"{prefix}/") and row[key]}
    return {key.partition("/")[2]: key for key in sorted(keys)}


def _curve(
    title: str, rows: Sequence[Row], keys: Mapping[str, str], *, is_share: bool = False
) -> Iterator[Curve]:
    """Over the steps that have any of these metrics. Yields nothing if none has."""
    if rows := [row for row in rows if any(row.get(key) is not None for key in keys.values())]:
        series = {name: [row.get(key) or 0 for row in rows] for name, key in keys.items()}
        yield Curve(title, [row["step"] for row in rows], series, is_share)


def _links(
    parent: Path, also: object, page: Path, snapshot: Snapshot | None
) -> Iterator[tuple[str, str]]:
    """Writes the pages of some evenly spaced steps, the first and the last among them.

    `also` is one more step. Yields each page's name and URL.
    """
    runs = [(step, folder) for step, folder in numbered(parent) if (folder / HASHES).exists()]
    steps = sorted({step for step, _ in runs})
    spaced = np.linspace(0, len(steps) - 1, min(len(steps), _MOST_LINKED_STEPS)).round()
    chosen = {also, *(steps[int(index)] for index in spaced)}
    for folder in (folder for step, folder in runs if step in chosen):
        relative = f"{page.stem}/{parent.name}-{folder.name}.html"
        run = open_run(folder)
        # In a run that records, each step has a version of its own.
        own = Snapshot(snapshot.folder, run.lock.snapshot) if snapshot else None
        (page.parent / page.stem).mkdir(exist_ok=True)
        write_whole(page.parent / relative, run_page(run, own))
        yield folder.name.replace("-", " "), quote(relative)
