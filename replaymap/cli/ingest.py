"""Commands that put data into a snapshot, and take it out."""

import contextlib
import signal
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, progress, say, show, table
from replaymap.cli.flags import live_options, option, read_options
from replaymap.errors import InputError, ProviderError

if TYPE_CHECKING:
    from replaymap.ingest.build.builder import Build
    from replaymap.ingest.importing import Import
    from replaymap.ingest.recording import Estimate, Recording

_RESUME = "What was recorded is kept, and the same command resumes."

Folder = Annotated[str, typer.Argument(metavar="SNAP", help="A folder. It is made if it is new.")]


@app.command()
def record(
    snap: Folder,
    requests: Annotated[
        Path | None, option("FILE", "One provider URL a line, or a miss log.")
    ] = None,
    area: flags.Area = None,
    tasks: Annotated[Path | None, option("FILE", "Record around each of these tasks.")] = None,
    provider: Annotated[
        list[str] | None,
        option(
            "NAME[:LAYER]", "Whom --area and --tasks ask. Layers: places, streets, road, satellite."
        ),
    ] = None,
    keyword: Annotated[
        list[str] | None, option("TEXT", "Sweep only the places that match.")
    ] = None,
    zoom: Annotated[
        list[int] | None, option("Z", "Of tiles.  [default: 18]", min=0, max=23)
    ] = None,
    radius: Annotated[float, option("METRES", "Of each task's area.", min=1, max=50_000)] = 500,
    decoys: Annotated[int, option("N", "Other areas to record for each task.", min=0)] = 3,
    moves: Annotated[int, option("N", "How far a street-view task can walk.", min=0)] = 8,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    pages: Annotated[int, option("N", "Pages of results for each of --requests.", min=1)] = 1,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Ask again for what is recorded already.")
    ] = False,
    budget: flags.Budget = None,
    dry_run: flags.DryRun = False,
    concurrency: Annotated[int, option("N", "Most requests in flight.", min=1, max=256)] = 8,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
    as_json: flags.Json = False,
) -> None:
    """Ask live APIs, and commit their answers as a version."""
    from replaymap.ingest import recording

    live = live_options(upstream, rate)
    if not (requests or area or tasks):
        raise InputError("say what to record: --requests FILE, --area W,S,E,N or --tasks FILE")
    if (provider or keyword or zoom) and not (area or tasks):
        raise InputError("--provider, --keyword and --zoom are for --area and --tasks")
    options = read_options(column, encoding)
    plan = replaymap.plan_requests(requests, options, pages=pages) if requests else []
    if area or tasks:
        from replaymap.ingest.areas import Area
        from replaymap.ingest.surroundings import plan_tasks
        from replaymap.ingest.sweeps import Sweep, plan_area

        if not provider:
            raise InputError(
                "say whom to ask, such as --provider amap or --provider google:streets"
            )
        sweeps = [Sweep.parse(text, live, keyword or (), zoom or ()) for text in provider]
        if area:
            plan += plan_area(Area.parse(area), sweeps)
        if tasks:
            loaded = replaymap.load_tasks(tasks, datum, images, options)
            plan += plan_tasks(loaded, sweeps, radius_m=radius, decoys=decoys, moves=moves)

    if dry_run:
        estimate = recording.estimate(snap, plan, refresh=refresh)
        show(estimate, _estimate_text(estimate, budget), as_json=as_json)
        return
    with resumable(_RESUME), progress("Recording") as advance:
        done = recording.record(
            snap,
            plan,
            live,
            refresh=refresh,
            budget=budget,
            concurrency=concurrency,
            on_progress=advance,
        )
    show(done, _recording_text(done), as_json=as_json)
    if done.stopped or done.failed:
        cause = "; ".join(done.stopped.values()) or f"{done.failed:,} of the requests failed"
        raise ProviderError(f"{cause}. {_RESUME}")
    if done.left:
        say(f"The budget is spent. {_RESUME}")


