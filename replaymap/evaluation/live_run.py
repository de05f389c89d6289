"""Going live during a run, so that its episodes can be played again offline."""

import logging
from collections.abc import Iterable

from replaymap.agent.builtin_tools import street
from replaymap.agent.system_spec import System
from replaymap.agent.task import Task
from replaymap.backends.base import Backend
from replaymap.backends.breaker import CircuitBreaker
from replaymap.backends.live import LiveError
from replaymap.backends.recording import RecordingBackend
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import Answer
from replaymap.errors import InputError
from replaymap.providers.exchanges import reply_to
from replaymap.providers.registry import provider_for

log = logging.getLogger(__name__)


class RecordingFor(Backend):
    """Marks each new recording with the task whose episode asked for it.

    A request that fails while others work is a miss, just as in a strict replay. If the
    provider is down, LiveError stops the run.
    """

    def __init__(self, task: Task, backend: RecordingBackend) -> None:
        self._hashes, self._backend = (task.hash,), backend
        self._breaker = CircuitBreaker(backend.live)

    def send(self, request: Request) -> Reply:
        # Twice, as the provider may have been down at first and back for the health check.
        for _ in range(2):
            try:
                return self._recorded(request)
            except LiveError as error:
                if self._breaker.down:
                    raise
                failure = error
        log.warning("%s. Other requests work, so this one is a miss.", failure)
        provider = provider_for(request.url)
        query = provider.understood_query(request)
        empty = query and provider.write_reply(request, query, Answer())
        return (empty or provider.write_miss(request)).with_source(Source.MISS)

    def _recorded(self, request: Request) -> Reply:
        exchange = (
            self._backend.known(request)
            or self._backend.record(request, recorded_for=self._hashes, through=self._breaker)[0]
        )
        return reply_to(request, exchange)


def backend_for(task: Task, backend: Backend) -> Backend:
    return RecordingFor(task, backend) if isinstance(backend, RecordingBackend) else backend


def require_live_spawns(system: System, tasks: Iterable[Task]) -> None:
    """Google would deny another source's panorama, and its recorded denial would hide it."""
    for task in tasks if "streets" in system.needs else ():
        if task.panorama and task.panorama.partition(":")[0] != street.PROVIDER:
            raise InputError(
                f"task {task.id} starts at {task.panorama}, which Google can't know: drop --record"
            )
