"""The backend that answers from a snapshot, and never touches the network."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from replaymap.backends.base import Backend
from replaymap.backends.matching import NearMatches, recorded_by_first_release
from replaymap.backends.misses import MissLog
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import Answer
from replaymap.errors import InputError, SnapshotError
from replaymap.providers.base import Provider
from replaymap.providers.exchanges import reply_of
from replaymap.providers.registry import WEB, provider_for
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot

if TYPE_CHECKING:
    from replaymap.simulate.simulator import Simulator


class ReplayBackend(Backend):
    """Answers from one version of a snapshot: a recording if there is one, else the simulator.

    `snapshot` is a name, a path or an opened snapshot. `strict` turns simulation off. `misses` is
    a file that logs each request without a recording. Raises SnapshotError if the snapshot is
    missing or damaged, and InputError if `misses` can't be written.
    """

    def __init__(
        self,
        snapshot: SnapshotName | Snapshot,
        *,
        strict: bool = False,
        misses: str | Path | None = None,
    ) -> None:
        self.snapshot = open_snapshot(snapshot)
        self.strict = strict
        self._misses = MissLog(Path(misses)) if misses else None
        self._near = NearMatches(self.snapshot)

    @functools.cached_property
    def simulator(self) -> "Simulator":
        # Exact replay needs none of the simulator's libraries.
        from replaymap.simulate.simulator import Simulator

        return Simulator(self.snapshot)

    def prepare(self) -> None:
        self.snapshot.exchanges.get("")
        if not self.strict:
            self.simulator.prepare()

    def send(self, request: Request) -> Reply:
        provider = provider_for(request.url)
        try:
            exchange = self.snapshot.exchanges.get(provider.exchange_key(request))
            if not exchange and provider is WEB:
                exchange = self._near.credential_match(request)
            if exchange := exchange or recorded_by_first_release(self.snapshot, request):
                return provider.restore_reply(request, reply_of(exchange))
            reply, source = self._simulate(provider, request)
        except SnapshotError:
            raise
        except InputError as error:
            return provider.write_refusal(request, str(error)).with_source(Source.MISS)
        if self._misses:
            self._misses.add(request, source)
        return reply.with_source(source)

    def _simulate(self, provider: Provider, request: Request) -> tuple[Reply, Source]:
        if provider is WEB and (advice := self._near.advice(request)):
            message = f"This request is not in the snapshot. {advice}"
            return Reply.of_error(404, message), Source.MISS
        if (query := provider.read_query(request)) is not None:
            answer = Answer() if self.strict else self.simulator.answer(query)
            if reply := provider.write_reply(request, query, answer):
                return reply, Source.SIMULATED if answer else Source.MISS
        return provider.write_miss(request), Source.MISS

    def __reduce__(self) -> tuple[object, tuple[Snapshot]]:
        misses = self._misses.path if self._misses else None
        return functools.partial(ReplayBackend, strict=self.strict, misses=misses), (self.snapshot,)
