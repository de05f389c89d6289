"""Asking the live side of an audit: each call paid for once, counted, and kept for a resume."""

import functools
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Final, TypeVar

from replaymap.backends.base import Backend
from replaymap.backends.breaker import CircuitBreaker
from replaymap.core.messages import Request, Source, split_url
from replaymap.core.records import Exchange
from replaymap.drift.compare import is_refusal
from replaymap.drift.plan import exchange_key_of
from replaymap.errors import ProviderError
from replaymap.parallel import in_order
from replaymap.providers.exchanges import reply_of
from replaymap.providers.registry import provider_for
from replaymap.snapshot.journal import Journal, JournalEntry
from replaymap.snapshot.manifest import Folder

T = TypeVar("T")
U = TypeVar("U")

Progress = Callable[[int, int | None], None]

THREADS: Final = 4


@dataclass(frozen=True, order=True)
class Failure:
    """A call that failed or was refused."""

    url: str
    reason: str


class Caller:
    """Makes an audit's calls to `live`, on `threads` threads and within `budget` calls.

    Any backend may stand for live, and a miss from it is a call that failed.
    With a `checkpoint` folder, replies that an earlier audit left there are not asked for again.
    """

    def __init__(
        self,
        live: Backend,
        *,
        checkpoint: Path | None = None,
        budget: int | None = None,
        threads: int = THREADS,
    ) -> None:
        self.exchanges: dict[str, Exchange] = {}
        """All that live said, by key."""
        self._breaker, self._threads = CircuitBreaker(live, budget), threads
        self._journal = Journal(Folder(checkpoint)) if checkpoint else None
        if self._journal is not None:
            self._journal.prepare()

    @property
    def calls(self) -> dict[str, int]:
        """The calls made so far, by provider. One that was retried counts once."""
        return self._breaker.calls

    def walk(self, request: Request, pages: int = 1, *, follow_up: bool = False) -> list[Exchange]:
        """Up to this many pages, from the first. Raises ProviderError if any can't be had.

        A key that is refused for a `follow_up` may still be good for the recorded endpoints.
        """
        circuit = split_url(request.url)[0] + (" follow-ups" if follow_up else "")
        # Page tokens expire, so a walk that was cut short starts again.
        if (walked := _walk(request, pages, self._cached)) is None:
            walked = _walk(request, pages, functools.partial(self._ask, circuit)) or []
            if self._journal is not None:
                for exchange in itertools.filterfalse(is_refusal, walked):
                    self._journal.add(JournalEntry(exchange))
        self.exchanges.update((exchange.key, exchange) for exchange in walked)
        return walked

    def each(
        self, ask: Callable[[T], U], items: Sequence[T], progress: Progress | None
    ) -> Iterator[tuple[T, U | ProviderError]]:
        """Each item with its outcome, in order, while a few threads wait on the network."""

        def outcome(item: T) -> tuple[T, U | ProviderError]:
            try:
                return item, ask(item)
            except ProviderError as error:
                return item, error

        # Only a few ahead of the reader, whose follow-ups share the budget.
        with ThreadPoolExecutor(self._threads) as pool:
            for done, result in enumerate(in_order(pool, outcome, items, self._threads - 1), 1):
                yield result
                if progress:
                    progress(done, len(items))

    def _cached(self, request: Request) -> Exchange | None:
        key = exchange_key_of(request)
        if key in self.exchanges or self._journal is None:
            return self.exchanges.get(key)
        return self._journal.get(key)

    def _ask(self, circuit: str, request: Request) -> Exchange:
        provider = provider_for(request.url)
        reply = self._breaker.send(request, circuit)
        if reply.source is Source.MISS:
            raise ProviderError(f"what stands for {provider.name} has no such recording")
        return provider.exchange(request, reply, time.time())


def _walk(
    first: Request, pages: int, fetch: Callable[[Request], Exchange | None]
) -> list[Exchange] | None:
    walked: list[Exchange] = []
    request: Request | None = first
    while request is not None:
        if (exchange := fetch(request)) is None:
            return None
        walked.append(exchange)
        if len(walked) == pages:
            break
        request = provider_for(request.url).next_page(request, reply_of(exchange))
    return walked
