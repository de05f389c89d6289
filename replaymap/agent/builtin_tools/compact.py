"""Place search in as few tokens as will do, for small models."""

from replaymap.agent.geocoding import town_of
from replaymap.agent.tool import Observation, Parameter, Tool, ToolContext
from replaymap.core import ranks
from replaymap.core.queries import Search
from replaymap.core.records import Place


def search(context: ToolContext, query: str) -> Observation:
    places = context.ask("nominatim", Search(query, limit=5)).places
    lines = []
    for place in places:
        if place.point:
            point = context.shown_point(place.point)
            # Four decimals are 11 m.
            lines.append(f"{_described(place)}: {point.lat:.4f}, {point.lon:.4f}")
    return Observation("\n".join(lines) or "No results.")


def _described(place: Place) -> str:
    """The name, and the two parts of the address that best tell it from its namesakes."""
    address = place.address
    if place.effective_rank < ranks.STREET:
        parts = address.get("state"), address.get("country")
    else:
        parts = address.get("road"), town_of(place)
    name = place.label or address.get("house_number")
    return ", ".join(dict.fromkeys(filter(None, (name, *parts))))


SEARCH = Tool(
    "search",
    "Find places by name. Gives each one's latitude and longitude.",
    (Parameter("query", "string", "A name, optionally followed by a town, state or country."),),
    search,
    needs="places",
)
