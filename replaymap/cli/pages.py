"""Commands that make pages for a browser."""

from pathlib import Path
from typing import Annotated

import typer

from replaymap.cli.app import Json, app, check_output, show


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
