"""Commands that run a server."""

import contextlib
import functools
import signal
from pathlib import Path
from typing import Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, say
from replaymap.cli.flags import live_options, option, pairs, read_tasks
from replaymap.errors import InputError


@app.command()
def serve(
    snap: flags.Snap,
    port: flags.Port = 8001,
    host: Annotated[str, option("ADDRESS", "For replay only.")] = "127.0.0.1",
    workers: Annotated[int, option("N", "Processes.", min=1)] = 1,
    record: flags.Record = False,
    strict: flags.Strict = False,
    misses: flags.Misses = None,
    upstream: flags.Upstream = None,
    rate: flags.Rate = None,
    system: Annotated[
        str | None, option("NAME", "With --tasks, offer its episodes as an OpenEnv environment.")
    ] = None,
    tasks: Annotated[Path | None, option("FILE", "The environment's task set.")] = None,
    without: flags.Without = None,
    settings: flags.Settings = None,
    protocol: Annotated[str | None, option("NAME", "For reading answers. Default: fair.")] = None,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
) -> None:
    """Serve a snapshot over HTTP, as each provider, Thinking with Map's tools or OpenEnv."""
    from replaymap.backends import server
    from replaymap.integrations import thinking_with_map

    spec = replaymap.BackendSpec(snap, record, strict, misses, live_options(upstream, rate))
    routes, open_session = thinking_with_map.routes(remember=not misses), None
    if system and tasks:
        from replaymap.evaluation.plan import Plan, tailored_system
        from replaymap.integrations import openenv

        chosen = tailored_system(system, pairs(settings, "--set KEY=VALUE"), without=without or ())
        plan = Plan(read_tasks(tasks, datum, images, column, encoding), chosen, protocol or "fair")
        openenv.check_playable(plan, spec)
        routes |= openenv.routes(plan)
        open_session = functools.partial(openenv.Session, plan)
    elif any((system, tasks, without, settings, protocol, datum, images, column, encoding)):
        raise InputError("an OpenEnv environment needs both --system and --tasks")
    verb = "Recording into" if record else "Serving"
    server.serve(
        spec,
        host=host,
        port=port,
        workers=workers,
        routes=routes,
        open_session=open_session,
        on_ready=lambda url: say(f"{verb} {snap} at {url}"),
    )


@app.command()
def nominatim(
    extract: Annotated[Path, typer.Argument(help="An OpenStreetMap extract, PBF or XML.")],
    port: flags.Port = 8080,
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
