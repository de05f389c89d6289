"""The command that builds a snapshot from open sources."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, progress, say, show, table
from replaymap.cli.flags import listed, option, pairs, ray_cluster, read_options
from replaymap.cli.ingest import Folder, resumable, version_text

if TYPE_CHECKING:
    from replaymap.ingest.build.estimate import BuildEstimate

_RESUME = "What was fetched is kept, and the same command resumes."
_LINE_EVERY_S = 30


@app.command()
def build(
    snap: Folder,
    region: Annotated[
        list[str] | None, option("NAME,...", "`world`, countries, or Geofabrik's regions.")
    ] = None,
    area: flags.Area = None,
    tasks: Annotated[Path | None, option("FILE", "The whole countries that these are in.")] = None,
    layers: Annotated[
        list[str] | None,
        option(
            "NAME,...",
            "Of towns, places, addresses, roads, satellite, streets, pages. Default: all.",
        ),
    ] = None,
    satellite_zoom: Annotated[
        int | None, option("Z", "Of Sentinel-2. Default: by the area's size.", min=0, max=14)
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the download, disk, time and terms.")
    ] = False,
    upstream: Annotated[
        list[str] | None, option("SOURCE=URL", "Read a mirror of a source.")
    ] = None,
    workers: Annotated[int | None, option("N", "Jobs at once. Default: one a core.", min=1)] = None,
    ray: flags.Ray = None,
    datum: flags.TaskDatum = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    as_json: flags.Json = False,
) -> None:
    """Make a snapshot of countries or of the world from open sources, with no key."""
    from replaymap.ingest.areas import Area
    from replaymap.ingest.build import builder
    from replaymap.ingest.build.layers import LAYERS

    options = read_options(column, encoding)
    spec = builder.BuildSpec(
        regions=listed(region),
        area=Area.parse(area) if area else None,
        tasks=replaymap.load_tasks(tasks, datum, None, options, photos=False) if tasks else (),
        layers=listed(layers) if layers else tuple(LAYERS),
        upstreams=pairs(upstream, "--upstream SOURCE=URL"),
        satellite_zoom=satellite_zoom,
    )
    if dry_run:
        estimate = builder.estimate_build(snap, spec, workers)
        show(estimate, _estimate_text(estimate), as_json=as_json)
        return
    with ray_cluster(ray) as executor, resumable(_RESUME), _progress() as advance:
        workers = workers or (executor.cores if executor else None)
        done = builder.build(snap, spec, executor=executor, workers=workers, on_progress=advance)
    show(done, version_text(f"Built {done.region}", done), as_json=as_json)


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """A bar, or for a log file a line now and then. A failure after it has begun can resume."""
    said_at, has_begun = time.monotonic(), False

    def advance(done: int, total: int) -> None:
        nonlocal said_at, has_begun
        bar(done, total)
        has_begun = True
        if not sys.stderr.isatty() and time.monotonic() - said_at >= _LINE_EVERY_S:
            say(f"Building: {done / total:.1%}")
            said_at = time.monotonic()

    try:
        with progress("Building") as bar:
            yield advance
    except Exception:
        if has_begun:
            say(_RESUME)
        raise


def _estimate_text(estimate: "BuildEstimate") -> str:
    from rich.filesize import decimal

    rows = [("layer", "source", "download", "stored", "time", "terms")]
    for name, layer in estimate.layers.items():
        source = f"{layer.source} {layer.release}" + (f" ({layer.note})" if layer.note else "")
        sizes = decimal(layer.download_bytes), decimal(layer.stored_bytes)
        terms = (f"{one.licence}{', restricted' * one.restricted}" for one in layer.terms.values())
        rows.append((name, source, *sizes, _time_text(layer.seconds), "; ".join(terms)))
    fits = estimate.disk_bytes <= estimate.free_bytes
    return (
        f"Region: {estimate.region}\n\n{table(rows)}\n\n"
        f"About {decimal(estimate.download_bytes)} to download, and "
        f"{_time_text(estimate.seconds)} with {estimate.workers} workers at 100 Mbit/s.\n"
        f"It needs {decimal(estimate.disk_bytes)} of disk, and "
        f"{'' if fits else 'only '}{decimal(estimate.free_bytes)} are free.\n"
        f"Indexes take {decimal(estimate.index_bytes)} more, in the cache folder, on first use."
    )


def _time_text(seconds: int) -> str:
    return f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{math.ceil(seconds / 60)} min"
