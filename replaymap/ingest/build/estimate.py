"""What a build will take: downloads, disk and time."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from rich.filesize import decimal

from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.ingest.build.layers import LayerPlan
from replaymap.ingest.build.work import WorkFolder

BYTES_PER_S: Final = 100e6 / 8
_REQUEST_S: Final = 0.2
_SPARE_BYTES: Final = 64 * 2**20
"""For the towns, manifests, and files being written."""


@dataclass(frozen=True)
class LayerEstimate:
    source: str
    release: str
    note: str
    terms: dict[str, Terms]
    """By origin."""
    download_bytes: int
    """What is not fetched yet."""
    stored_bytes: int
    index_bytes: int
    """In the cache folder, where indexes are made on first use."""
    seconds: int


@dataclass(frozen=True)
class BuildEstimate:
    region: str
    layers: dict[str, LayerEstimate]
    download_bytes: int
    disk_bytes: int
    """The most that the build adds to the snapshot's disk, with downloads that it then deletes."""
    free_bytes: int
    index_bytes: int
    seconds: int
    workers: int


def estimate_of(
    region: str, layers: Mapping[str, LayerPlan], work: WorkFolder, snapshot: Path, workers: int
) -> BuildEstimate:
    estimates, scratch = {}, []
    for name, layer in layers.items():
        left = [job for job in layer.jobs if not work.shard(job).exists]
        missing = [job.size - work.fetched_bytes(job) for job in left]
        size, at_once = sum(job.size for job in left), max(1, min(workers, len(left)))
        cpu_s = size / 1e6 * layer.cost.cpu_s_per_mb / (workers if layer.has_followers else at_once)
        requests = layer.requests * len(left) / max(1, len(layer.jobs))
        waiting_s = requests * _REQUEST_S / min(at_once, layer.most_at_once)
        scratch += missing
        estimates[name] = LayerEstimate(
            source=layer.source.name if layer.source else "geonames",
            release=layer.release,
            note=layer.note,
            terms=layer.terms,
            download_bytes=sum(missing),
            stored_bytes=round(size * layer.cost.stored),
            index_bytes=round(sum(job.size for job in layer.jobs) * layer.cost.indexed),
            seconds=round(max(sum(missing) / BYTES_PER_S, waiting_s) + cpu_s),
        )
    every = estimates.values()
    # A job's download is deleted when it ends, and Parquet is copied once on the way.
    scratch_bytes = 2 * sum(sorted(scratch)[-workers:])
    nearest = next(path for path in (snapshot, *snapshot.parents) if path.exists())
    return BuildEstimate(
        region,
        estimates,
        download_bytes=sum(each.download_bytes for each in every),
        disk_bytes=sum(each.stored_bytes for each in every) + scratch_bytes + _SPARE_BYTES,
        free_bytes=shutil.disk_usage(nearest).free,
        index_bytes=sum(each.index_bytes for each in every),
        seconds=sum(each.seconds for each in every),
        workers=workers,
    )


def require_disk(estimate: BuildEstimate) -> None:
    if estimate.disk_bytes > estimate.free_bytes:
        raise InputError(
            f"this build needs about {decimal(estimate.disk_bytes)} of disk, and "
            f"{decimal(estimate.free_bytes)} are free: make room, or choose fewer --layers"
        )
