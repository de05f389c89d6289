"""Commands that compare: a snapshot with live, with another version, or with its simulator."""

import datetime
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, progress, say, show, table
from replaymap.cli.flags import check_output, live_options, option, read_options, read_tasks
from replaymap.errors import InputError, ProviderError
from replaymap.files import write_whole

if TYPE_CHECKING:
    from replaymap.drift.caller import Failure
    from replaymap.drift.changes import Change
    from replaymap.drift.fidelity import Fidelity
    from replaymap.drift.impact import RunImpact
    from replaymap.drift.review import Review

_LISTED = 12

Report = Annotated[Path | None, option("FILE.html", "Write a report.", dir_okay=False)]
GeoJson = Annotated[
    Path | None, option("FILE.geojson", "Write the changes as GeoJSON.", dir_okay=False)
]


@app.command()
def drift(
    snap: flags.Snap,
    sample: Annotated[int | None, option("N", "Check this many requests, not all.", min=1)] = None,
    seed: Annotated[int, option("N", "Of the sample.")] = 0,
    area: Annotated[
        str | None, option("W,S,E,N|FILE", "Only in this box or these polygons.")
    ] = None,
    provider: Annotated[list[str] | None, option("NAME", "Only this provider's requests.")] = None,
    older_than: Annotated[
        float | None, option("DAYS", "Only recordings of this age.", min=0)
    ] = None,
    run: Annotated[
        Path | None, option("FOLDER", "Check this run's calls, and bound its scores.")
    ] = None,
    tasks: Annotated[
        Path | None, option("FILE", "Flag the tasks whose place has closed or moved.")
    ] = None,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    report: Report = None,
    geojson: GeoJson = None,
    save: Annotated[str | None, option("TAG", "Commit what live said under this tag.")] = None,
    fail_above: Annotated[
        str, option("RATE", "Exit with 1 only above this rate: 0.05 or 5%.")
    ] = "0",
    dry_run: flags.DryRun = False,
    budget: flags.Budget = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Reuse the replies of an unfinished audit.")
    ] = False,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
    as_json: flags.Json = False,
) -> None:
    """Ask recorded requests again, and say what changed in map terms."""
    from replaymap.drift.plan import AuditScope
    from replaymap.drift.review import plan_job, review
    from replaymap.drift.summary import calls_text
    from replaymap.ingest.areas import Area

    limit, live = _share(fail_above), live_options(upstream, rate, scheduled=True)
    job = plan_job(
        replaymap.open(snap),
        AuditScope(sample, seed, Area.parse(area) if area else None, provider or (), older_than),
        replaymap.open_run(run) if run else None,
        read_tasks(tasks, datum, images, column, encoding) if tasks else (),
        save,
    )
    seconds = round(job.least_seconds(live))
    cost = (
        f"This takes {calls_text(job.calls)}, and up to 2 more for each place that comes or goes."
    )
    if seconds > 1:
        cost += f" Rate limits make that at least {datetime.timedelta(seconds=seconds)}."
    if dry_run:
        estimate = {"population": job.plan.population, "least_seconds": seconds}
        show(estimate | {"calls": {"planned": job.calls}}, cost, as_json=as_json)
        return
    check_output(report, ".html", ".htm")
    check_output(geojson, ".geojson")
    say(cost)
    with progress("Auditing") as advance:
        done = review(job, live, resume=resume, budget=budget, progress=advance)
    if report:
        from replaymap.reports.drift import drift_page

        write_whole(report, drift_page(done))
    _write_geojson(done.changes, geojson)
    # Last, since a reader such as `head` may close the pipe.
    show(done.to_json(), "\n\n".join(_review_text(done, snap, save)), as_json=as_json)
    _check_reached(done.audit.unreachable, " Add --resume to ask only for those.")
    raise typer.Exit(int(done.has_drifted(limit)))


def _share(text: str) -> float:
    try:
        share = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError(f"--fail-above takes a share from 0 to 1, such as 0.05 or 5%, not {text}")
    return share


def _review_text(done: "Review", snap: str, tag: str | None) -> Iterator[str]:
    from replaymap.drift.summary import calls_text, describe, headline

    audit = done.audit
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in audit.kinds.items())
    yield headline(audit) + (f"\nRequests by kind of change: {kinds}." if kinds else "")
    if audit.findings:
        yield _changes_text(audit.changes)
    if done.run:
        yield _run_text(done.run)
    if on := done.tasks:
        rows = [
            (f"  {task}", change.kind, change.label, describe(change))
            for task, changes in on.flagged.items()
            for change in changes
        ]
        counts = f"{len(on.flagged):,} flagged, of {on.checked:,} with a place to look up"
        yield f"Tasks: {counts} ({on.tasks:,} in all).\n{_first_of(rows)}".rstrip()
    saved = f" Saved as {snap.partition('@')[0]}@{tag}." if audit.saved else ""
    yield f"Made {calls_text(audit.calls)}.{saved}"


