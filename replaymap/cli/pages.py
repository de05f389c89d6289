"""Commands that make pages for a browser."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, say, show, table
from replaymap.cli.flags import check_output, option, pairs, read_tasks


@app.command()
def view(
    source: Annotated[
        str, typer.Argument(metavar="RUN|SNAP", help="A run, a recipe's `out`, or a snapshot.")
    ],
    other: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="A second run, to compare task by task.")
    ] = None,
    out: Annotated[Path | None, option("FILE", "Default: NAME-report.html.")] = None,
    snapshot: Annotated[
        str | None, option("SNAP", "For a run's streets, walks and searches.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Write a run, two runs, a training run or a snapshot as an HTML page, which loads nothing."""
    from replaymap.evaluation.runs import is_run, open_run
    from replaymap.files import write_whole
    from replaymap.reports.run import comparison_page, run_page
    from replaymap.reports.snapshot import snapshot_page
    from replaymap.reports.training import is_training_run, training_page

    names = (Path(path).resolve().name for path in (source, other) if path)
    page = out or Path(f"{'-and-'.join(names)}-report.html")
    check_output(page, ".html", ".htm")
    given = replaymap.open(snapshot) if snapshot else None
    if other:
        html = comparison_page(open_run(source), open_run(other), given)
    elif is_run(Path(source)):
        html = run_page(open_run(source), given)
    elif is_training_run(Path(source)):
        html = training_page(Path(source), page, given)
    else:
        html = snapshot_page(replaymap.open(source))
    write_whole(page, html)
    show({"page": page}, f"Wrote {page}", as_json=as_json)


@app.command()
def play(
    snap: flags.Snap,
    tasks: flags.Tasks,
    system: Annotated[str, option("NAME", "A built-in one, or a .toml file.")],
    out: flags.RunFolder,
    without: flags.Without = None,
    settings: flags.Settings = None,
    protocol: Annotated[str, option("NAME", "For scoring.")] = "fair",
    limit: flags.Limit = None,
    port: flags.Port = 0,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    as_json: flags.Json = False,
) -> None:
    """Play the episodes yourself in a browser, and keep them as a run."""
    from replaymap.evaluation.plan import Plan, tailored_system
    from replaymap.reports.play import play
    from replaymap.scoring.tables import headline

    def announce(url: str) -> None:
        say(f"Play at {url} (Ctrl-C stops, and the same command resumes).")
        if sys.stderr.isatty():
            typer.launch(url)

    task_set = read_tasks(tasks, datum, images, column, encoding)
    chosen = tailored_system(system, pairs(settings, "--set KEY=VALUE"), without=without or ())
    plan = Plan(task_set[:limit], chosen, protocol)
    results = play(replaymap.open(snap), plan, out, port=port, on_ready=announce)
    show(results, table(headline(results)), as_json=as_json)
