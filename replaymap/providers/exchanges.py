"""Reading a stored exchange: its request, its reply, and the records in the reply."""

from collections.abc import Iterator

from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import Lookup
from replaymap.core.records import Exchange, Place, Record, Removal
from replaymap.providers.registry import WEB, provider_for, provider_named


def request_of(exchange: Exchange) -> Request:
    return Request(exchange.url, exchange.method, exchange.request_headers, exchange.request_body)


def reply_of(exchange: Exchange) -> Reply:
    return Reply(exchange.status, exchange.headers, exchange.body, Source.RECORDED)


def reply_to(request: Request, exchange: Exchange) -> Reply:
    """The reply as the client that sent `request` gets it."""
    return provider_for(request.url).restore_reply(request, reply_of(exchange))


def rescrubbed(exchange: Exchange) -> Exchange:
    """The exchange as it would be stored now. Version 0.1.0 kept `appid=` and the like."""
    request = request_of(exchange)
    if exchange.origin != WEB.name or WEB.scrub(request)[0].url == exchange.url:
        return exchange
    return WEB.exchange(request, reply_of(exchange), exchange.recorded_at)


def rows_of(exchange: Exchange) -> Iterator[Record | Removal]:
    """The exchange, the records in its reply, and the places that a lookup did not find."""
    yield exchange
    provider, request = provider_named(exchange.origin), request_of(exchange)
    answer = provider.read_reply(request, reply_of(exchange))
    if answer is None:
        return
    yield from (*answer.places, *answer.panoramas, *answer.pages)
    if answer.picture:
        yield answer.picture
    if isinstance(query := provider.understood_query(request), Lookup):
        found = {place.key for place in answer.places}
        for key in query.keys:
            # A provider can't know whether another origin's place still exists.
            if key not in found and key.partition(":")[0] == provider.place_origin:
                yield Removal(Place, key)
