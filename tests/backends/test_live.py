import gzip
import itertools
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from replaymap import LiveBackend, LiveOptions, Reply, Request
from replaymap.backends import http_client
from replaymap.backends.live import LiveError
from replaymap.errors import InputError
from replaymap.providers.base import Verdict
from replaymap.providers.registry import provider_named

SEARCH = Request("https://nominatim.openstreetmap.org/search?q=a&format=json&key=planted-secret")
EMPTY = Reply.of_json([])


@pytest.fixture
def ask(upstream, no_sleep):
    def send(*replies, request=SEARCH, **options):
        script = itertools.chain(replies, itertools.repeat(replies[-1]))
        server = send.server = upstream(lambda request: next(script))
        upstreams = {"nominatim": server.url, "web": server.url}
        with LiveBackend(LiveOptions(upstreams, **options)) as backend:
            return backend.send(request)

    return send


def test_the_request_goes_upstream_as_written_without_cache_headers(ask):
    headers = {"accept-language": "sv", "if-none-match": "x", "host": "elsewhere"}
    ask(EMPTY, request=Request(SEARCH.url, headers=headers))
    (sent,) = ask.server.requests
    assert sent.url == f"{ask.server.url}/search?q=a&format=json&key=planted-secret"
    assert (sent.headers["accept-language"], "if-none-match" in sent.headers) == ("sv", False)
    assert sent.headers["user-agent"].startswith("replaymap/")


def test_rate_errors_back_off_as_long_as_asked(ask, no_sleep):
    assert ask(Reply(503, {}, b""), Reply(429, {"retry-after": "7"}, b""), EMPTY).body == b"[]"
    assert no_sleep == [0.5, 7]


def test_retries_outlast_a_limit_by_the_minute(ask, no_sleep):
    assert ask(*[Reply(429, {}, b"")] * 3, EMPTY).body == b"[]"
    assert sum(no_sleep) > 60


def test_a_provider_can_ask_for_a_wait_in_its_own_format(ask, no_sleep, monkeypatch):
    monkeypatch.setattr(provider_named("nominatim"), "wait_s", lambda reply: float(reply.body))
    assert ask(Reply(503, {}, b"60"), EMPTY).body == b"[]"
    assert no_sleep == [60]


def test_a_wait_of_hours_is_a_spent_quota(ask, no_sleep):
    with pytest.raises(LiveError) as caught:
        ask(Reply(429, {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}, b"tomorrow"))
    assert (caught.value.verdict, no_sleep) == (Verdict.STOP, [])


@pytest.mark.parametrize(
    "fault",
    [
        None,
        b"garbage\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n[]",
        Reply(200, {}, b'[{"place_id": 1, "li'),
        Reply(200, {"content-encoding": "gzip"}, b"[]"),
        Reply(200, {"content-encoding": "gzip"}, gzip.compress(b"[]")[:-8]),
        Reply(200, {"content-encoding": "br"}, b"[]"),
        Reply(500, {}, b"bad key planted-secret"),
    ],
)
def test_a_faulty_upstream_is_an_error_that_holds_no_key(ask, fault):
    with pytest.raises(LiveError) as caught:
        ask(fault)
    assert len(ask.server.requests) == 4
    assert "planted-secret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.slow
def test_an_upstream_that_hangs_or_trickles_times_out(ask):
    over = threading.Event()

    def trickle(pause_s):
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"
        while not over.wait(pause_s):
            yield b" "

    for pause_s in (60, 0.01):
        with pytest.raises(LiveError, match="Timeout"):
            ask(trickle(pause_s), timeout_s=0.2, attempts=1)
    with pytest.raises(LiveError, match="Timeout"):
        ask(*(trickle(0.01) for _ in range(9)), timeout_s=0.1, attempts=9)
    assert len(ask.server.requests) <= 5
    over.set()


def test_gzip_is_unpacked_once_and_an_empty_head_reply_is_fine(ask):
    packed = Reply(200, {"content-encoding": "gzip"}, gzip.compress(b"page"))
    url = "https://example.org/"
    assert ask(packed, request=Request(url)) == Reply(200, {}, b"page")
    assert ask(packed, request=Request(url, "HEAD")) == Reply(200, {}, b"")


def test_a_reply_that_unpacks_past_the_limit_is_refused(ask, monkeypatch):
    monkeypatch.setattr(http_client, "MAX_REPLY_BYTES", 2**20)
    with pytest.raises(LiveError, match="over 1 MB"):
        ask(Reply(200, {"content-encoding": "gzip"}, gzip.compress(bytes(2**22))))
    assert len(ask.server.requests) == 1


def test_a_signed_redirect_is_blanked_yet_can_be_followed(upstream):
    server = upstream(lambda request: Reply(302, {"location": "/b?sig=planted-secret"}, b""))
    with LiveBackend(LiveOptions({"web": server.url})) as backend:
        location = backend.send(Request("https://example.org/a")).headers["location"]
        backend.send(Request(f"https://example.org{location}"))
    assert "planted" not in location
    assert server.requests[1].params == {"sig": "planted-secret"}


def test_a_missing_key_stops_before_any_connection():
    with pytest.raises(LiveError, match="set SERPER_API_KEY") as caught:
        LiveBackend().send(Request.post("https://google.serper.dev/search", {"q": "a"}))
    assert caught.value.verdict is Verdict.STOP


def test_a_public_host_has_its_published_rate_and_an_upstream_none():
    nominatim, own = provider_named("nominatim"), {"nominatim": "http://127.0.0.1:1"}
    options = [LiveOptions(), LiveOptions(scheduled=True), LiveOptions(own), LiveOptions(own, 5)]
    assert [option.rate_for(nominatim) for option in options] == [1, 4 / 60, None, 5]


def test_backends_share_one_rate(upstream):
    server = upstream(lambda request: EMPTY)
    backends = [LiveBackend(LiveOptions({"nominatim": server.url}, rate=20)) for _ in range(2)]
    start = time.time()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda backend: backend.send(SEARCH), backends * 6))
    assert time.time() - start >= 11 / 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"upstreams": {"bing": "http://127.0.0.1"}}, "no provider is called 'bing'"),
        ({"upstreams": {"nominatim": "127.0.0.1:80"}}, "must be an http"),
        ({"rate": 0}, "above 0"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        LiveOptions(**options)
