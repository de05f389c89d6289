"""The command that runs unmodified Python against a snapshot."""

from typing import Annotated

import typer

from replaymap.cli.app import Misses, Rate, Record, Snap, Strict, Upstream, app, live_options


@app.command()
def run(
    snap: Snap,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    record: Record = False,
    strict: Strict = False,
    misses: Misses = None,
    pass_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--pass", metavar="HOST", help="Leave this host alone, such as a model's API."
        ),
    ] = None,
    upstream: Upstream = None,
    rate: Rate = None,
) -> None:
    """Run a program with its Python HTTP requests answered from a snapshot."""
    from replaymap.backends.intercept import scope
    from replaymap.backends.spec import BackendSpec

    spec = BackendSpec(snap, record, strict, misses, live_options(upstream, rate))
    hosts = [host for listed in pass_hosts or () for host in listed.split(",")]
    raise typer.Exit(scope.run(spec, command, hosts))