@contextlib.contextmanager
def resumable(advice: str) -> Iterator[None]:
    """A scheduler's SIGTERM gets the same care as Ctrl-C."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say(f"Interrupted. {advice}")
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def _recording_text(done: "Recording") -> str:
    counts = {"known already": done.known, "failed": done.failed, "not asked": done.left}
    parts = [f"Recorded {done.recorded:,}", *(f"{n:,} {what}" for what, n in counts.items() if n)]
    return ", ".join(parts) + (f". Version {done.version[:12]}" if done.version else "")


def _estimate_text(estimate: "Estimate", budget: int | None) -> str:
    from replaymap.core.terms import TERMS

    least = "" if estimate.exact else "at least "
    lines = [f"This would make {least}{estimate.calls:,} requests; {estimate.known:,} are known."]
    if not estimate.exact:
        lines.append("Further pages, smaller cells and images depend on the replies.")
    if budget is not None and (budget < estimate.calls or not estimate.exact):
        lines.append(f"The budget would stop it at {budget:,}.")
    for name, count in estimate.by_provider.items():
        terms = TERMS[name]
        sharing = "restricted: exports leave it out" if terms.restricted else "could be shared"
        lines += [f"  {name}: {count:,}, {sharing} ({terms.licence})", f"    {terms.note}"]
    return "\n".join(filter(str.strip, lines))


@app.command("import")
def import_(
    snap: Folder,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Files, URLs, folders, or the word `gazetteer`."),
    ] = None,
    area: Annotated[str | None, option("W,S,E,N|FILE", "Keep only what lies in it.")] = None,
    origin: Annotated[
        str, option("NAME", "The one data set that the files belong to. Default: each its own.")
    ] = "",
    licence: Annotated[
        str, option("TEXT", "Under which it may be shared.", "--licence", "--license")
    ] = "",
    credit: Annotated[str, option("TEXT", "Whom to credit for it.")] = "",
    datum: Annotated[
        str | None, option("wgs84|gcj02|bd09", "Of a place table. One in China needs it.")
    ] = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    kind: Annotated[
        Literal["cassette", "har", "tool-cache", "osm", "photon", "places", "pages", "geotiff"]
        | None,
        typer.Option("--as", help="Read the files as this kind, whatever they look like."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove the other rows of these files' origins.")
    ] = False,
    synthetic_streets: Annotated[
        bool, typer.Option("--synthetic-streets", help="Add drawn panoramas along OSM streets.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Add cassettes, HAR files, OSM extracts, place tables, pages or imagery as one version."""
    from replaymap.geo.datum import datum_named
    from replaymap.ingest.areas import Area
    from replaymap.sources.formats import FileFormat

    done = replaymap.import_files(
        snap,
        files or (),
        replaymap.Provenance(origin, licence, credit, datum_named(datum) if datum else None),
        kind=FileFormat(kind) if kind else None,
        replace=replace,
        synthetic_streets=synthetic_streets,
        options=read_options(column, encoding),
        area=Area.parse(area) if area else None,
    )
    show(done, version_text("Read", done), as_json=as_json)


@app.command()
def export(
    snap: flags.Snap,
    out: Annotated[
        str,
        typer.Argument(
            metavar="OUT",
            help="A .yaml or .json cassette, a .parquet, a new folder, or hf://datasets/USER/NAME.",
        ),
    ],
    include: Annotated[
        list[str] | None, option("ORIGIN", "Keep this origin, though its terms are restricted.")
    ] = None,
    include_restricted: Annotated[
        bool, typer.Option("--include-restricted", help="Keep every origin.")
    ] = False,
    private: Annotated[
        bool, typer.Option("--private", help="On the Hub, only to a private repository.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Write a vcrpy cassette, GeoParquet, or a snapshot to share, without restricted content."""
    done = replaymap.export(
        snap, out, include=include or (), include_restricted=include_restricted, private=private
    )
    rows = [
        (f"  {origin}", _rows_text(done.written[origin]), f"{terms.credit}, {terms.licence}")
        for origin, terms in done.terms.items()
    ]
    version = f", version {done.version[:12]}" if done.version else ""
    lines = [f"Wrote {out}{version}", table(rows)]
    if done.left_out:
        lines.append("Left out, as their terms are restricted (--include ORIGIN keeps one):")
        lines.append(_counts_table(done.left_out))
    if done.matches_runs is False:
        lines.append(
            f"Its version is not that of {snap}, so runs made on {snap} will not match it: "
            "`reproduce --snapshot` and `eval --like` refuse it. Evaluate on the export instead."
        )
    show(done, "\n".join(lines), as_json=as_json)


def version_text(heading: str, done: "Import | Build") -> str:
    outcome = "Version" if done.changed else "Nothing is new: still version"
    lines = [heading, _counts_table(done.read)] if done.read else []
    return "\n".join([*lines, f"{outcome} {done.version[:12]}"])


def _counts_table(counts: Mapping[str, Mapping[str, int]]) -> str:
    return table((f"  {origin}", _rows_text(tables)) for origin, tables in counts.items())


def _rows_text(counts: Mapping[str, int]) -> str:
    parts = (f"{n:,} {name.removesuffix('s') if n == 1 else name}" for name, n in counts.items())
    return ", ".join(parts)
