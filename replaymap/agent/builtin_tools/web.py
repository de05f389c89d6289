"""GeoVista's web search."""

import json
from typing import Final

from replaymap.agent.tool import Observation, Parameter, Tool, ToolContext, ToolError
from replaymap.core.queries import WebSearch

_BODY_CHARACTERS: Final = 2000


def search_results(context: ToolContext, query: str, limit: int = 10) -> list[dict[str, str]]:
    """What GeoVista's `run_search` returns."""
    pages = context.ask("tavily", WebSearch(query, limit)).pages
    return [{"href": page.url, "body": page.text[:_BODY_CHARACTERS]} for page in pages]


def search_web(context: ToolContext, query: str) -> Observation:
    results = search_results(context, query)
    if not results:
        raise ToolError("the search found nothing")
    fields = {"name": "search_web", "query": query, "result": results}
    listing = json.dumps(fields, indent=2, ensure_ascii=False)
    return Observation(f"Your search for {query} found:\n{listing}")


SEARCH_WEB: Final = Tool(
    "search_web",
    "Search the web. Gives each page's address and the start of its text.",
    (Parameter("query", "string", "What to search for."),),
    search_web,
    "pages",
)
