"""Going live during a run, so that its episodes can be played again offline."""

import logging
from collections.abc import Iterable
from typing import Final

from replaymap.agent.builtin_tools import street
from replaymap.agent.system_spec import System
from replaymap.agent.task import Task
from replaymap.backends.base import Backend
from replaymap.backends.live import LiveError
from replaymap.backends.recording import RecordingBackend
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import (
    Answer,
    FindPanorama,
    MapView,
    Query,
    Search,
    StreetView,
    WebSearch,
)
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.providers.base import Verdict
from replaymap.providers.exchanges import reply_of
from replaymap.providers.registry import provider_for

log = logging.getLogger(__name__)

_PARIS: Final = Point(48.8566, 2.3522)
_PLAIN_QUERIES: Final[dict[type, Query]] = {
    WebSearch: WebSearch("Paris"),
    MapView: MapView(_PARIS, 10),
    FindPanorama: FindPanorama(near=_PARIS),
    StreetView: StreetView(FindPanorama(near=_PARIS)),
}


class RecordingFor(Backend):
    """Tells the snapshot which task steered each new recording.

    A request that fails while others work is a miss, just as in a strict replay.
    """

    def __init__(self, task: Task, backend: RecordingBackend) -> None:
        self._hashes, self._backend = (task.hash,), backend

    def send(self, request: Request) -> Reply:
        provider = provider_for(request.url)
        query = provider.understood_query(request)
        try:
            return self._recorded(request)
        except LiveError as error:
            if _concerns_all(error):
                raise
        # If this fails too, the provider is down, and the run stops.
        self._backend.live.send(
            provider.write_request(_PLAIN_QUERIES.get(type(query), Search("Paris")))
        )
        try:
            return self._recorded(request)
        except LiveError as error:
            if _concerns_all(error):
                raise
            log.warning("%s. Other requests work, so this one is a miss.", error)
        empty = query and provider.write_reply(request, query, Answer())
        return (empty or provider.write_miss(request)).with_source(Source.MISS)

    def _recorded(self, request: Request) -> Reply:
        known = self._backend.known(request)
        return reply_of(known or self._backend.record(request, recorded_for=self._hashes)[0])


def _concerns_all(error: LiveError) -> bool:
    return error.verdict is Verdict.STOP or bool(error.reply and error.reply.status == 429)


def require_live_spawns(system: System, tasks: Iterable[Task]) -> None:
    """Google would deny another source's panorama, and its recorded denial would hide it."""
    for task in tasks if "streets" in system.needs else ():
        if task.panorama and task.panorama.partition(":")[0] != street.PROVIDER:
            raise InputError(
                f"task {task.id} starts at {task.panorama}, which Google can't know: drop --record"
            )
