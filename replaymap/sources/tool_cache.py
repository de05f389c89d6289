"""The cache dumps of Thinking with Map's tool server.

A dump holds the text that a tool showed the model, not the provider's reply. Each text is stored
as an exchange of the provider whose data it is, so that its terms apply, under a path that the
provider does not have. It replays exactly, but can't be asked live or read into places.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from replaymap.core.messages import Reply, Request, split_url
from replaymap.core.records import Exchange
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.providers.registry import provider_named
from replaymap.snapshot.store import Snapshot
from replaymap.sources.documents import read_json
from replaymap.sources.left_out import report_left_out

PROVIDER_OF_TOOL: Final = {
    "amap_input_tips": "amap",
    "amap_keyword_search": "amap",
    "amap_poi_detail": "amap",
    "google_search": "serper",
    "google_map_search": "serper",
}

_PATH: Final = "/thinking-with-map/"
_FAILURE: Final = "Api call failed"


def read_tool_cache(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Exchange]:
    """The recordings in a dump of `{"tool:query": text}` or `{tool: {query: text}}`."""
    dump = read_json(
        path, dict[str, str | dict[str, str | None] | None], "a tool cache dump", options
    )
    left_out: Counter[str] = Counter()
    for name, value in dump.items():
        tool, _, rest = name.partition(":")
        if tool not in PROVIDER_OF_TOOL:
            raise InputError(f"{path}: {tool[:40]!r} is none of {', '.join(PROVIDER_OF_TOOL)}")
        provider = provider_named(PROVIDER_OF_TOOL[tool])
        for query, text in value.items() if isinstance(value, dict) else [(rest, value)]:
            if not text or text.startswith(_FAILURE):
                left_out["failed or empty calls"] += 1
            else:
                reply = Reply(200, {"content-type": "text/plain; charset=utf-8"}, text.encode())
                yield provider.exchange(_request(tool, query), reply, None)
    report_left_out(path, left_out)


def tool_text(snapshot: Snapshot, tool: str, query: str) -> str | None:
    """The text that an imported dump has for exactly this call."""
    if tool not in PROVIDER_OF_TOOL:
        return None
    provider = provider_named(PROVIDER_OF_TOOL[tool])
    exchange = snapshot.exchanges.get(provider.exchange_key(_request(tool, query)))
    return exchange.body.decode() if exchange else None


def is_tool_text(exchange: Exchange) -> bool:
    """Whether an exchange came from a dump, and so has no live counterpart."""
    path = split_url(exchange.url)[1]
    return PROVIDER_OF_TOOL.get(path.removeprefix(_PATH)) == exchange.origin


def _request(tool: str, query: str) -> Request:
    return Request.get(
        provider_named(PROVIDER_OF_TOOL[tool]).url_for(_PATH + tool), {"query": query}
    )
