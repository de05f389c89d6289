"""The one interface behind which live, recording and replay swap freely."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Query
from replaymap.providers.base import Provider

SOURCE_HEADER = "x-replaymap-source"

GOING_LIVE = ContextVar("going_live", default=False)
"""Set around the live backend's own calls, so that a replay is never taken for the real thing."""


class Backend:
    """Answers requests. A subclass implements `send`, and must be safe to share between threads.

    As a context manager, it closes itself.
    """

    def send(self, request: Request) -> Reply:
        """The reply to a request that is addressed to a provider's own host."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Builds the indexes that the first request would build. Calling it is optional."""

    def close(self) -> None:
        """Closes connections, and commits what was recorded."""

    def ask(self, provider: Provider, query: Query) -> "Call":
        """Sends a neutral query to a provider, in that provider's wire format."""
        request = provider.write_request(query)
        reply = self.send(request)
        return Call(request, reply, provider.read_reply(request, reply) or Answer())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class Call:
    """A query's request, the reply to it, and the records in that reply."""

    request: Request
    reply: Reply
    answer: Answer
