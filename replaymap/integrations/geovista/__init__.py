"""GeoVista's web search, answered by the snapshot that `replaymap run` was given."""

from pathlib import Path
from typing import Any, Final

SHIM: Final = Path(__file__).parent / "shim"
"""On PYTHONPATH, this folder hides the `gpt_researcher` package from which GeoVista searches."""


def run_search(
    query: str, retriever_name: str = "tavily", max_results: int = 10, **crawling: Any
) -> list[dict[str, str]]:
    """Each result's `href` and `body`. Nothing is crawled, and every retriever is Tavily."""
    from replaymap.agent.builtin_tools.web import search_results
    from replaymap.agent.tool import ToolContext
    from replaymap.backends.intercept.interceptor import ACTIVE
    from replaymap.errors import InputError

    if not ACTIVE:
        raise InputError("no snapshot is being replayed: start this with `replaymap run SNAP --`")
    return search_results(ToolContext(ACTIVE[-1].backend), query, max_results)
