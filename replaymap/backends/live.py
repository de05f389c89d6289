"""The backend that asks the real APIs."""

import contextlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final
from urllib.parse import urljoin

from msgspec import structs

from replaymap.backends.base import GOING_LIVE, Backend
from replaymap.backends.http_client import (
    BadExchangeError,
    HttpClient,
    TransientError,
    retry_after_s,
)
from replaymap.backends.pacing import wait_turn
from replaymap.core.messages import Reply, Request, split_url
from replaymap.errors import InputError, ProviderError
from replaymap.providers.ambiguous import PUBLIC_VARIABLE, has_hash
from replaymap.providers.base import MissingKeyError, Provider, Verdict
from replaymap.providers.image_replies import is_damaged
from replaymap.providers.registry import WEB, provider_for, provider_named
from replaymap.providers.secrets import HASH

if TYPE_CHECKING:
    import tenacity

_LONGEST_WAIT_S: Final = 120
# Most rate limits count by the minute, and with this the default retries span 70 s.
_RATE_LIMIT_BACKOFF_FACTOR: Final = 20

# Headers about one hop or one client's cache. Passing them on would change what we record.
_NOT_FORWARDED: Final = frozenset(
    {
        "accept-encoding", "connection", "content-length", "expect", "host", "if-modified-since",
        "if-none-match", "if-range", "keep-alive", "proxy-authorization", "te",
        "transfer-encoding", "upgrade",
    }
)  # fmt: skip


# httpx logs each URL, key and all, to any program that has set its level to INFO.
for _name in ("httpx", "httpcore.http11"):
    logging.getLogger(_name).addFilter(lambda _: not GOING_LIVE.get())


class LiveError(ProviderError):
    """A request got no answer that may be stored."""

    def __init__(
        self,
        message: str,
        verdict: Verdict = Verdict.RETRY,
        reply: Reply | None = None,
        wait_s: float = 0.0,
    ) -> None:
        super().__init__(message)
        self.verdict = verdict
        self.reply = reply
        """The provider's own refusal, without secrets, if it sent one."""
        self.wait_s = wait_s
        """How long the provider asked us to wait."""

    @property
    def is_rate_limit(self) -> bool:
        return bool(self.reply and self.reply.status == 429)

    @property
    def concerns_all(self) -> bool:
        """Whether the cause is the key, the quota or a rate limit, and not this one request."""
        return self.verdict is Verdict.STOP or self.is_rate_limit or self.wait_s > 0

    @property
    def is_unsent(self) -> bool:
        """Whether there was no key, so that nothing was sent."""
        return self.verdict is Verdict.STOP and self.reply is None


@dataclass(frozen=True)
class LiveOptions:
    """Where live requests go, how fast, and how they are retried.

    Raises InputError for an unknown provider, an upstream that is no URL, or a rate of 0 or less.
    """

    upstreams: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By provider, a base URL to ask in place of the public host."""
    rate: float | None = None
    """Requests a second. By default a public host's published limit, and none for an upstream."""
    scheduled: bool = False
    """Keep to the providers' lower limits for scheduled jobs."""
    attempts: int = 4
    """How often a request is sent before it counts as failed."""
    backoff_s: float = 0.5
    """The pause before the first retry. It doubles each time, and is longer after an HTTP 429."""
    timeout_s: float = 30
    """The longest silence from a server. A whole attempt may take twice as long, and there is
    no further retry once a request has taken five times as long."""

    def __post_init__(self) -> None:
        for name, url in self.upstreams.items():
            provider_named(name)
            if not url.startswith(("http://", "https://")) or not split_url(url)[0]:
                raise InputError(f"the upstream for {name} must be an http:// or https:// URL")
        if self.rate is not None and not self.rate > 0:
            raise InputError("the rate must be above 0 requests a second")

    def rate_for(self, provider: Provider) -> float | None:
        if self.rate or provider.name in self.upstreams:
            return self.rate
        return (self.scheduled and provider.scheduled_rate) or provider.rate


