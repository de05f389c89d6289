"""Commands that make pages for a browser."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from replaymap.cli.app import (
    Column,
    Encoding,
    Json,
    Snap,
    TaskDatum,
    TaskImages,
    app,
    check_output,
    pairs,
    read_options,
    say,
    show,
    table,
)


@app.command()
def view(
    source: Annotated[str, typer.Argument(metavar="RUN|SNAP", help="A run, or a snapshot.")],
    other: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="A second run, to compare task by task.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: NAME-report.html.")
    ] = None,
    snapshot: Annotated[
        str | None, typer.Option(metavar="SNAP", help="For a run's streets, walks and searches.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a run, two runs or a snapshot as one HTML page, which loads nothing."""
    from replaymap.evaluation.runs import is_run, open_run
    from replaymap.reports.run import write_comparison_page, write_run_page
    from replaymap.reports.snapshot import write_snapshot_page
    from replaymap.snapshot.store import open_snapshot

    names = (Path(path).resolve().name for path in (source, other) if path)
    page = out or Path(f"{'-and-'.join(names)}-report.html")
    check_output(page, ".html", ".htm")
    given = open_snapshot(snapshot) if snapshot else None
    if other:
        write_comparison_page(open_run(source), open_run(other), page, given)
    elif is_run(Path(source)):
        write_run_page(open_run(source), page, given)
    else:
        write_snapshot_page(open_snapshot(source), page)
    show({"page": page}, f"Wrote {page}", as_json=as_json)


@app.command()
def play(
    snap: Snap,
    tasks: Annotated[
        Path, typer.Option(metavar="FILE", help="A task set, or a folder of geotagged photos.")
    ],
    system: Annotated[str, typer.Option(metavar="NAME", help="A built-in one, or a .toml file.")],
    out: Annotated[
        Path, typer.Option(metavar="RUN", help="A new folder, or an interrupted run to resume.")
    ],
    without: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Leave this tool out.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Such as max_turns=20.")
    ] = None,
    protocol: Annotated[str, typer.Option(metavar="NAME", help="For scoring.")] = "fair",
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the first tasks.")
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")
    ] = 0,
    datum: TaskDatum = None,
    images: TaskImages = None,
    column: Column = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Play the episodes yourself in a browser, and keep them as a run."""
    from replaymap.agent.task_files import load_tasks
    from replaymap.evaluation.plan import Plan, tailored_system
    from replaymap.evaluation.tables import headline
    from replaymap.reports.play import play
    from replaymap.snapshot.store import open_snapshot

    def announce(url: str) -> None:
        say(f"Play at {url} (Ctrl-C stops, and the same command resumes).")
        if sys.stderr.isatty():
            typer.launch(url)

    task_set = load_tasks(tasks, datum, images, read_options(column, encoding))
    chosen = tailored_system(system, pairs(settings, "--set KEY=VALUE"), without=without or ())
    plan = Plan(task_set[:limit], chosen, protocol)
    results = play(open_snapshot(snap), plan, out, port=port, on_ready=announce)
    show(results, table(headline(results)), as_json=as_json)
