"""Commands that run, score and check evaluations."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, progress, show, table
from replaymap.cli.flags import live_options, option, pairs, ray_cluster, read_options, read_tasks
from replaymap.errors import InputError

if TYPE_CHECKING:
    from replaymap.evaluation.coverage import Coverage
    from replaymap.evaluation.reproduce import Reproduction
    from replaymap.scoring.published import Regeneration


Protocol = Annotated[
    str | None, option("NAME", "fair (default), thinking-with-map, geovista, geoagent or imageo.")
]
Judge = Annotated[str | None, option("MODEL", "Grades countries, states and cities.")]


@app.command("eval")
def evaluate(
    snap: flags.Snap,
    policy: Annotated[
        str,
        option(
            "SPEC",
            "openai:MODEL@URL, transformers:MODEL, vllm:MODEL, cold-start: and one of those, "
            "baseline, random, blind or MODULE:ATTRIBUTE.",
        ),
    ],
    out: flags.RunFolder,
    tasks: Annotated[
        Path | None, option("FILE", "A task set, or a folder of geotagged photos.")
    ] = None,
    system: Annotated[str | None, option("NAME", "A built-in system, or a .toml file.")] = None,
    like: Annotated[Path | None, option("RUN", "Take all conditions from this run.")] = None,
    tools: Annotated[str | None, option("A,B", "Only these of the system's tools.")] = None,
    without: flags.Without = None,
    settings: flags.Settings = None,
    protocol: Protocol = None,
    samples: Annotated[int | None, option("N", "Episodes for each task.", min=1)] = None,
    verifier: Annotated[str | None, option("MODEL", "Picks from a task's episodes.")] = None,
    judge: Judge = None,
    seed: Annotated[int | None, option("N", "Default: 0.")] = None,
    limit: flags.Limit = None,
    workers: Annotated[int | None, option("N", "Episodes under way at once.", min=1)] = None,
    checkpoint: Annotated[
        Path | None, option("FOLDER", "The served model's, to check for training overlap.")
    ] = None,
    ray: flags.Ray = None,
    ray_gpus: Annotated[float, option("N", "GPUs for each Ray worker.", min=0)] = 0,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    strict: flags.Strict = False,
    misses: flags.Misses = None,
    record: flags.Record = False,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
    as_json: flags.Json = False,
) -> None:
    """Run an agent on a task set, and keep all that its results rest on."""
    from replaymap.evaluation.plan import Plan, plan_like, tailored_system

    if ray and record:
        raise InputError("--ray can't --record: replies paid for on another node would be lost")
    task_set = read_tasks(tasks, datum, images, column, encoding) if tasks else None
    if like:
        given = system, tools, without or None, settings or None, protocol, samples, seed, limit
        if record or any(value is not None for value in given):
            raise InputError("--like sets the system, protocol, samples, seed and data: drop those")
        run = replaymap.open_run(like)
        plan, strict = plan_like(run, snap, task_set), strict or run.lock.strict
    elif task_set and system:
        chosen = tailored_system(system, pairs(settings, "--set KEY=VALUE"), tools, without or ())
        plan = Plan(task_set[:limit], chosen, protocol or "fair", samples or 1, seed or 0)
    else:
        raise InputError("give --tasks and --system, or --like an earlier run")
    spec = replaymap.BackendSpec(snap, record, strict, misses, live_options(upstream, rate))
    plan = dataclasses.replace(plan, verifier=verifier, judge=judge)
    with ray_cluster(ray, ray_gpus) as executor, progress("Episodes") as advance:
        results = replaymap.evaluate(
            spec,
            plan,
            policy,
            out,
            checkpoint=checkpoint,
            workers=workers,
            executor=executor,
            progress=advance,
        )
    show(results, _results_text(results), as_json=as_json)


@app.command()
def score(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="A file of predictions, or a run's folder. For a table, several, or NAME=FILE.",
        ),
    ],
    protocol: Protocol = None,
    by: Annotated[list[str] | None, option("COLUMN", "Break the results down.")] = None,
    against: Annotated[Path | None, option("FILE", "Compare with this, task by task.")] = None,
    tiers: Annotated[
        list[Path] | None, option("FILE", "A reference for easy and hard. Repeat it.")
    ] = None,
    form: Annotated[
        str | None, option("markdown|latex|csv", "Put the files side by side.", "--table")
    ] = None,
    metrics: Annotated[str | None, option("A,B", "The table's. Default: the paper's.")] = None,
    analyse: Annotated[
        bool, typer.Option("--analyse", help="Relate a run's behaviour to its outcomes.")
    ] = False,
    prices: Annotated[
        tuple[float, float] | None, option("PROMPT COMPLETION", "Of a million tokens.")
    ] = None,
    tasks: Annotated[Path | None, option("FILE", "The labels, if FILE lacks them.")] = None,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    answer_datum: Annotated[
        str | None, option("wgs84|gcj02|bd09", "The answers' datum. Default: the labels'.")
    ] = None,
    snapshot: Annotated[str | None, option("SNAP", "Resolves named addresses.")] = None,
    judge: Judge = None,
    judge_log: Annotated[Path, option("FILE", "Keeps the judge's calls.")] = Path("judge.jsonl"),
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    task_column: Annotated[list[str] | None, option("FIELD=NAME", "Of --tasks.")] = None,
    task_encoding: Annotated[str | None, option("NAME", "Of --tasks.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Score predictions or a run."""
    if not tasks and (datum or images or task_column or task_encoding):
        raise InputError("--datum, --images and --task-... describe a task set: add --tasks")
    of_tasks = read_options(task_column, task_encoding, "--task-")
    labels = tasks and replaymap.load_tasks(tasks, datum, images, of_tasks, photos=bool(images))
    options = read_options(column, encoding)
    if form or metrics or len(files) > 1:
        from replaymap.evaluation.score import Grader
        from replaymap.evaluation.side_by_side import common_protocol, read_methods, side_by_side
        from replaymap.scoring.paper_table import TABLE_FORMATS

        if (write := TABLE_FORMATS.get((form or "markdown").lower())) is None:
            raise InputError(f"no table format is called {form!r}: use {', '.join(TABLE_FORMATS)}")
        if against or analyse or prices:
            raise InputError("--against, --analyse and --prices are for one run, not for a table")
        methods, names = read_methods(files), (metrics or "").replace(",", " ").split()
        protocol = protocol or common_protocol(methods)
        grader = Grader(protocol, labels, answer_datum, snapshot, judge or None, judge_log, options)
        found = side_by_side(methods, grader, by or (), tiers or (), names)
        return show(found, write(found), as_json=as_json)
    results = replaymap.score(
        files[0],
        protocol,
        tasks=labels,
        datum=answer_datum,
        snapshot=snapshot,
        judge=judge or None,
        judge_log=judge_log,
        by=by or (),
        tiers=tiers or (),
        against=against,
        prices=prices,
        analyse=analyse,
        options=options,
    )
    return show(results, _results_text(results), as_json=as_json)


