"""A large snapshot of recordings: building it, opening it, adding to it, and serving it hard.

python -m benchmarks.scale [RECORDINGS...]
"""

import random
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import replaymap
from benchmarks.measure import in_fresh_process, memory_mb, print_table
from benchmarks.recordings import HOST, recordings, url, write_snapshot
from benchmarks.servers import load, replaymap_server


def answer(snapshot: Path, number: int) -> None:
    reply = replaymap.ReplayBackend(snapshot, strict=True).send(replaymap.Request(url(number)))
    assert reply.source == "recorded"


def add(snapshot: Path, numbers: range) -> tuple[float, float]:
    """CPU seconds and peak memory to scrub recordings, commit and index them, and answer once."""
    inventing_s = 0.0

    def invented() -> Iterator[tuple[str, replaymap.Reply]]:
        nonlocal inventing_s
        for start in range(0, len(numbers), 1000):
            began = time.process_time()
            batch = list(recordings(numbers[start : start + 1000]))
            inventing_s += time.process_time() - began
            yield from batch

    before = time.process_time()
    write_snapshot(snapshot, invented())
    answer(snapshot, numbers[0])
    return time.process_time() - before - inventing_s, memory_mb("VmHWM")


def open_ms(snapshot: Path) -> float:
    assert replaymap.ReplayBackend  # Imports are not timed.
    before = time.perf_counter()
    answer(snapshot, 0)
    return (time.perf_counter() - before) * 1e3


def under_load(snapshot: Path, count: int) -> tuple[float, ...]:
    """The rate over a minute with 256 clients, and the second worker's own memory every 10 s."""
    numbers = random.Random(0).sample(range(count), min(count, 200_000))
    paths = [url(number).replace(HOST, "/nominatim") for number in numbers]
    with replaymap_server(snapshot, "--workers", "2") as server, ThreadPoolExecutor() as pool:
        worker: psutil.Process = server.processes[0].children()[0]
        loading, readings = pool.submit(load, server, paths, 60, connections=256), []
        for _ in range(6):
            time.sleep(10)
            readings.append(memory_mb(pid=worker.pid))
        return loading.result()[0], *readings


def main(counts: list[int], folder: Path) -> None:
    rows = []
    for count in counts:
        snapshot = folder / str(count)
        build_s, peak_mb = in_fresh_process(add, snapshot, range(count))
        more_s, _ = in_fresh_process(add, snapshot, range(count, count + 1000))
        rows.append((count, build_s, peak_mb, in_fresh_process(open_ms, snapshot), more_s))
    header = ("Recordings", "Build, s", "Peak, MB", "Later open, ms", "Adding 1,000, s")
    print_table("Recordings at scale", header, rows)
    header_load = ("Requests a second", *(f"MB at {10 * n} s" for n in range(1, 7)))
    print_table("256 clients", header_load, [under_load(snapshot, counts[-1])])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(list(map(int, sys.argv[1:])) or [100_000, 1_000_000], Path(scratch))
