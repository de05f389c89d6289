"""Deciding which requests to answer, and answering them."""

import functools
import logging
from collections.abc import Callable, Iterable
from typing import Final

from replaymap.backends.base import GOING_LIVE, SOURCE_HEADER, Backend
from replaymap.backends.hosts import hostname, is_loopback
from replaymap.backends.live import LiveError
from replaymap.backends.spec import BackendSpec
from replaymap.core.messages import Reply, Request, Source, split_url
from replaymap.errors import InputError, ProviderError, SnapshotError
from replaymap.providers.base import Verdict
from replaymap.providers.registry import WEB, provider_for

log = logging.getLogger(__name__)

ACTIVE: Final[list["Interceptor"]] = []
"""The last one answers. It is one list for the whole process, so new threads are covered too."""


class Interceptor:
    def __init__(self, spec: BackendSpec, pass_hosts: Iterable[str]) -> None:
        self.spec = spec
        # People paste a model's whole base URL as readily as its host.
        urls = (host if "://" in host else f"http://{host}" for host in pass_hosts)
        self.pass_hosts = tuple(hostname(split_url(url)[0]).removeprefix("*.") for url in urls)
        self._warned: set[str] = set()

    @functools.cached_property
    def backend(self) -> Backend:
        return self.spec.open()

    def answer(self, request: Request, failure: Callable[[str], Exception]) -> Reply:
        """The reply, with HTTP's own headers. If none came, raises the client's `failure`."""
        is_unknown = provider_for(request.url) is WEB
        try:
            reply = self.backend.send(request)
        except SnapshotError:
            raise
        except InputError as error:
            reply = Reply.of_error(400, str(error)).with_source(Source.MISS)
        except LiveError as error:
            if error.verdict is Verdict.STOP:
                # An agent's tools tend to swallow errors, and would go on for hours.
                self._warn_once(request, f"replaymap can't record: {error}")
            if error.reply is None:
                advice = f". {_advice(request)}" if is_unknown else ""
                raise failure(f"{error}{advice}") from None
            reply = error.reply
        except ProviderError as error:
            raise failure(str(error)) from None
        if is_unknown and reply.source is Source.MISS:
            clean, reason = WEB.scrub(request)[0], reply.json()["error"]["message"].rstrip(".")
            message = f"replaymap has no answer to {clean!r}. {reason}. {_advice(request)}"
            reply = Reply.of_error(404, message).with_source(Source.MISS)
            self._warn_once(request, message)
        headers = {"content-length": str(len(reply.body)), SOURCE_HEADER: reply.source.value}
        body = b"" if request.method == "HEAD" else reply.body
        return Reply(reply.status, reply.headers | headers, body, reply.source)

    def _warn_once(self, request: Request, message: str) -> None:
        if (host := split_url(request.url)[0]) not in self._warned:
            self._warned.add(host)
            log.warning("%s", message)

    async def answer_async(self, request: Request, failure: Callable[[str], Exception]) -> Reply:
        if not self.spec.record:
            return self.answer(request, failure)
        import anyio.to_thread

        return await anyio.to_thread.run_sync(self.answer, request, failure)


def interceptor_for(url: str) -> Interceptor | None:
    """Who answers this URL, or None if it goes through untouched."""
    if not ACTIVE or GOING_LIVE.get():
        return None
    interceptor = ACTIVE[-1]
    return None if _passes(split_url(url)[0], interceptor.pass_hosts) else interceptor


@functools.lru_cache(maxsize=1024)
def _passes(host: str, pass_hosts: tuple[str, ...]) -> bool:
    name = hostname(host)
    is_named = any(name == other or name.endswith(f".{other}") for other in pass_hosts)
    return is_named or is_loopback(name) or name == "0.0.0.0"


def _advice(request: Request) -> str:
    name = hostname(split_url(request.url)[0])
    return f"To let that host through, use --pass {name}, or pass_hosts=[{name!r}] in Python."
