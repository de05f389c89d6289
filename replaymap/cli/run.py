"""The command that runs unmodified Python against a snapshot."""

from typing import Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app
from replaymap.cli.flags import listed, live_options, option


@app.command()
def run(
    snap: flags.Snap,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    record: flags.Record = False,
    strict: flags.Strict = False,
    misses: flags.Misses = None,
    pass_hosts: Annotated[
        list[str] | None, option("HOST", "Leave this host alone, such as a model's API.", "--pass")
    ] = None,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
) -> None:
    """Run a program with its Python HTTP requests answered from a snapshot."""
    from replaymap.backends.intercept import scope

    spec = replaymap.BackendSpec(snap, record, strict, misses, live_options(upstream, rate))
    raise typer.Exit(scope.run(spec, command, listed(pass_hosts)))
