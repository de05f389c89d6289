"""The tools as a Model Context Protocol server."""

import base64
import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import anyio
import uvicorn

from replaymap import __version__
from replaymap.agent.builtin_tools import TOOLS, tool_named
from replaymap.agent.tool import Observation, Tool, ToolContext
from replaymap.backends.base import Backend
from replaymap.backends.server import listen, url_of
from replaymap.errors import InputError, needs_extra
from replaymap.geo.datum import Datum

with needs_extra("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server


def tool_server(backend: Backend, names: Sequence[str] = ()) -> Server[Any]:
    """Offers the named tools, or else all that work outside an episode."""
    chosen = [*map(tool_named, names)] or [tool for tool in TOOLS.values() if tool.is_standalone]
    for tool in chosen:
        if not tool.is_standalone:
            raise InputError(f"{tool.name} works only on an episode's photo or street view")
    tools = {tool.name: tool for tool in chosen}
    backend.prepare()

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in tools.values()])

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := tools.get(call.name)) is None:
            return _result(Observation.of_error(f"no such tool; you have {', '.join(tools)}"))
        return _result(tool.call(ToolContext(backend, tool.datum), call.arguments or {}))

    return Server(
        "replaymap", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _listed(tool: Tool) -> types.Tool:
    # No system converts between these tools, so the model has to be told.
    name = {Datum.GCJ02: "GCJ-02", Datum.BD09: "BD-09"}.get(tool.datum)
    datum = f" Within China, coordinates are {name}." if name else ""
    return types.Tool(
        name=tool.name,
        description=tool.description + datum,
        input_schema=tool.schema,
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
    )


def _result(observation: Observation) -> types.CallToolResult:
    images = (
        types.ImageContent(
            data=base64.b64encode(image.content).decode(), mime_type=image.media_type
        )
        for image in observation.images
    )
    calls = observation.receipts
    return types.CallToolResult(
        content=[*images, types.TextContent(text=observation.text)],
        is_error=observation.error,
        _meta={"replaymap/source": calls[-1].source.value} if calls else None,
    )


def serve_stdio(server: Server[Any]) -> None:
    """Serves until standard input closes."""

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def serve_http(server: Server[Any], host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Serves streamable HTTP until SIGINT or SIGTERM. Calls share no state, so it keeps none."""
    app = server.streamable_http_app(json_response=True, stateless_http=True, host=host)
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_keep_alive=300)
    with listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        on_ready(f"{url_of(listener)}/mcp")
        uvicorn.Server(config).run([listener])
