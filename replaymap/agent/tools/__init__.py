"""Every tool, by the name that a system lists it under."""

from replaymap.agent.tool import Tool
from replaymap.agent.tools import compact
from replaymap.errors import InputError

TOOLS: dict[str, Tool] = {tool.name: tool for tool in (compact.SEARCH,)}


def tool_named(name: str) -> Tool:
    try:
        return TOOLS[name]
    except KeyError:
        raise InputError(f"no tool is called {name!r}: use {', '.join(TOOLS)}") from None
