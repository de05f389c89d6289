"""Commands that run a server."""

import contextlib
import signal
from pathlib import Path
from typing import Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, say
from replaymap.cli.flags import live_options, option

Port = Annotated[int, option("N", "0 picks a free one.", min=0, max=65535)]


@app.command()
def serve(
    snap: flags.Snap,
    port: Port = 8001,
    host: Annotated[str, option("ADDRESS", "For replay only.")] = "127.0.0.1",
    workers: Annotated[int, option("N", "Processes.", min=1)] = 1,
    record: flags.Record = False,
    strict: flags.Strict = False,
    misses: flags.Misses = None,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
) -> None:
    """Answer HTTP requests from a snapshot, as each provider or Thinking with Map's tools."""
    from replaymap.backends import server
    from replaymap.integrations.thinking_with_map import routes

    spec = replaymap.BackendSpec(snap, record, strict, misses, live_options(upstream, rate))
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
    keep: Annotated[Path | None, option("FOLDER", "Keep the database here for next time.")] = None,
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