class LiveBackend(Backend):
    """Asks the providers themselves, with keys from the environment and within their rate limits.

    `send` returns an answer, without secrets. It raises LiveError for any other outcome, after
    the retries that `options` allows.
    """

    def __init__(self, options: LiveOptions | None = None) -> None:
        self.options = options or LiveOptions()
        self._client = HttpClient()
        # Replies have their redirects' signatures blanked, but live wants them back.
        self._signed_urls: dict[str, str] = {}
        # The same for the values that other hosts' replies handed out, by their hashes.
        self._issued: dict[str, str] = {}

    def send(self, request: Request) -> Reply:
        import tenacity

        provider = provider_for(request.url)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_transient),
            stop=tenacity.stop_after_attempt(self.options.attempts)
            | tenacity.stop_after_delay(5 * self.options.timeout_s),
            wait=self._pause_s,
            reraise=True,
        )
        token = GOING_LIVE.set(True)
        try:
            return provider.restore_reply(request, retrying(self._attempt, provider, request))
        finally:
            GOING_LIVE.reset(token)

    def close(self) -> None:
        self._client.close()

    def _attempt(self, provider: Provider, request: Request) -> Reply:
        sent = self._authorized(provider, request)
        raw = self._ask(provider, sent)
        if onward := provider.onward(request, raw):
            raw = self._ask(provider, onward)
        if provider is WEB:
            reply = WEB.conceal(sent, raw, self._issued)
        else:
            reply = provider.scrub_reply(request, raw)
        verdict = verdict_on(provider, request, raw)
        if verdict is Verdict.ANSWER:
            if (blanked := reply.headers.get("location")) != raw.headers.get("location"):
                with contextlib.suppress(ValueError):  # No client could follow it either.
                    signed = urljoin(request.url, raw.headers["location"])
                    self._signed_urls[urljoin(request.url, blanked)] = signed
            return reply
        if delay := raw.headers.get("retry-after"):
            reply.headers["retry-after"] = delay
        excerpt = " ".join(reply.body[:400].decode(errors="replace").split())
        excerpt = "".join(filter(str.isprintable, excerpt))[:200]
        wait_s = max(retry_after_s(raw), provider.wait_s(raw)) if verdict is Verdict.RETRY else 0.0
        if wait_s > _LONGEST_WAIT_S:
            verdict = Verdict.SKIP if provider is WEB else Verdict.STOP
        message = f"{_subject(provider, request)} was refused (HTTP {raw.status}): {excerpt}"
        raise LiveError(message, verdict, reply, wait_s)

    def _authorized(self, provider: Provider, request: Request) -> Request:
        if signed := self._signed_urls.get(request.url):
            return structs.replace(request, url=signed)
        request = self._unhashed(provider, request)
        try:
            return provider.authorize(request)
        except MissingKeyError as error:
            if provider.name in self.options.upstreams:
                return request  # A mirror or a proxy may need none.
            raise LiveError(str(error), Verdict.STOP) from None

    def _unhashed(self, provider: Provider, request: Request) -> Request:
        """Live's reply to a hash would be stored as its reply to the value, so none is sent."""

        def unhashed(text: str) -> str:
            return HASH.sub(lambda digest: self._issued.get(digest[0], digest[0]), text)

        headers = {name: unhashed(text) for name, text in request.headers.items()}
        request = structs.replace(request, url=unhashed(request.url), headers=headers)
        if has_hash(request):
            remedy = f", or see {PUBLIC_VARIABLE}" if provider is WEB else ""
            raise LiveError(
                f"{_subject(provider, request)} can't be asked: a value in it may be a "
                f"credential, so only its hash was kept. Record the real URL{remedy}",
                Verdict.SKIP,
            )
        return request

    def _ask(self, provider: Provider, request: Request) -> Reply:
        upstream = self.options.upstreams.get(provider.name)
        host, path, query = split_url(request.url)
        url = request.url
        if upstream:
            target = f"/{host}{path}" if provider is WEB else path
            url = f"{upstream.rstrip('/')}{target}{'?' if query else ''}{query}"
        if rate := self.options.rate_for(provider):
            wait_turn(upstream or (host if provider is WEB else provider.name), rate)
        headers = {
            name: text
            for name, text in request.headers.items()
            if name not in _NOT_FORWARDED
            # Some APIs take a range of items, which asks for another reply than the whole.
            if name != "range" or (provider is WEB and not text.startswith("bytes="))
        }
        sent = Request(url, request.method, headers, request.body)
        silence_s = self.options.timeout_s
        try:
            return self._client.fetch(sent, 2 * silence_s, silence_s)
        except BadExchangeError as error:
            problem, verdict = f"failed: {error}", Verdict.SKIP
        except TransientError as error:
            problem, verdict = f"got no answer from {split_url(url)[0]} ({error})", Verdict.RETRY
        raise LiveError(f"{_subject(provider, request)} {problem}", verdict)

    def _pause_s(self, state: "tenacity.RetryCallState") -> float:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, LiveError)
        backoff_s = self.options.backoff_s * 2.0 ** (state.attempt_number - 1)
        if error.is_rate_limit and not error.wait_s:
            return _RATE_LIMIT_BACKOFF_FACTOR * backoff_s
        return max(error.wait_s, backoff_s)


def verdict_on(provider: Provider, request: Request, reply: Reply) -> Verdict:
    """The provider's own, unless the reply is an image that no tool could open."""
    if provider is not WEB and is_damaged(reply.body):
        return Verdict.RETRY
    return provider.judge(request, reply)


def _subject(provider: Provider, request: Request) -> str:
    """A request as an error may name it. Even a path can hold a key."""
    host, path, _ = split_url(provider.scrub(request)[0].url)
    return f"{host}{path}" if provider is WEB else f"{provider.name} {path}"


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, LiveError) and error.verdict is Verdict.RETRY
