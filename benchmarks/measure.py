"""What the benchmarks share: timing, fresh processes and Markdown tables."""

import multiprocessing
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def cpu_us_each(call: Callable[[T], object], inputs: Sequence[T], rounds: int = 5) -> float:
    """CPU time for one call: the median over rounds, each on inputs of its own."""
    times = []
    for start in range(rounds):
        share = inputs[start::rounds]
        before = time.process_time()
        for item in share:
            call(item)
        times.append((time.process_time() - before) / len(share) * 1e6)
    return statistics.median(times)


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def memory_mb(field: str = "RssAnon", pid: int | str = "self") -> float:
    """A figure from /proc/PID/status. RssAnon is what no file backs; VmHWM is the peak."""
    match = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert match
    return int(match[1]) / 1024


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
