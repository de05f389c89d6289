"""Every tool, by the name that a system lists it under."""

from replaymap import plugins
from replaymap.agent.builtin_tools import compact, maps, street, web, zoom
from replaymap.agent.tool import Tool

_ALL = (compact.SEARCH, zoom.RELATIVE, *maps.AMAP, *maps.GOOGLE, web.SEARCH_WEB, *street.ACTIONS)
TOOLS: dict[str, Tool] = {tool.name: tool for tool in _ALL}
# GeoVista's zoom is shown to the model under the same name as Thinking with Map's.
TOOLS["crop_and_zoom"] = zoom.PIXELS


def tool_named(name: str) -> Tool:
    return plugins.find("tool", name, TOOLS, lambda part: isinstance(part, Tool))
