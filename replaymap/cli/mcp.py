"""The command that serves the tools over the Model Context Protocol."""

from typing import Annotated

import typer

from replaymap.cli.app import Misses, Snap, Strict, app, say


@app.command()
def mcp(
    snap: Snap,
    tools: Annotated[
        str, typer.Option(metavar="A,B", help="Default: all that need no photo or street view.")
    ] = "",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Serve HTTP, not standard input."),
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="With --port.")] = "127.0.0.1",
    strict: Strict = False,
    misses: Misses = None,
) -> None:
    """Offer the tools to any MCP client."""
    from replaymap.backends.replay import ReplayBackend
    from replaymap.integrations.mcp import serve_http, serve_stdio, tool_server

    backend = ReplayBackend(snap, strict=strict, misses=misses)
    server = tool_server(backend, tools.replace(",", " ").split())
    if port is None:
        serve_stdio(server)
    else:
        serve_http(server, host, port, on_ready=lambda url: say(f"Serving {snap} at {url}"))
