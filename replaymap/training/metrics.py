"""Each step's metrics, and their logs: JSONL, TensorBoard and the terminal."""

import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from torch.utils.tensorboard import SummaryWriter

from replaymap.agent.episode import Episode, Stop
from replaymap.core.messages import Source
from replaymap.files import write_whole

log = logging.getLogger(__name__)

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

    def add_episode(self, episode: Episode, reply_tokens: int) -> None:
        self.add("reward", episode.reward)
        for name, value in episode.rewards.items():
            self.add(f"reward/{name}", value)
        self.add("turns", len(episode.turns))
        self.add("reply_tokens", reply_tokens)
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
    """A stage's log. Steps after `done`, which an interrupted run will take again, are dropped."""

    def __init__(self, folder: Path, done: int, step_count: int) -> None:
        self._path, self._step_count = folder / "log.jsonl", step_count
        folder.mkdir(exist_ok=True)
        kept = (
            self._path.read_bytes().splitlines(keepends=True)[:done] if self._path.exists() else []
        )
        write_whole(self._path, b"".join(kept))
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=done + 1)

    def write(self, step: int, values: dict[str, float]) -> None:
        with self._path.open("ab") as file:
            file.write(msgspec.json.encode({"step": step} | values) + b"\n")
        for name, value in values.items():
            self._board.add_scalar(name, value, step)
        shown = "  ".join(f"{name} {values[name]:.3g}" for name in _SHOWN if name in values)
        stage, seconds = self._path.parent.name, values["seconds/step"]
        log.info("%s %d/%d  %s  %.1f s", stage, step, self._step_count, shown, seconds)

    def __exit__(self, *_: object) -> None:
        self._board.close()


def read_log(folder: Path) -> list[dict[str, float]]:
    """The metrics of each step of the stage in this folder."""
    return msgspec.json.Decoder().decode_lines((folder / "log.jsonl").read_bytes())