@app.command()
def reproduce(
    run: Annotated[Path, typer.Argument(help="A run's folder, or a published table's .toml.")],
    snapshot: Annotated[str | None, option("SNAP", "Make each tool's calls again too.")] = None,
    predictions: Annotated[Path | None, option("FOLDER", "The table's answer files.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Regenerate a run's results or a paper's table, and check that nothing differs."""
    from replaymap.scoring.published import regenerate

    found: Regeneration | Reproduction
    if run.suffix.lower() == ".toml" and not run.is_dir():
        lines = _table_text(found := regenerate(run, predictions))
    else:
        lines = _reproduction_text(found := replaymap.reproduce(run, snapshot))
    verdict = (
        f"Not reproduced: {found.difference}"
        if found.difference
        else "Reproduced: all metrics match."
    )
    show(found, "\n".join([*lines, verdict]), as_json=as_json)
    raise typer.Exit(0 if found.identical else 1)


def _reproduction_text(found: "Reproduction") -> Iterator[str]:
    if found.results:
        yield f"{_results_text(found.results)}\n"
    if found.answers_read_otherwise:
        yield f"This release would read {found.answers_read_otherwise:,} answers otherwise."
    if found.calls is not None:
        changed = found.simulated_otherwise
        yield f"Made {found.calls:,} calls again: {changed:,} simulated replies differ."


def _table_text(found: "Regeneration") -> Iterator[str]:
    rows = [
        (row.file, row.tier, row.n, *(f"{cell:5.{found.digits}f}" for cell in row.accuracy))
        for row in found.rows
    ]
    yield from (found.title, table([("", "", "n", *found.metrics), *rows]), "", *found.errata)


@app.command()
def coverage(
    snap: flags.Snap,
    tasks: flags.Tasks,
    radius: Annotated[float, option("METRES", "What counts as near.", min=1, max=50_000)] = 500,
    live: Annotated[bool, typer.Option("--live", help="Count namesakes live too.")] = False,
    provider: Annotated[str, option("NAME", "Whom to ask for namesakes.")] = "nominatim",
    sample: Annotated[int, option("N", "How many tasks' namesakes to count.", min=0)] = 50,
    satellite_zoom: Annotated[int, option("Z", "The satellite tool's zoom.", min=0, max=24)] = 19,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    as_json: flags.Json = False,
) -> None:
    """Say whether a snapshot can serve a task set, and whether it gives the answers away."""
    from replaymap.evaluation.coverage import coverage, labels_for

    snapshot, options = replaymap.open(snap), read_options(column, encoding)
    load = functools.partial(replaymap.load_tasks, tasks, datum, images, options)
    task_set = labels_for(snapshot, load)
    with replaymap.LiveBackend(live_options(upstream, rate)) as backend:
        asked = backend if live or provider in backend.options.upstreams else None
        found = coverage(
            snapshot,
            task_set,
            radius_m=radius,
            live=asked,
            provider=provider,
            sample=sample,
            satellite_zoom=satellite_zoom,
        )
    show(found, _coverage_text(found), as_json=as_json)


def _coverage_text(found: "Coverage") -> str:
    supply = [(kind, f"{s.percent:g}%", f"{s.median:,g}") for kind, s in found.supply.items()]
    leaks = [("Recorded for", f"{found.tasks_recorded_for:,} of the tasks")]
    baselines = {
        "Blind baseline": found.blind.accuracy if found.blind else {},
        "Knows the city": found.knows_city,
        "City's centre": found.city_centre,
    }
    for label, accuracy in baselines.items():
        if shares := ", ".join(f"{share:g}% {name}" for name, share in accuracy.items()):
            leaks.append((label, shares))
    for where, count in (("offline", found.namesakes_offline), ("live", found.namesakes_live)):
        if count:
            alone = f"{count.none_percent:g}% of {found.namesake_tasks} names have none"
            leaks.append((f"Namesakes {where}", f"{count.mean:g} a name; {alone}"))
    heading = f"Within {found.radius_m:,g} m of {found.n:,} tasks", "have any", "median"
    return f"{table([heading, *supply])}\n\n{table(leaks)}"


def _results_text(results: "replaymap.Results") -> str:
    from replaymap.scoring import tables

    parts = [list(map(list, tables.facts(results))), tables.headline(results)]
    parts += [tables.breakdown("", results.at_k)] if results.samples > 2 else []
    parts += [tables.breakdown(column, groups) for column, groups in results.by.items()]
    if results.conduct and results.conduct.steps:
        parts.append(tables.progress_by_turn(results.conduct.steps))
    if results.analysis:
        parts += tables.analyses(results.analysis)
    if results.against:
        parts.append(tables.comparison(results.against))
    return "\n\n".join(filter(None, [*map(table, parts), "\n".join(results.notes)]))
