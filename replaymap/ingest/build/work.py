"""A build's work in progress: its folder, and running the jobs that it still lacks."""

import concurrent.futures
import contextlib
import logging
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from filelock import FileLock

from replaymap.errors import InputError, ReplaymapError
from replaymap.ingest.build.jobs import BuildJob
from replaymap.ingest.build.layers import LayerPlan
from replaymap.snapshot.manifest import Folder
from replaymap.sources.remote import Downloads, SourceChangedError, shown

_PROGRESS_EVERY_S: Final = 1.0


@dataclass(frozen=True)
class WorkFolder:
    path: Path

    def shard(self, job: BuildJob) -> Folder:
        """A job is done when this has a version."""
        return Folder(self.path / "shards" / job.name)

    def downloads(self, job: BuildJob) -> Path:
        return self.path / "downloads" / job.name

    def jobs_of(self, layer: LayerPlan) -> Iterator[BuildJob]:
        """In order, with those that follow from the ones that are done."""
        for job in layer.jobs:
            yield job
            if (shard := self.shard(job)).exists:
                yield from job.followers(shard.path)

    def fetched_bytes(self, job: BuildJob) -> int:
        """Of a job that is not done."""
        total = 0
        with contextlib.suppress(OSError):  # It may finish just now.
            for path in self.downloads(job).rglob("*"):
                total += path.stat().st_size if path.is_file() else 0
        return min(total, job.size)

    def run(self, job: BuildJob, catalogues: Path | None) -> None:
        """Runs in a worker, which may be on another machine."""
        if not self.path.is_dir():
            raise InputError(f"{self.path} is not there: every node must see the snapshot's folder")
        os.environ["REPLAYMAP_WORKERS"] = "1"  # The other cores have jobs of their own.
        logging.getLogger("replaymap").setLevel(logging.ERROR)  # Each extract leaves objects out.
        shard, downloads = self.shard(job), self.downloads(job)
        shard.path.mkdir(parents=True, exist_ok=True)
        with FileLock(shard.path / ".lock"):  # A killed build's worker may outlive it.
            if not shard.exists:
                job.run(shard.path, Downloads(downloads, shared=catalogues))
            shutil.rmtree(downloads, ignore_errors=True)


def run_jobs(
    work: WorkFolder,
    layers: Mapping[str, LayerPlan],
    executor: Executor,
    in_flight: int,
    on_progress: Callable[[int, int], None],
) -> None:
    """A source that fails stops only its own layer. The first failure is raised at the end."""
    waiting = {name: deque[BuildJob]() for name in layers}
    running: dict[Future[None], tuple[str, BuildJob]] = {}
    failures: list[Exception] = []
    done = total = 0
    for name, layer in layers.items():
        for job in work.jobs_of(layer):
            total += _weight(job)
            if work.shard(job).exists:
                done += _weight(job)
            else:
                waiting[name].append(job)
    try:
        while running or any(waiting.values()):
            # The layers that run few jobs at once go first, as they take longest.
            for name in sorted(layers, key=lambda name: layers[name].most_at_once):
                room = layers[name].most_at_once - sum(name == each for each, _ in running.values())
                for _ in range(min(room, in_flight - len(running), len(waiting[name]))):
                    job, source = waiting[name].popleft(), layers[name].source
                    future = executor.submit(
                        work.run, job, source.downloads.folder if source else None
                    )
                    running[future] = name, job
            ended, _ = concurrent.futures.wait(running, _PROGRESS_EVERY_S, "FIRST_COMPLETED")
            for future in ended:
                name, job = running.pop(future)
                try:
                    future.result()
                except ReplaymapError as error:
                    failures.append(_after_failure(name, layers[name], job, error))
                    # Each other file that has changed fails at once, and is then forgotten too.
                    if not isinstance(error, SourceChangedError):
                        waiting[name].clear()
                    continue
                followers = job.followers(work.shard(job).path)
                waiting[name].extend(followers)
                done, total = done + _weight(job), total + sum(map(_weight, followers))
            fetched = sum(work.fetched_bytes(job) for _, job in running.values())
            on_progress(done + fetched // 2, total)
    finally:
        for future in running:
            future.cancel()
    if failures:
        raise failures[0]


def _weight(job: BuildJob) -> int:
    return job.size or 2**23


def _after_failure(
    name: str, layer: LayerPlan, job: BuildJob, error: ReplaymapError
) -> ReplaymapError:
    """Lets the next attempt see a repaired or newer file, and says which one failed."""
    subject = f"the layer {name}"
    if layer.source and job.file and isinstance(error, InputError | SourceChangedError):
        layer.source.forget_version(job.file)
        if isinstance(error, SourceChangedError):
            layer.source.forget_catalogues()
        elif shown(job.file.url) not in str(error):
            subject += f", from {shown(job.file.url)}"
    return type(error)(f"{subject}: {error}")
