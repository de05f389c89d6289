import base64
import json
import re
from urllib.parse import quote

import pytest

from replaymap.backends.live import LiveBackend, LiveError, LiveOptions
from replaymap.backends.recording import RecordingBackend
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request, Source
from replaymap.providers.registry import PROVIDERS, WEB, provider_for
from tests.support.captures import stored_bytes

KEY = "Pl4nted|s3cret/K3y="
MARK = "s3cret"
IN_URL = quote(KEY, safe="")
GEOCODE = "https://maps.googleapis.com/maps/api/geocode/json?address=x"
TAVILY = "https://api.tavily.com/search"
PAGE = "https://example.org/page"

CARRIERS = {
    "query": Request(f"https://restapi.amap.com/v3/place/text?keywords=x&Key={IN_URL}"),
    "signature": Request(f"{GEOCODE}&client=gme-{MARK}-1&signature={IN_URL}&channel=c"),
    "header": Request.post("https://google.serper.dev/search", {"q": "x"}, {"x-api-key": KEY}),
    "bearer": Request.post(TAVILY, {"query": "x"}, {"authorization": f"Bearer {KEY}"}),
    "json": Request.post(TAVILY, {"query": "x", "options": [{"api_key": KEY}]}),
    "form": Request(TAVILY, "POST", {}, f"query=x&api_key={IN_URL}".encode()),
    "oauth": Request("https://graph.mapillary.com/1", headers={"authorization": f"OAuth {KEY}"}),
    "cookie": Request(PAGE, headers={"cookie": f"lang=en; session={KEY}"}),
    "login": Request(f"https://me:{IN_URL}@example.org/page"),
    "basic": Request(
        PAGE, headers={"authorization": "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()}
    ),
    "path": Request(f"https://example.org/{IN_URL}/page?token={IN_URL}"),
    "presigned": Request(f"{PAGE}?X-Amz-Signature={IN_URL}"),
}


def echo(status="OK"):
    spellings = [KEY, IN_URL, IN_URL.replace("%7C", "%7c"), quote(IN_URL), quote(KEY)]
    body = json.dumps({"status": status, "infocode": "10000", "echo": spellings})
    headers = {"location": f"/next?from={IN_URL}", "x-user": KEY, "set-cookie": f"id={KEY}"}
    return headers, body.replace("/", "\\/", 1).encode()


def written(folder):
    """Every byte under a folder, and whatever is in it as base64, as the journal has bodies."""
    content = stored_bytes(folder)
    words = re.findall(rb'"((?:[A-Za-z0-9+/=]{4})+)"', content)
    return (content + b"".join(base64.b64decode(word + b"===") for word in words)).decode("latin-1")


def live_at(server):
    return LiveBackend(LiveOptions(dict.fromkeys(PROVIDERS, server.url), attempts=1))


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_planted_key_is_in_no_journal_snapshot_or_miss_log(carrier, upstream, tmp_path, world):
    request, server = CARRIERS[carrier], upstream(lambda _: Reply(200, *echo()))
    with RecordingBackend(tmp_path / "s", live_at(server)) as recorder:
        recorder.send(request)
        recorder.record(request, refresh=True)
        assert "REDACTED" in written(tmp_path)
        assert MARK not in written(tmp_path)
    ReplayBackend(world.path, misses=tmp_path / "misses.jsonl").send(request)
    assert "REDACTED" in written(tmp_path)
    assert MARK not in written(tmp_path)
    assert ReplayBackend(tmp_path / "s").send(request).source is Source.RECORDED


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_planted_key_is_in_no_error(carrier, upstream):
    with (
        live_at(upstream(lambda _: Reply(403, *echo()))) as live,
        pytest.raises(LiveError) as caught,
    ):
        live.send(CARRIERS[carrier])
    assert "REDACTED" in str(caught.value)
    assert MARK not in f"{caught.value} {caught.value.reply}"


def test_the_key_from_the_environment_is_blanked_too(upstream, monkeypatch):
    monkeypatch.setenv("GOOGLE_MAPS_API_KEY", KEY)
    server = upstream(lambda _: Reply(200, {}, echo()[1]))
    with live_at(server) as live:
        assert MARK not in repr(live.send(Request(GEOCODE)))
    assert server.requests[0].params["key"] == KEY


@pytest.mark.parametrize(
    "request_",
    [
        Request(TAVILY, "POST", {}, f'{{"api_key": "{KEY}", "query": '.encode()),
        Request(TAVILY, "POST", {}, f'--x\r\nname="token"\r\n\r\n{KEY}\r\n--x--'.encode()),
        Request(TAVILY, "POST", {}, b"\xff" + KEY.encode()),
        Request.post(TAVILY, {"query": f"https://example.org/?a=1&key={IN_URL}"}),
        Request.get(PAGE, {"url": f"https://example.org/?a=1&key={IN_URL}"}),
    ],
)
def test_a_key_in_an_odd_place_is_not_stored_and_the_request_still_matches(request_):
    provider = provider_for(request_.url)
    exchange = provider.exchange(request_, Reply(200, {}, b""), 0)
    assert MARK not in repr(exchange)
    assert provider.key(provider.scrub(request_)[0]) == exchange.id


@pytest.mark.parametrize(
    ("key", "body", "expected"),
    [
        ("test", '{"key": "test", "name": "A test"}', '{"key": "REDACTED", "name": "A test"}'),
        ("1", "/x?a=1&key=1&b=1 key=12", "/x?a=1&key=REDACTED&b=1 key=12"),
        ("k3y42", "k3y42 is not valid, unlike k3y42b", "REDACTED is not valid, unlike k3y42b"),
    ],
)
def test_a_short_key_is_blanked_without_damage_to_the_rest(key, body, expected):
    reply = PROVIDERS["google"].scrub_reply(
        Request(f"{GEOCODE}&key={key}"), Reply(200, {}, body.encode())
    )
    assert reply.body.decode() == expected


@pytest.mark.parametrize(
    "reply",
    [
        Reply(302, {"location": f"https://cdn.example.org/a?X-Amz-Signature={MARK}&size=2"}, b""),
        Reply(302, {"location": f"https://me:{MARK}@example.org/#access_token={MARK}"}, b""),
        Reply(200, {}, f'<img src="/map?size=1&amp;key=AIza{MARK}00">'.encode()),
        Reply(200, {}, f'{{"url": "/a?b=1\\u0026signature={MARK}0000"}}'.encode()),
        Reply.of_json({"access_token": f"new-{MARK}"}),
        Reply(200, {"set-cookie": f"sid=new-{MARK}; Path=/"}, f"Welcome, new-{MARK}".encode()),
    ],
)
def test_credentials_that_a_reply_hands_out_are_blanked(reply):
    assert MARK not in repr(WEB.scrub_reply(Request(PAGE), reply))


def test_a_key_that_names_a_page_stays_in_links_and_redirects():
    reply = Reply(302, {"location": "/b?key=Copenhagen"}, b'<a href="/c?key=Copenhagen">')
    exchange = WEB.exchange(Request(PAGE), reply, 0)
    assert (exchange.headers, exchange.body) == (reply.headers, reply.body)


def test_no_key_is_logged_at_any_level(upstream, monkeypatch, caplog):
    monkeypatch.setenv("GOOGLE_MAPS_API_KEY", KEY)
    caplog.set_level("DEBUG")
    with live_at(upstream(lambda _: Reply(200, *echo()))) as live:
        live.send(Request(GEOCODE))
    assert MARK not in caplog.text


def test_what_is_no_secret_is_left_alone():
    headers = {
        "cookie": "city=Copenhagen; at=55.6761234; on=2024-05-06; lang=zh-Hans-CN",
        ":authority": "example.org",
    }
    body = b"Copenhagen 55.6761234 2024-05-06 example.org restaurants"
    body += b" zh-Hans-CN /places/2024/copenhagen ;token=response.data"
    body += b" ?monkey=capuchins1 &pagetoken=abcdefghij"
    path = "/places/2024/copenhagen"
    request = Request(f"{GEOCODE}&channel=restaurants", headers=headers)
    reply = Reply(
        200, {"set-cookie": f"a=b; Domain=example.org; Path={path}", "x-cache-key": path}, body
    )
    assert PROVIDERS["google"].scrub_reply(request, reply).body == body
