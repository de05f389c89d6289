"""Thinking with Map's search and map tools, in the layouts that its tool server sends."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any, Final

from replaymap.agent.tool import Observation, Parameter, Tool, ToolContext
from replaymap.core.queries import Lookup, MapView, Purpose, Search, WebSearch
from replaymap.core.records import Place
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.providers.amap import places as amap
from replaymap.providers.foreign_ids import key_of
from replaymap.text.folding import is_han

PAPER_ZOOM: Final = 19
_SIZE_PX, _SPAN_M = 500, 100
_LISTED: Final = ("id", "name", "address", "typecode")
_DETAILS: Final = "id", "name", "location", "address", "business_area", "cityname", "type", "alias"


def input_tips(context: ToolContext, query: str) -> Observation:
    places = context.ask("amap", Search(query, Purpose.SUGGEST)).places
    records = (_labelled(amap.write_tip(place), (*_LISTED, "city"), "\n ") for place in places)
    return _text("\n\n".join(records), query)


def keyword_search(context: ToolContext, query: str) -> Observation:
    places = context.ask("amap", Search(query, limit=20)).places
    records = (_labelled(amap.write_poi(place), _LISTED, "\n ") for place in places)
    return _text("\n\n".join(records), query)


def poi_detail(context: ToolContext, query: str) -> Observation:
    """The only AMAP text that has coordinates."""
    places = context.ask("amap", Lookup((key_of(query, amap.ORIGIN),))).places
    if not places:
        return _text("", query)
    poi = amap.write_poi(places[0])
    if places[0].point:
        point = context.shown_point(places[0].point)
        poi["location"] = f"{point.lon:.6f},{point.lat:.6f}"
    return _text(_labelled(poi, _DETAILS, "\n\n"), query)


def web_search(context: ToolContext, query: str) -> Observation:
    language = "zh-CN" if any(map(is_han, query)) else "en-US"
    pages = context.ask("serper", WebSearch(query, language=language)).pages
    return _fenced((f'"{page.title}\n{page.text}"{page.date}' for page in pages), query)


def map_search(context: ToolContext, query: str) -> Observation:
    places = context.ask("serper", Search(query)).places
    return _fenced((_map_entry(context, place) for place in places), query)


def _map_entry(context: ToolContext, place: Place) -> str:
    point = place.point and context.shown_point(place.point)
    fields = {
        "Address": place.address_line,
        "latitude": round(point.lat, 7) if point else "",
        "longitude": round(point.lon, 7) if point else "",
        "Type": place.tags.get("serper:types", "").replace(";", ", "),
        "Description": place.tags.get("description", ""),
    }
    return f" {place.label}\n" + _labelled(fields, fields, "\n")


def tool_view(centre: Point, layer: str, zoom: int) -> MapView:
    return MapView(centre, zoom, _SIZE_PX, _SIZE_PX, layer)


def map_image(
    context: ToolContext, latitude: float, longitude: float, layer: str, zoom: int = PAPER_ZOOM
) -> Observation:
    view = tool_view(context.read_point(latitude, longitude), layer, zoom)
    # The paper's AMAP images are screenshots: its web service has no zoom 19, and no satellite.
    if image := context.image("google", view):
        return Observation(f"The {layer} map around ({latitude}, {longitude}).", (image,))
    return _text("", f"{latitude},{longitude}")


def at_zoom(tool: Tool, zoom: int) -> Tool:
    """One of the image tools here, with another zoom. Any other tool is returned as it is."""
    if zoom == PAPER_ZOOM or getattr(tool.run, "func", None) is not map_image:
        return tool
    span = f"{round(_SPAN_M * 2.0 ** (PAPER_ZOOM - zoom)):,} m"
    description = tool.description.replace(f"{_SPAN_M} m", span)
    run = functools.partial(tool.run, zoom=zoom)
    return dataclasses.replace(tool, description=description, run=run)


def _labelled(fields: Mapping[str, Any], names: Iterable[str], separator: str) -> str:
    return separator.join(f"{name}: {fields[name]}" for name in names)


def _fenced(entries: Iterable[str], query: str) -> Observation:
    body = "\n\n".join(f"[{number}]{entry}" for number, entry in enumerate(entries, 1))
    return _text(body and f"```\n{body}\n```", query)


def _text(text: str, query: str) -> Observation:
    return Observation(text or failure_text(query))


def failure_text(query: str) -> str:
    """What the paper's server says of an empty result and of an error alike."""
    return f"Api call failed for query: {query}"


def _query(description: str, *aliases: str) -> tuple[Parameter]:
    return (Parameter("query", "string", description, aliases=aliases),)


_POSITION: Final = (
    Parameter("latitude", "number", "Of the centre, in degrees.", aliases=("lat",)),
    Parameter("longitude", "number", "Of the centre, in degrees.", aliases=("lon", "lng")),
)
_ROAD_MAP: Final = f"See a street map, with its labels, of the {_SPAN_M} m or so around a position."
_SATELLITE_MAP: Final = f"See the {_SPAN_M} m or so around a position from above."
_road_map = functools.partial(map_image, layer="road")

_satellite_map = functools.partial(map_image, layer="satellite")
_amap_tool = functools.partial(Tool, needs="places", datum=Datum.GCJ02)

AMAP: Final = (
    _amap_tool(
        "amap_input_tips",
        "Complete a partial or uncertain name into places, each with its id and address.",
        _query("The start of a name, or what can be read of it.", "keywords"),
        input_tips,
    ),
    _amap_tool(
        "amap_keyword_search",
        "Search for places by keywords. Gives each one's id and address, but no position.",
        _query("A name, best with its city.", "keywords"),
        keyword_search,
    ),
    _amap_tool(
        "amap_poi_detail",
        "Look up one place by its id. Its location is given as longitude,latitude.",
        _query("An id from a search or a tip.", "id"),
        poi_detail,
    ),
    _amap_tool("amap_static_map", _ROAD_MAP, _POSITION, _road_map, needs="roads"),
    _amap_tool("amap_satellite_map", _SATELLITE_MAP, _POSITION, _satellite_map, needs="satellite"),
)

GOOGLE: Final = (
    Tool("google_search", "Search the web.", _query("What to search for."), web_search, "pages"),
    Tool(
        "google_map_search",
        "Search the map for places. Gives each one's address and position.",
        _query("A name, best with its city."),
        map_search,
        "places",
    ),
    Tool("google_static_map", _ROAD_MAP, _POSITION, _road_map, "roads"),
)
