"""Planning a build, running its jobs, and committing their shards as one version.

Until the commit, all that is fetched and made waits in the snapshot's `.build` folder.
"""

import contextlib
import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

import msgspec
from filelock import FileLock, Timeout

from replaymap.agent.task import Task
from replaymap.backends.recording import storable_rows
from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.files import write_whole
from replaymap.ingest.areas import Area
from replaymap.ingest.build.estimate import BuildEstimate, estimate_of, require_disk
from replaymap.ingest.build.layers import LAYERS, LayerPlan, Planner
from replaymap.ingest.build.regions import Geofabrik, Region
from replaymap.ingest.build.source import SOURCES, SourceServer
from replaymap.ingest.build.work import WorkFolder, run_jobs
from replaymap.parallel import process_pool, worker_count
from replaymap.snapshot.commit import commit_journal, commit_shards, writable
from replaymap.snapshot.manifest import Folder, short_hash
from replaymap.snapshot.store import SnapshotName
from replaymap.sources.remote import SourceChangedError

log = logging.getLogger(__name__)

_WORK: Final = ".build"
_BUILT: Final = "built"
_LOCK: Final = "lock"


@dataclass(frozen=True)
class BuildSpec:
    """What to build. Give one of `regions`, `area` and `tasks`."""

    regions: Sequence[str] = ()
    """`world`, countries, or Geofabrik's regions."""
    area: Area | None = None
    tasks: Sequence[Task] = ()
    """Stand for the whole of the countries that they are in."""
    layers: Sequence[str] = tuple(LAYERS)
    upstreams: Mapping[str, str] = field(default_factory=dict)
    """Mirrors, by source."""
    satellite_zoom: int | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.regions, self.area, self.tasks))) != 1:
            raise InputError("say where, with one of --region NAME, --area W,S,E,N or --tasks FILE")
        for kind, given, known in (
            ("layer", self.layers or [""], LAYERS),
            ("source", self.upstreams, SOURCES),
        ):
            if unknown := [name for name in given if name not in known]:
                raise InputError(f"no {kind} is called {unknown[0]!r}: use {', '.join(known)}")


@dataclass(frozen=True)
class Build:
    version: str
    changed: bool
    region: str
    read: dict[str, dict[str, int]]
    """Rows by layer, then by table. A layer that the snapshot had already is absent."""


def estimate_build(
    snapshot: SnapshotName, spec: BuildSpec, workers: int | None = None
) -> BuildEstimate:
    """What `build` has yet to do. It reads the sources' catalogues, and writes no snapshot."""
    folder = writable(snapshot)
    work = WorkFolder(folder.path / _WORK)
    with tempfile.TemporaryDirectory() as temporary:
        sources = Path(temporary, "sources")
        if (work.path / sources.name).exists():  # An unfinished build's releases are pinned.
            shutil.copytree(work.path / sources.name, sources)
        region, layers = _plan(spec, sources)
    built = _built(folder)
    layers = {n: replace(x, jobs=()) if _key(x) in built else x for n, x in layers.items()}
    return estimate_of(region.name, layers, work, folder.path, workers or worker_count())


