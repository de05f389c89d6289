"""Asking the live side of an audit: each call paid for once, counted, and kept for a resume."""

import functools
import itertools
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Final, TypeVar

from replaymap.backends.base import Backend
from replaymap.backends.live import LiveError
from replaymap.core.messages import Request, Source, split_url
from replaymap.core.records import Exchange
from replaymap.drift.compare import is_refusal
from replaymap.drift.plan import key_of
from replaymap.errors import ProviderError
from replaymap.providers.base import Verdict
from replaymap.providers.exchanges import reply_of
from replaymap.providers.registry import provider_for
from replaymap.snapshot.journal import Journal, JournalEntry
from replaymap.snapshot.manifest import Folder

T = TypeVar("T")
U = TypeVar("U")

Progress = Callable[[int, int | None], None]
_Lane = tuple[str, bool]
"""What fails as one: a host, and whether the calls are follow-ups."""

THREADS: Final = 4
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
        self,
        live: Backend,
        *,
        checkpoint: Path | None = None,
        budget: int | None = None,
        threads: int = THREADS,
    ) -> None:
        self.exchanges: dict[str, Exchange] = {}
        """All that live said, by key."""
        self._live, self._budget, self._threads = live, budget, threads
        self._journal = Journal(Folder(checkpoint)) if checkpoint else None
        self._calls: Counter[str] = Counter()
        self._silences: Counter[_Lane] = Counter()
        self._stopped: dict[_Lane, str] = {}
        self._lock = threading.Lock()
        if self._journal is not None:
            self._journal.prepare()

    @property
    def calls(self) -> dict[str, int]:
        """The calls made so far, by provider. One that was retried counts once."""
        with self._lock:
            return dict(sorted(self._calls.items()))

    def walk(self, request: Request, pages: int = 1, *, follow_up: bool = False) -> list[Exchange]:
        """Up to this many pages, from the first. Raises ProviderError if any can't be had.

        A key that is refused for a `follow_up` may still be good for the recorded endpoints.
        """
        lane = split_url(request.url)[0], follow_up
        # Page tokens expire, so a walk that was cut short starts again.
        if (walked := _walk(request, pages, self._kept)) is None:
            walked = _walk(request, pages, functools.partial(self._ask, lane)) or []
            if self._journal is not None:
                for exchange in itertools.filterfalse(is_refusal, walked):
                    self._journal.add(JournalEntry(exchange))
        self.exchanges.update((exchange.key, exchange) for exchange in walked)
        return walked

    def each(
        self, ask: Callable[[T], U], items: Sequence[T], progress: Progress | None
    ) -> Iterator[tuple[T, U | ProviderError]]:
        """Each item with its outcome, in order, while a few threads wait on the network."""

        def outcome(call: Future[U]) -> U | ProviderError:
            try:
                return call.result()
            except ProviderError as error:
                return error

        # Only a few ahead of the reader, whose follow-ups share the budget.
        with ThreadPoolExecutor(self._threads) as pool:
            calls = (pool.submit(ask, item) for item in items)
            ahead = deque(itertools.islice(calls, self._threads - 1))
            for done, item in enumerate(items, 1):
                ahead.extend(itertools.islice(calls, 1))
                yield item, outcome(ahead.popleft())
                if progress:
                    progress(done, len(items))

    def _kept(self, request: Request) -> Exchange | None:
        key = key_of(request)
        if key in self.exchanges or self._journal is None:
            return self.exchanges.get(key)
        return self._journal.get(key)

    def _ask(self, lane: _Lane, request: Request) -> Exchange:
        provider = provider_for(request.url)
        with self._lock:
            if lane in self._stopped:
                raise ProviderError(self._stopped[lane])
            if self._budget is not None and self._calls.total() >= self._budget:
                raise ProviderError(f"the budget of {self._budget:,} calls is spent")
            self._calls[provider.name] += 1
        try:
            reply = self._live.send(request)
        except LiveError as error:
            with self._lock:
                self._silences[lane] += error.verdict is Verdict.RETRY
                if error.verdict is Verdict.STOP or self._silences[lane] >= _DOWN_AFTER:
                    self._stopped[lane] = str(error)
                if error.verdict is Verdict.STOP and error.reply is None:
                    self._calls -= Counter([provider.name])  # For want of a key, none was sent.
            raise
        self._silences[lane] = 0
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
