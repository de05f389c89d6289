"""Each step's metrics, and their logs: JSONL, TensorBoard, Weights & Biases and the terminal."""

import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.agent.episode import Episode, Stop
from replaymap.core.messages import Source
from replaymap.errors import input_errors, needs_extra
from replaymap.files import write_whole
from replaymap.scoring.metrics import RADII_M
from replaymap.training.recipe import Wandb
from replaymap.training.task_specs import TaskSpec

log = logging.getLogger(__name__)

STEP_LOG: Final = "log.jsonl"
EVAL_LOG: Final = "eval.jsonl"

Row = dict[str, float]
"""A line of a log: `step`, and the metrics."""

_SHOWN_OF_EVAL = ("reward", "accuracy/500m", "accuracy/25km", "turns", "miss")
_SHOWN = ("reward", "loss", "kl", "flat_groups", "turns", "tool_errors", "miss", "logprob_gap")


class Metrics:
    """One rank's sums during one step."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: dict[str, float] = defaultdict(float)

    def add(self, name: str, total: float, count: int = 1) -> None:
        """Adds to a metric that is a mean over all ranks."""
        self._sums[name] += total
        self._counts[name] += count

    def add_total(self, name: str, part: float) -> None:
        """Adds to a metric that is a sum over all ranks."""
        self._sums[name] += part

    def add_episode(self, episode: Episode, spec: TaskSpec, logprobs: Sequence[float] = ()) -> None:
        """`logprobs` are the sampler's, of the tokens that the policy wrote."""
        self.add("reward", episode.reward)
        for name, value in episode.rewards.items():
            self.add(f"reward/{name}", value)
        self.add("turns", len(episode.turns))
        if logprobs:
            self.add("reply_tokens", len(logprobs))
            # The mean of -log p over tokens that were drawn from p estimates its entropy.
            self.add("entropy", -sum(logprobs), len(logprobs))
        if truth := spec.task.truth:
            point = episode.guess and episode.guess.point
            for name, radius_m in RADII_M.items():
                self.add(f"accuracy/{name}", bool(point and point.distance_m(truth) < radius_m))
        called = [turn.call.name for turn in episode.turns if turn.call and turn.observation]
        for name in spec.system.tool_keys:
            self.add(f"tools/{name}", called.count(name))
        for stop in Stop:
            self.add(f"stop/{stop}", episode.stop is stop)
        for observation in episode.observations:
            self.add("tool_errors", observation.error)
        for call in episode.receipts:
            for source in (Source.RECORDED, Source.SIMULATED, Source.MISS):
                self.add(source.value, call.source is source)

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Times a phase. Its metric is the mean over ranks of each one's total time."""
        starts = time.perf_counter(), time.process_time()
        yield
        ends = time.perf_counter(), time.process_time()
        for clock, start, end in zip(("seconds", "cpu_seconds"), starts, ends, strict=True):
            self._sums[f"{clock}/{name}"] += end - start
            self._counts[f"{clock}/{name}"] = 1

    @staticmethod
    def merged(by_rank: Sequence["Metrics"]) -> dict[str, float]:
        return {
            name: sum(metrics._sums.get(name, 0) for metrics in by_rank)
            / (sum(metrics._counts.get(name, 0) for metrics in by_rank) or 1)
            for name in sorted({name for metrics in by_rank for name in metrics._sums})
        }


class MetricsLog(contextlib.AbstractContextManager["MetricsLog"]):
    """A stage's logs. Steps after `done`, which an interrupted run will take again, are dropped.

    `config` describes the run to Weights & Biases.
    """

    def __init__(
        self, folder: Path, done: int, step_count: int, wandb: Wandb | None, config: dict[str, Any]
    ) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._folder, self._step_count = folder, step_count
        folder.mkdir(exist_ok=True)
        self._wandb = _start_wandb(wandb, folder, config) if wandb else None
        for name in (STEP_LOG, EVAL_LOG):
            if name == STEP_LOG or (folder / name).exists():
                kept = [row for row in read_log(folder, name) if done and row["step"] <= done]
                write_whole(folder / name, msgspec.json.Encoder().encode_lines(kept))
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=done and done + 1)

    def write(self, step: int, values: Row) -> None:
        self._append(STEP_LOG, step, values)
        shown, seconds = _shown(values, _SHOWN), values["seconds/step"]
        log.info("%s %d/%d  %s  %.1f s", self._folder.name, step, self._step_count, shown, seconds)

    def write_evaluation(self, step: int, values: Row) -> None:
        self._append(EVAL_LOG, step, values, prefix="eval/")
        log.info("held-out at step %d  %s", step, _shown(values, _SHOWN_OF_EVAL))

    def _append(self, file_name: str, step: int, values: Row, prefix: str = "") -> None:
        with (self._folder / file_name).open("ab") as file:
            file.write(msgspec.json.encode({"step": step} | values) + b"\n")
        scalars = {prefix + name: value for name, value in values.items()}
        for name, value in scalars.items():
            self._board.add_scalar(name, value, step)
        if self._wandb:
            self._wandb.log({"step": step} | scalars)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._board.close()
        if self._wandb:
            self._wandb.finish(exit_code=int(kind is not None))


def _start_wandb(settings: Wandb, folder: Path, config: dict[str, Any]) -> Any:
    """A new run at each start, as W&B can't take steps back. A group joins those of one `out`."""
    with needs_extra("wandb"):
        import wandb

    group, stage = folder.resolve().parts[-2:]
    with input_errors("Weights & Biases did not start", wandb.Error):
        run = wandb.init(
            settings.entity, settings.project, folder, group=group, job_type=stage, config=config
        )
    run.define_metric("*", step_metric="step")
    return run


def _shown(values: Row, names: Sequence[str]) -> str:
    return "  ".join(f"{name} {values[name]:.3g}" for name in names if name in values)


def read_log(folder: Path, name: str = STEP_LOG) -> list[Row]:
    """The rows of a log of the stage in this folder, less one that is still being written."""
    path = folder / name
    lines = path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""
    with input_errors(f"{path} is damaged"):
        # JSON has no NaN, so the loss of a step that diverged is null.
        rows: list[Any] = msgspec.json.Decoder(dict[str, int | float | None]).decode_lines(lines)
    return rows


def best_evaluation(folder: Path) -> Row | None:
    """That with the highest held-out reward after any training, and the latest of equals."""
    trained = (row for row in read_log(folder, EVAL_LOG) if row["step"])
    return max(trained, key=lambda row: (row["reward"], row["step"]), default=None)
