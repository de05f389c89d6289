"""Asking the live side of an audit: each call paid for once, counted, and kept for a resume."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Final, TypeVar

from replaymap.backends.base import Backend
from replaymap.backends.live import LiveError
from replaymap.drift.plan import key_of
from replaymap.errors import InputError, ProviderError
from replaymap.providers.base import Verdict
from replaymap.providers.exchanges import reply_of
from replaymap.providers.messages import Request, Source, split_url
from replaymap.providers.records import Exchange
from replaymap.providers.registry import WEB, provider_for
from replaymap.snapshot.journal import Entry, Journal
from replaymap.snapshot.manifest import Folder

T = TypeVar("T")
U = TypeVar("U")

Progress = Callable[[int, int | None], None]

_THREADS: Final = 4
# After this many requests in a row that outlasted their retries, a server is taken to be down.
_DOWN_AFTER: Final = 8


@dataclass(frozen=True, order=True)
class Failure:
    """A call that failed or was refused."""

    url: str
    reason: str


class Caller:
    """Any backend may stand for live, and a miss from it is a call that failed.

    With a `checkpoint` folder, replies that an earlier audit left there are not asked for again.
    """

    def __init__(
        self, live: Backend, checkpoint: Path | None = None, budget: int | None = None
    ) -> None:
        self.exchanges: dict[str, Exchange] = {}
        """All that live said, by key."""
        self._live, self._budget = live, budget
        self._journal = Journal(Folder(checkpoint)) if checkpoint else None
        self._calls: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._stopped: dict[str, str] = {}
        self._lock = threading.Lock()
        if self._journal is not None:
            self._journal.prepare()

    @property
    def calls(self) -> dict[str, int]:
        """The calls made so far, by provider. One that was retried counts once."""
        return dict(sorted(self._calls.items()))

    def walk(self, request: Request, pages: int = 1) -> list[Exchange]:
        """Up to this many pages, from the first. Raises ProviderError if any can't be had."""
        # Page tokens expire, so a walk that was cut short starts again.
        if (walked := _walk(request, pages, self._kept)) is None:
            walked = _walk(request, pages, self._ask) or []
            if self._journal is not None:
                for exchange in walked:
                    self._journal.add(Entry(exchange))
        self.exchanges.update((exchange.key, exchange) for exchange in walked)
        return walked

    def _kept(self, request: Request) -> Exchange | None:
        key = key_of(request)
        if key in self.exchanges or self._journal is None:
            return self.exchanges.get(key)
        return self._journal.get(key)

    def _ask(self, request: Request) -> Exchange:
        provider = provider_for(request.url)
        server = split_url(request.url)[0] if provider is WEB else provider.name
        with self._lock:
            if server in self._stopped:
                raise ProviderError(self._stopped[server])
            if self._budget is not None and self._calls.total() >= self._budget:
                raise ProviderError(f"the budget of {self._budget:,} calls is spent")
            self._calls[provider.name] += 1
        try:
            reply = self._live.send(request)
        except InputError as error:  # Such as a missing key, which leaves other providers to ask.
            self._stopped[server] = str(error)
            raise ProviderError(str(error)) from error
        except LiveError as error:
            self._failures[server] += error.verdict is Verdict.RETRY and error.reply is None
            if error.verdict is Verdict.STOP or self._failures[server] >= _DOWN_AFTER:
                self._stopped[server] = str(error)
            raise
        self._failures[server] = 0
        if reply.source is Source.MISS:
            raise ProviderError(f"the backend that stands for {server} has no such recording")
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


def in_parallel(
    ask: Callable[[T], U], items: Iterable[T], progress: Progress | None
) -> Iterator[tuple[T, U | ProviderError]]:
    """Each item with its outcome, in order, while a few threads wait on the network."""

    def attempt(item: T) -> tuple[T, U | ProviderError]:
        try:
            return item, ask(item)
        except ProviderError as error:
            return item, error

    items = list(items)
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for done, outcome in enumerate(pool.map(attempt, items), 1):
            yield outcome
            if progress:
                progress(done, len(items))
    finally:
        pool.shutdown(cancel_futures=True)
