"""The one interface behind which live, recording and replay swap freely."""

from contextvars import ContextVar
from dataclasses import dataclass
from types import TracebackType
from typing import Self

from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Query
from replaymap.providers.base import Provider

SOURCE_HEADER = "x-replaymap-source"

GOING_LIVE = ContextVar("going_live", default=False)
"""Set around the live backend's own calls, so that a replay is never taken for the real thing."""


class Backend:
    """Safe to share between threads. As a context manager, it closes itself."""

    def send(self, request: Request) -> Reply:
        raise NotImplementedError

    def prepare(self) -> None:
        """Builds now, and fails now, what the first request would. Calling it is optional."""

    def close(self) -> None:
        """Lets go of connections, and commits what was recorded."""

    def ask(self, provider: Provider, query: Query) -> "Call":
        """Puts a neutral query to a provider, in that provider's wire format."""
        request = provider.write_request(query)
        reply = self.send(request)
        return Call(request, reply, provider.read_reply(request, reply) or Answer())

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.close()


@dataclass(frozen=True)
class Call:
    request: Request
    reply: Reply
    answer: Answer
