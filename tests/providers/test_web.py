"""Credentials and matching at hosts that we don't know."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from urllib.parse import quote_plus

import pytest
import requests

import replaymap
from replaymap import LiveBackend, LiveOptions, RecordingBackend, ReplayBackend, Reply, Request
from replaymap.backends.live import LiveError
from replaymap.core.records import Exchange, Place
from replaymap.drift.audit import audit
from replaymap.drift.plan import AuditScope, plan_audit
from replaymap.providers.registry import WEB
from replaymap.snapshot.commit import commit
from tests.support.captures import stored_bytes

SITE = "https://example.org"
RANDOM, WORDS = "9f8e7d6c5b4a39281706", "correct-horse-battery"
OLD = Path(__file__).parent / "recorded-by-0.1.0"
"""Written once by version 0.1.0, from synthetic replies: each is its URL without the query."""
OLD_URLS = [
    f"{SITE}/plain?a=1",
    f"{SITE}/tag?key=amenity",
    f"{SITE}/keyed?key=any-0ther-key",
    f"{SITE}/weather?appid=made-up-credential",
    f"{SITE}/repo?private_token=made-up-credential",
    "https://tile.googleapis.com/v1/2dtiles/1/0/0?session=abc",
]
NAMES = """appid apiToken api_secret private_token access-token token key X-Amz-Signature pwd code
token_v2 user_pass creds auth_string accountId k"""
CARRIERS = [
    *(Request(f"{SITE}/?{name}={WORDS}") for name in NAMES.split()),
    *(Request(f"{SITE}/{target}") for target in (
        f"?unheard_of={RANDOM}", f"?{RANDOM}", f"v6/{RANDOM}/latest", f"bot1:{RANDOM}/me",
        f"apikey/{WORDS}/x", f"a;jsessionid={WORDS}", f"a;key={WORDS}/b", f"?a=1;token={WORDS}",
        f"{WORDS}/x?api_key={WORDS}", f"?u={quote_plus(f'https://a.example/?apiToken={WORDS}')}",
        f"?u=https://me:{WORDS}@a.example/", f"?q={quote_plus(json.dumps({'appId': WORDS}))}",
    )),
    Request(SITE, headers={"x-app-id": WORDS}),
    Request(f"{SITE}/header", headers={"x-unheard-of": WORDS}),
    Request(SITE, body=json.dumps({"apiToken": WORDS}).encode()),
]  # fmt: skip


def echo(request):
    sent = " ".join([request.url, request.headers.get("x-app-id", ""), request.body.decode()])
    secret = RANDOM if RANDOM in sent else WORDS
    return Reply(302, {"location": f"/next/{secret}"}, f"{sent} Hello, {secret}".encode())


def digest(request):
    return Reply(200, {}, hashlib.md5(request.url.encode()).hexdigest().encode())


@pytest.fixture
def recorder(upstream, tmp_path):
    def start(answer):
        start.server = upstream(answer)
        live = LiveBackend(LiveOptions({"web": start.server.url}, attempts=1))
        return RecordingBackend(tmp_path / "snap", live)

    return start


def test_no_credential_is_in_a_journal_snapshot_miss_log_or_error(recorder, tmp_path):
    with recorder(echo) as backend:
        recorded = [backend.send(request) for request in CARRIERS]
        seen = stored_bytes(tmp_path)
        recorder.server.answer = lambda request: Reply(500, {}, echo(request).body)
        for request in CARRIERS:
            with pytest.raises(LiveError) as caught:
                backend.live.send(request)
            seen += f"{caught.value} {caught.value.reply}".encode()
            ReplayBackend("demo", strict=True, misses=tmp_path / "misses.jsonl").send(request)
    assert not re.findall(rb".{40}(?:horse|9f8e7d6c)", seen + stored_bytes(tmp_path), re.DOTALL)
    assert list(map(ReplayBackend(tmp_path / "snap").send, CARRIERS)) == recorded


@pytest.mark.parametrize("request_", CARRIERS)
def test_a_stored_request_has_the_key_of_the_real_one(request_):
    assert WEB.key(WEB.scrub(request_)[0]) == WEB.key(request_)


def test_each_page_gets_its_own_reply_with_its_name_in_it(recorder, tmp_path):
    def page(request):
        key = request.params["key"]
        return Reply(200, {}, f'{json.dumps(key)} {key} <a href="?key={quote_plus(key)}">'.encode())

    keys = [
        "addr:street",
        "addr:city",
        "amenity",
        "2",
        "New York",
        "北京市朝阳区",
        "a/b/c/1",
        RANDOM,
    ]
    pages = [Request.get(SITE, {"key": key}) for key in keys]
    with recorder(page) as backend:
        recorded = [backend.send(request).body for request in pages]
    replayed = [ReplayBackend(tmp_path / "snap").send(request).body for request in pages]
    assert recorded == replayed == [page(request).body for request in pages]


@pytest.mark.parametrize(
    ("target", "name"), [("?q=1&appid={}", "appid"), ("v1/{}/x", "path2"), ("token/{}", "key")]
)
def test_a_miss_says_how_to_declare_a_credential(recorder, tmp_path, monkeypatch, target, name):
    with recorder(digest) as backend:
        recorded = backend.send(Request(f"{SITE}/{target.format(RANDOM)}"))
    other = f"{SITE}/{target.format(RANDOM[::-1])}"
    with replaymap.replay(tmp_path / "snap"):
        miss = requests.get(other)
        assert (miss.status_code, RANDOM[::-1] in miss.text) == (404, False)
        assert f"set REPLAYMAP_CREDENTIALS={name}@example.org" in miss.text
        assert "CREDENTIALS" not in requests.get(other.replace(SITE, f"{SITE}/other")).text
        monkeypatch.setenv("REPLAYMAP_CREDENTIALS", f"{name}@example.org")
        assert requests.get(other).content == recorded.body


@pytest.mark.parametrize(
    "keyed",
    [
        Request(f"{SITE}/?api_key={WORDS}"),
        Request(SITE, headers={"authorization": f"Bearer {WORDS}"}),
        Request(SITE, headers={"cookie": f"session={RANDOM}"}),
    ],
)
def test_a_request_with_a_credential_never_gets_the_reply_to_one_without(recorder, tmp_path, keyed):
    replies = iter([Reply(200, {}, b"missing key"), Reply(200, {}, b"data")])
    with recorder(lambda request: next(replies)) as backend:
        backend.send(Request(SITE))
        backend.commit()
        assert ReplayBackend(tmp_path / "snap").send(keyed).source == "miss"
        assert backend.send(keyed).body == b"data"
        with pytest.raises(LiveError, match="only its hash"):
            backend.live.send(WEB.scrub(keyed)[0])
    replay = ReplayBackend(tmp_path / "snap")
    assert [replay.send(r).body for r in (Request(SITE), keyed)] == [b"missing key", b"data"]


def test_a_miss_says_how_to_replay_a_cassette_whose_keys_were_filtered(tmp_path, monkeypatch):
    commit(tmp_path, [WEB.exchange(Request(f"{SITE}/?q=1"), Reply(200, {}, b"data"), 0)])
    replay, keyed = ReplayBackend(tmp_path), Request(f"{SITE}/?q=1&api_key={WORDS}")
    assert b"set REPLAYMAP_CREDENTIALS=filtered@example.org." in replay.send(keyed).body
    monkeypatch.setenv("REPLAYMAP_CREDENTIALS", "filtered@example.org")
    assert replay.send(keyed).body == b"data"


def test_a_recording_with_a_credential_replays_with_another_or_none(recorder, tmp_path):
    with recorder(digest) as backend:
        recorded = backend.send(Request(f"{SITE}/?api_key={WORDS}"))
    for url in (f"{SITE}/?api_key=other", SITE):
        assert ReplayBackend(tmp_path / "snap").send(Request(url)) == recorded


@pytest.mark.parametrize("name", ["range", "x-api-version", "x-goog-fieldmask", "x-page-token"])
def test_a_header_that_changes_the_reply_is_matched_on(recorder, tmp_path, name):
    pages = [Request(SITE, headers={name: f"items={n}"}) for n in "123"]
    with recorder(lambda request: Reply(200, {}, request.headers[name].encode())) as backend:
        assert [backend.send(page).body for page in pages[:2]] == [b"items=1", b"items=2"]
    replay = ReplayBackend(tmp_path / "snap")
    other_client = pages[1].headers | {"accept-language": "*", "x-request-id": RANDOM}
    assert replay.send(Request(SITE, headers=other_client)).body == b"items=2"
    assert replay.send(pages[2]).source == "miss"


def test_a_miss_says_how_to_declare_a_header(recorder, tmp_path, monkeypatch):
    with recorder(digest) as backend:
        recorded = backend.send(Request(SITE, headers={"x-badge": WORDS}))
    replay, other = ReplayBackend(tmp_path / "snap"), Request(SITE, headers={"x-badge": "other"})
    assert b"REPLAYMAP_CREDENTIALS=x-badge@example.org" in replay.send(other).body
    monkeypatch.setenv("REPLAYMAP_CREDENTIALS", "x-badge@example.org")
    assert replay.send(other) == recorded


def test_a_default_export_has_no_hash_to_guess_a_credential_from(cli, recorder, tmp_path):
    with recorder(echo) as backend:
        backend.send(Request(f"{SITE}/?appid=hunter2"))
    commit(tmp_path / "snap", [Place("osm", "node/1", "Kiasma", 60.17, 24.94)])
    assert cli("export", tmp_path / "snap", tmp_path / "out").status == 0
    assert b"HASHED-" in stored_bytes(tmp_path / "snap")
    assert b"HASHED-" not in stored_bytes(tmp_path / "out")


def test_a_hash_is_never_sent_in_place_of_its_value(cli, upstream, tmp_path, monkeypatch):
    server, page = upstream(digest), Request(f"{SITE}/?key=addr:city")

    def record_the_miss(log):
        ReplayBackend("demo", strict=True, misses=log).send(page)
        return cli("record", tmp_path / "s", "--requests", log, "--upstream", f"web={server.url}")

    refused = record_the_miss(tmp_path / "hashed.jsonl")
    assert (refused.status, server.requests) == (3, [])
    assert "REPLAYMAP_NOT_CREDENTIALS" in refused.err
    monkeypatch.setenv("REPLAYMAP_NOT_CREDENTIALS", "*@example.org")
    assert record_the_miss(tmp_path / "plain.jsonl").status == 0
    monkeypatch.delenv("REPLAYMAP_NOT_CREDENTIALS")
    assert ReplayBackend(tmp_path / "s").send(page).source == "recorded"


def test_links_with_tokens_are_not_stored_yet_each_leads_to_its_own_page(recorder, tmp_path):
    links = [f"/file?token={n}{RANDOM}" for n in range(2)]

    def site(request):
        token = request.params.get("token")
        return Reply(200, {}, (f"{token[0]} {token}" if token else " ".join(links)).encode())

    def crawl(backend):
        found = backend.send(Request(SITE)).body.decode().split()
        return [backend.send(Request(SITE + link)).body[:1] for link in found]

    with recorder(site) as backend:
        assert crawl(backend) == [b"0", b"1"]
    assert crawl(ReplayBackend(tmp_path / "snap")) == [b"0", b"1"]
    assert RANDOM.encode() not in stored_bytes(tmp_path)


def test_a_redirect_from_http_to_https_ends(upstream, tmp_path):
    replies = iter([Reply(301, {"location": SITE}, b""), Reply(200, {}, b"page")])
    upstreams = {"web": upstream(lambda request: next(replies)).url}
    with replaymap.replay(tmp_path / "snap", record=True, upstreams=upstreams):
        assert requests.get("http://example.org").content == b"page"


def test_recordings_of_the_first_release_replay():
    backend = ReplayBackend(OLD, strict=True)
    for url in OLD_URLS:
        assert backend.send(Request(url)).body == url.partition("?")[0].encode()
    for url in (f"{SITE}/tag?key=shop", f"{SITE}/weather?appid=440"):
        assert backend.send(Request(url)).source == "miss"


def test_recording_reuses_an_old_reply_only_if_it_is_surely_this_page_s(recorder, tmp_path):
    shutil.copytree(OLD, tmp_path / "snap")
    with recorder(digest) as backend:
        for url in OLD_URLS[:5]:
            backend.send(Request(url))
    assert [request.path for request in recorder.server.requests] == ["/example.org/keyed"]


def test_an_export_drops_the_credentials_that_the_first_release_kept(cli, tmp_path):
    assert cli("export", OLD, tmp_path / "out", "--include-restricted").status == 0
    assert b"made-up" in stored_bytes(OLD)
    assert b"made-up" not in stored_bytes(tmp_path)
    assert {ReplayBackend(tmp_path / "out").send(Request(u)).source for u in OLD_URLS[:5]} == {
        "recorded"
    }


def test_an_audit_leaves_out_what_it_has_only_a_hash_of(recorder, tmp_path):
    with recorder(digest) as backend:
        for url in (f"{SITE}/?a=1", f"{SITE}/?key=addr:city"):
            backend.send(Request(url))
    with backend.live as live:
        done = audit(tmp_path / "snap", live)
    assert (len(done.checked), done.rate, done.unreachable) == (1, 0, [])


def test_an_audit_asks_private_hosts_only_when_web_is_named(tmp_path):
    hosts = [
        "example.org",
        "localhost:8080",
        "127.0.0.1",
        "10.0.0.1",
        "[::1]",
        "wiki",
        "a.internal",
    ]
    commit(tmp_path, [WEB.exchange(Request(f"http://{h}/"), Reply(200, {}, b""), 0) for h in hosts])
    scopes = AuditScope(), AuditScope(providers=["web"])
    assert [plan_audit(replaymap.open(tmp_path), s).population for s in scopes] == [1, len(hosts)]


def extract(url):
    return Request.post("https://api.tavily.com/extract", {"urls": [url]})


@pytest.mark.parametrize("name", ["key", "private_token", "appid"])
def test_a_page_that_a_provider_is_asked_for_is_hashed_too(upstream, tmp_path, monkeypatch, name):
    def answer(request):
        url = request.json()["urls"][0]
        return Reply.of_json({"results": [{"url": url, "raw_content": url[-1]}]})

    monkeypatch.setenv("TAVILY_API_KEY", "made-up-key")
    pages = [extract(f"{SITE}/?{name}={RANDOM}{n}") for n in "12"]
    with RecordingBackend(
        tmp_path, LiveBackend(LiveOptions({"tavily": upstream(answer).url}))
    ) as r:
        assert [r.send(page).json()["results"][0]["raw_content"] for page in pages] == ["1", "2"]
    assert RANDOM.encode() not in stored_bytes(tmp_path)


def test_the_first_release_s_key_for_such_a_page_is_looked_up(tmp_path):
    key = 'POST /extract?\n\n{"urls":["https://example.org/?key=REDACTED"]}'
    commit(tmp_path, [Exchange("tavily", key, url=extract("").url, status=200)])
    assert ReplayBackend(tmp_path).send(extract(f"{SITE}/?key={RANDOM}")).source == "recorded"
