"""The circuit breaker and the call budget of `record`, `drift` and `eval --record`."""

import math
import threading
from collections import Counter
from typing import Final

from msgspec import structs

from replaymap.backends.base import Backend
from replaymap.backends.live import LiveError
from replaymap.core.messages import Reply, Request, split_url
from replaymap.core.queries import FindPanorama, MapView, Query, Search, StreetView, WebSearch
from replaymap.errors import InputError, ProviderError
from replaymap.geo.point import Point
from replaymap.providers.base import Verdict
from replaymap.providers.registry import WEB, provider_for

_PARIS: Final = Point(48.8566, 2.3522)
_HEALTH_CHECKS: Final[dict[type, Query]] = {
    WebSearch: WebSearch("Paris"),
    MapView: MapView(_PARIS, 10),
    FindPanorama: FindPanorama(near=_PARIS),
    StreetView: StreetView(FindPanorama(near=_PARIS)),
}


class NotSentError(ProviderError):
    """A request was not sent, because its provider is down or the budget is spent."""


class CircuitBreaker(Backend):
    """Passes requests to `live`, until their provider is down or `budget` calls have been made.

    A provider is down once it refuses the key or the quota, or its rate limit outlasts all retries.
    After any other failure of all retries, a health check decides: one plain request, such as a
    search for Paris. So a few requests that always fail never block the rest.
    """

    def __init__(self, live: Backend, budget: int | None = None) -> None:
        self.down: dict[str, str] = {}
        """The cause, for each circuit that is asked nothing more."""
        self._live, self._budget = live, math.inf if budget is None else budget
        self._calls: Counter[str] = Counter()
        self._answers: Counter[str] = Counter()
        self._checking: dict[str, threading.Lock] = {}
        self._lock = threading.Lock()

    @property
    def calls(self) -> dict[str, int]:
        """The calls made so far, by provider. One that was retried counts once."""
        with self._lock:
            return dict(sorted(self._calls.items()))

    @property
    def calls_left(self) -> float:
        return self._budget - sum(self.calls.values())

    def send(self, request: Request, circuit: str = "") -> Reply:
        """Raises LiveError or NotSentError. Requests that name one `circuit` go down together."""
        circuit = circuit or circuit_of(request)
        try:
            return self._call(request, circuit)
        except LiveError as error:
            answers = self._answers[circuit]
            # One thread checks for all, and an answer in the meantime makes the check needless.
            with self._checking.setdefault(circuit, threading.Lock()):
                if error.concerns_all or (
                    self._answers[circuit] == answers and self._is_down(request, circuit, error)
                ):
                    self.down.setdefault(circuit, str(error))
            raise

    def _call(self, request: Request, circuit: str) -> Reply:
        name = provider_for(request.url).name
        with self._lock:
            if circuit in self.down:
                raise NotSentError(self.down[circuit])
            if self._calls.total() >= self._budget:
                raise NotSentError(f"the budget of {self._budget:,} calls is spent")
            self._calls[name] += 1
        try:
            reply = self._live.send(request)
        except LiveError as error:
            if error.is_unsent:
                with self._lock:
                    self._calls -= Counter([name])
            raise
        self._answers[circuit] += 1
        return reply

    def _is_down(self, failed: Request, circuit: str, error: LiveError) -> bool:
        # A wrong --upstream path gives every request a 404, though each looks like its own fault.
        is_lost = _is_not_found(failed, error) and not self._answers[circuit]
        if error.verdict is not Verdict.RETRY and not is_lost:
            return False
        try:
            self._call(_health_check(failed), circuit)
        except NotSentError:
            return False
        except LiveError as check:
            # A refusal shows that the server is up: the key may just not cover this endpoint.
            return check.verdict is Verdict.RETRY or not check.reply or _is_not_found(failed, check)
        return False


def circuit_of(request: Request) -> str:
    """What goes down as one: a provider, or a single other host."""
    provider = provider_for(request.url)
    return split_url(request.url)[0] if provider is WEB else provider.name


def _is_not_found(request: Request, error: LiveError) -> bool:
    return bool(error.reply and error.reply.status == 404) and provider_for(request.url) is not WEB


def _health_check(failed: Request) -> Request:
    """A request that a working server answers, with the key of the one that failed."""
    provider = provider_for(failed.url)
    query = _HEALTH_CHECKS.get(type(provider.understood_query(failed)), Search("Paris"))
    try:
        check = provider.write_request(query)
    except InputError:
        return Request(f"{failed.url.partition(':')[0]}://{split_url(failed.url)[0]}/")
    if key := failed.params.get(provider.key_param):
        check = check.with_params(**{provider.key_param: key})
    return structs.replace(check, headers=failed.headers | check.headers)