def build(
    snapshot: SnapshotName,
    spec: BuildSpec,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Build:
    """Commits every layer as one version. After any failure, the same call resumes.

    Args:
        snapshot: A folder, which is made if it is new.
        spec: The region, the layers and any mirrors.
        executor: Runs the jobs in other processes, which must see the folder. Default: all cores.
        workers: How many jobs run at once. It does not change the version's id.
        on_progress: Is given the work done and the total, about once a second.

    Raises:
        InputError: If the region is unknown, a source's file is bad, or the disk is too small.
        ProviderError: If a source can't be reached, or changes while it is read.
    """
    folder, workers = writable(snapshot), workers or worker_count()
    with _work_folder(folder) as work:
        region, planned = _plan(spec, work.path / "sources")
        built = _built(folder)
        layers = {name: layer for name, layer in planned.items() if _key(layer) not in built}
        _terms(folder, layers)  # Refuses a clash before any work.
        require_disk(estimate_of(region.name, layers, work, folder.path, workers))
        with contextlib.nullcontext(executor) if executor else process_pool(workers) as pool:
            run_jobs(work, layers, pool, workers, on_progress)

        shards = {name: list(map(work.shard, work.jobs_of(each))) for name, each in layers.items()}
        read = {name: _counts(shards[name]) for name in layers}
        for name in (name for name in layers if not read[name]):
            log.warning("The layer %s has nothing in this region.", name)
        commit_journal(snapshot, storable_rows)  # First, so that the build is the later word.
        done = commit_shards(
            snapshot,
            [shard for name in layers for shard in shards[name]],
            message=f"Build {region.name[:100]}",
            terms=_terms(folder, layers),  # Anew, as others may have imported rows meanwhile.
        )
        keys = sorted(built | {_key(each) for each in layers.values() if _shows_changes(each)})
        write_whole(work.path / _BUILT, " ".join((done.version, *keys)).encode())
        for path in work.path.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
    return Build(done.version, done.changed, region.name, read)


def _plan(spec: BuildSpec, folder: Path) -> tuple[Region, dict[str, LayerPlan]]:
    sources = {name: SourceServer(name, spec.upstreams.get(name, ""), folder) for name in SOURCES}
    geofabrik, in_use = Geofabrik(sources["geofabrik"]), ["geofabrik"]

    def use(name: str) -> SourceServer:
        in_use.append(name)
        return sources[name]

    try:
        if spec.area:
            region = Region(",".join(f"{edge:g}" for edge in spec.area.outline.bounds), spec.area)
        elif spec.tasks:
            region = geofabrik.region_of(spec.tasks)
        else:
            region = geofabrik.region_named(spec.regions)
        planner = Planner(region, use, geofabrik, spec.satellite_zoom)
        return region, {name: plan(planner) for name, plan in LAYERS.items() if name in spec.layers}
    except (InputError, SourceChangedError):
        # A bad catalogue, or a release that is gone, must not stay pinned.
        sources[in_use[-1]].forget_catalogues()
        if len(in_use) > 1:  # Else the region may just be misspelt.
            sources[in_use[-1]].forget_version()
        raise


@contextlib.contextmanager
def _work_folder(folder: Folder) -> Iterator[WorkFolder]:
    work, is_new = WorkFolder(folder.inside(folder.path / _WORK)), not folder.path.exists()
    work.path.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work.path / _LOCK, blocking=False):
            try:
                yield work
            finally:
                if is_new and not (folder.exists or (work.path / "shards").exists()):
                    shutil.rmtree(work.path)  # It was refused before any job began.
                    with contextlib.suppress(OSError):  # Another writer may have begun meanwhile.
                        folder.path.rmdir()
    except Timeout:
        raise InputError(f"another build is writing {folder.path}") from None


def _key(layer: LayerPlan) -> str:
    return short_hash(" ".join(job.name for job in layer.jobs))


def _shows_changes(layer: LayerPlan) -> bool:
    """Whether its key would be another if a file were replaced by one of the same size."""
    return all(job.file.validator for job in layer.jobs if job.file)


def _built(folder: Folder) -> set[str]:
    """The keys of the layers that builds have committed, if nothing else has been since."""
    path = folder.path / _WORK / _BUILT
    version, *keys = path.read_text().split() if path.exists() else [""]
    return set(keys) if folder.exists and folder.catalogue().head == version else set()


def _counts(shards: Sequence[Folder]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for shard in shards:
        tables = shard.manifest(shard.catalogue().head).tables
        counts.update({table: state.count for table, state in tables.items()})
    return dict(+counts)


def _terms(folder: Folder, layers: Mapping[str, LayerPlan]) -> dict[str, Terms]:
    """Each origin's terms, with every release of which it has rows."""
    stored = head.terms if (head := folder.head()) else {}
    found = {}
    for layer in layers.values():
        for origin, terms in layer.terms.items():
            if stored.get(origin, terms).licence != terms.licence:
                raise InputError(
                    f"{folder.path} has other rows of the origin {origin}, under the licence "
                    f"{stored[origin].licence!r} and not {terms.licence!r}. Build a new snapshot, "
                    "and import those rows into it with another --origin"
                )
            earlier = stored[origin].release.split(", ") if origin in stored else []
            releases = ", ".join(filter(None, dict.fromkeys((*earlier, layer.release))))
            found[origin] = msgspec.structs.replace(terms, release=releases)
    return found
