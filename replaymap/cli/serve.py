"""Commands that run a server."""

import contextlib
import signal
from pathlib import Path
from typing import Annotated

import typer

from replaymap.cli.app import Misses, Rate, Record, Snap, Strict, Upstream, app, live_options, say

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")]


@app.command()
def serve(
    snap: Snap,
    port: Port = 8001,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="For replay only.")] = "127.0.0.1",
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="Processes.")] = 1,
    record: Record = False,
    strict: Strict = False,
    misses: Misses = None,
    upstream: Upstream = None,
    rate: Rate = None,
) -> None:
    """Answer HTTP requests from a snapshot, as each provider or Thinking with Map's tools."""
    from replaymap.backends import server
    from replaymap.backends.spec import BackendSpec
    from replaymap.integrations.thinking_with_map import routes

    spec = BackendSpec(snap, record, strict, misses, live_options(upstream, rate))
    verb = "Recording into" if record else "Serving"
    server.serve(
        spec,
        host=host,
        port=port,
        workers=workers,
        routes=routes(remember=not misses),
        on_ready=lambda url: say(f"{verb} {snap} at {url}"),
    )


@app.command()
def nominatim(
    extract: Annotated[Path, typer.Argument(help="An OpenStreetMap extract, PBF or XML.")],
    port: Port = 8080,
    keep: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the database here for next time.")
    ] = None,
) -> None:
    """Run a real Nominatim on loopback, to record from or audit against."""
    from replaymap.backends.local_nominatim import local_nominatim

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        local_nominatim(extract, port=port, keep=keep) as url,
        contextlib.suppress(KeyboardInterrupt),
    ):
        say(f"Nominatim is up. Use --upstream nominatim={url}")
        signal.pause()