def _run_text(run: "RunImpact") -> str:
    drifted, simulated = run.drift, run.simulation
    lines = [f"Run: {len(drifted.changed):,} of {run.tasks:,} tasks saw recordings that changed."]
    if drifted.unchecked:
        lines.append(f"{len(drifted.unchecked):,} more saw recordings that were not checked.")
    if run.fidelity.trials:
        lines.append(
            f"Apart from drift, {_percent(run.fidelity.overall.agreement)} of "
            f"{len(run.fidelity.trials):,} simulated calls agree with live; "
            f"{len(simulated.changed):,} tasks saw one that does not."
        )
    return "\n".join((*lines, table(run.table)))


@app.command()
def diff(
    before: flags.Snap,
    after: flags.Snap,
    category: Annotated[
        list[str] | None, option("TAG", "Only these places: `shop` or `amenity=cafe`.")
    ] = None,
    named: Annotated[bool, typer.Option("--named", help="Only places with a name.")] = False,
    report: Report = None,
    geojson: GeoJson = None,
    as_json: flags.Json = False,
) -> None:
    """Say what changed between two versions or snapshots."""
    check_output(report, ".html", ".htm")
    check_output(geojson, ".geojson")
    done = replaymap.diff(before, after, categories=category or (), named=named)
    rows = [
        (name, ", ".join(f"{count:,} {what}" for what, count in counts.items() if count))
        for name, counts in done.counts.items()
        if any(counts.values())
    ]
    text = f"{table(rows)}\n\n{_changes_text(done.changes)}".strip() or "Nothing changed."
    if report:
        from replaymap.reports.drift import diff_page

        write_whole(report, diff_page(done))
    _write_geojson(done.changes, geojson)
    show(done.to_json(), text, as_json=as_json)


@app.command()
def fidelity(
    snap: flags.Snap,
    requests: Annotated[Path, option("FILE", "One provider URL a line, or a miss log.")],
    dry_run: flags.DryRun = False,
    budget: flags.Budget = None,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
    encoding: flags.Encoding = None,
    as_json: flags.Json = False,
) -> None:
    """Send unrecorded requests to the simulator and to live, and say how often they agree."""
    from replaymap.drift import fidelity
    from replaymap.drift.caller import Caller
    from replaymap.drift.plan import calls_for
    from replaymap.drift.summary import calls_text

    snapshot, options = replaymap.open(snap), live_options(upstream, rate)
    asked = [job.request for job in replaymap.plan_requests(requests, read_options(None, encoding))]
    if not (calls := calls_for(fidelity.worth_asking(snapshot, asked))):
        raise InputError(f"every request in {requests} is recorded, or of no simulated kind")
    cost = f"This takes {calls_text(calls)}."
    if dry_run:
        show({"calls": dict(calls)}, cost, as_json=as_json)
        return
    say(cost)
    with replaymap.LiveBackend(options) as live, progress("Comparing") as advance:
        done = fidelity.fidelity(snapshot, Caller(live, budget=budget), asked, progress=advance)
    show(done.to_json(), "\n\n".join(_fidelity_text(done)), as_json=as_json)
    _check_reached(done.unreachable)


def _fidelity_text(done: "Fidelity") -> Iterator[str]:
    from replaymap.drift.summary import calls_text

    rows = [
        (name, one.n, _percent(one.agreement), one.answered, _percent(one.agreement_answered))
        for name, one in (done.endpoints | {"all": done.overall}).items()
    ]
    yield table([("endpoint", "requests", "agree", "live answered", "agree"), *rows])
    if worst := done.to_json()["worst"][:5]:
        lines = (
            f"  {one['url']} {one['body'] or ''}".rstrip()
            + f"\n    simulated  {one['simulated'] or 'nothing'}"
            + f"\n    live       {one['live'] or 'nothing'}"
            for one in worst
        )
        yield "\n".join(("The worst disagreements:", *lines))
    left_out = {"are recorded": done.recorded, "can't be simulated": done.other}
    skipped = "".join(f" Left out {n:,} that {why}." for why, n in left_out.items() if n)
    yield f"Made {calls_text(done.calls)}.{skipped}"


def _changes_text(changes: Sequence["Change"]) -> str:
    """The first few changes of each kind."""
    from replaymap.drift.summary import describe, examples

    shown = examples(changes, _LISTED)
    return _first_of([(f"  {one.kind}", one.label, describe(one)) for one in shown], len(changes))


def _first_of(rows: Sequence[Sequence[str]], total: int = 0) -> str:
    short = [
        [cell if len(cell) <= 44 else f"{cell[:43]}…" for cell in row] for row in rows[:_LISTED]
    ]
    more = (total or len(rows)) - len(short)
    return table(short) + (f"\n  and {more:,} more: see --report or --json" if more else "")


def _write_geojson(changes: Sequence["Change"], path: Path | None) -> None:
    if path:
        from replaymap.drift.geojson import geojson_of

        write_whole(path, geojson_of(changes))


def _check_reached(failures: Sequence["Failure"], advice: str = "") -> None:
    if failures:
        raise ProviderError(
            f"{len(failures):,} unreachable: {failures[0].reason.rstrip('.')}.{advice}"
        )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
