"""The command that serves the tools over the Model Context Protocol."""

from typing import Annotated

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, say
from replaymap.cli.flags import option


@app.command()
def mcp(
    snap: flags.Snap,
    tools: Annotated[str, option("A,B", "Default: all that need no photo or street view.")] = "",
    port: Annotated[
        int | None, option("N", "Serve HTTP, not standard input.", min=0, max=65535)
    ] = None,
    host: Annotated[str, option("ADDRESS", "With --port.")] = "127.0.0.1",
    strict: flags.Strict = False,
    misses: flags.Misses = None,
) -> None:
    """Offer the tools to any MCP client."""
    from replaymap.integrations.mcp import serve_http, serve_stdio, tool_server

    backend = replaymap.ReplayBackend(snap, strict=strict, misses=misses)
    server = tool_server(backend, tools.replace(",", " ").split())
    if port is None:
        serve_stdio(server)
    else:
        serve_http(server, host, port, on_ready=lambda url: say(f"Serving {snap} at {url}"))
