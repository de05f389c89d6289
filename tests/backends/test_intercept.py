import asyncio
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import aiohttp
import httpx
import pytest
import requests
import requests_cache
import urllib3

import replaymap
from replaymap import Reply, Request
from replaymap.providers.registry import provider_for
from replaymap.snapshot.commit import commit

SEARCH = "https://nominatim.openstreetmap.org/search?q=caf%C3%A9&format=json"
BINARY = bytes(range(256)) * 2000
RECORDINGS = {
    SEARCH: Reply(200, {"content-type": "application/json"}, b"[ ]"),
    "https://example.org/old": Reply(302, {"location": "/file.zip"}, b""),
    "https://example.org/file.zip": Reply(200, {"content-type": "application/zip"}, BINARY),
    "https://example.org/empty": Reply(204, {}, b""),
}


def by_requests(url, body=None):
    response = requests.request("POST" if body else "GET", url, data=body)
    return response.status_code, response.content, response.headers["X-Replaymap-Source"]


def by_httpx(url, body=None):
    with httpx.Client(follow_redirects=True, verify=False) as client:
        response = client.request("POST" if body else "GET", url, content=body)
    return response.status_code, response.content, response.headers["X-Replaymap-Source"]


def by_async_httpx(url, body=None):
    async def fetch():
        async with httpx.AsyncClient(follow_redirects=True, verify=False) as client:
            response = await client.request("POST" if body else "GET", url, content=body)
        return response.status_code, response.content, response.headers["X-Replaymap-Source"]

    return asyncio.run(fetch())


def by_aiohttp(url, body=None):
    async def fetch():
        async with (
            aiohttp.ClientSession() as session,
            session.request("POST" if body else "GET", url, data=body) as response,
        ):
            return response.status, await response.read(), response.headers["X-Replaymap-Source"]

    return asyncio.run(fetch())


def by_urllib(url, body=None):
    try:
        response = urllib.request.urlopen(url, body)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read(), response.headers["X-Replaymap-Source"]


every_client = pytest.mark.parametrize(
    "fetch", [by_requests, by_httpx, by_async_httpx, by_aiohttp, by_urllib]
)


@pytest.fixture(scope="module")
def snap(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snap")
    rows = [provider_for(url).exchange(Request(url), r, None) for url, r in RECORDINGS.items()]
    commit(folder, rows)
    return folder


@every_client
def test_a_client_gets_recordings_as_often_as_it_asks(snap, fetch):
    with replaymap.replay(snap):
        assert fetch(SEARCH) == fetch(SEARCH) == (200, b"[ ]", "recorded")
        assert fetch("https://example.org/old") == (200, BINARY, "recorded")
        assert fetch("https://example.org/empty") == (204, b"", "recorded")


def test_a_redirect_that_is_not_followed_replays_as_a_redirect(snap):
    with replaymap.replay(snap):
        response = httpx.get("https://example.org/old")
    assert (response.status_code, response.headers["location"]) == (302, "/file.zip")


def test_a_streamed_reply_can_be_read_raw(snap):
    with replaymap.replay(snap):
        assert requests.get("https://example.org/file.zip", stream=True).raw.read() == BINARY


@every_client
@pytest.mark.parametrize("record", [False, True])
def test_an_unknown_host_that_has_no_answer_names_the_flag(snap, fetch, record, caplog):
    with replaymap.replay(snap, record=record):
        status, body, _ = fetch("https://models.example/v1/chat", b'{"model": "m"}')
    assert status == 404
    assert b"--pass models.example" in body
    assert "--pass models.example" in caplog.text


@every_client
def test_a_client_records_a_post_and_replays_it_without_the_key(tmp_path, upstream, fetch):
    live = upstream(
        lambda request: Reply.of_json({"results": [], "query": request.json()["query"]})
    )
    url = "https://api.tavily.com/search"
    with replaymap.replay(tmp_path, record=True, upstreams={"tavily": live.url}):
        first = fetch(url, b'{"query": "kamppi", "api_key": "tvly-planted-secret"}')
    assert json.loads(first[1])["query"] == "kamppi"
    with replaymap.replay(tmp_path, strict=True):
        assert fetch(url, b'{"query":"kamppi"}') == first
    assert len(live.requests) == 1


@pytest.mark.parametrize(
    ("fetch", "error"),
    [
        (by_requests, requests.ConnectionError),
        (by_httpx, httpx.ConnectError),
        (by_aiohttp, aiohttp.ClientConnectionError),
        (by_urllib, urllib.error.URLError),
    ],
)
def test_an_outage_while_recording_is_the_clients_own_error(
    tmp_path, upstream, fetch, error, no_sleep
):
    live = upstream(lambda request: None)
    with (
        replaymap.replay(tmp_path, record=True, upstreams={"nominatim": live.url}),
        pytest.raises(error, match="got no answer"),
    ):
        fetch(SEARCH)


def test_a_spent_quota_is_told_once_though_the_client_ignores_it(tmp_path, upstream, caplog):
    live = upstream(lambda request: Reply.of_json({"status": "0", "infocode": "10003"}))
    with replaymap.replay(tmp_path / "snap", record=True, upstreams={"amap": live.url}):
        for _ in range(2):
            assert b"10003" in by_requests("https://restapi.amap.com/v3/place/text?keywords=a")[1]
    assert caplog.text.count("can't record") == 1


def test_loopback_goes_through_unrecorded_and_unbuffered(tmp_path, upstream):
    first_piece_read = threading.Event()

    def pieces():
        yield b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"
        assert first_piece_read.wait(30)
        yield b"1\r\nb\r\n0\r\n\r\n"

    model = upstream(lambda request: pieces())
    with replaymap.replay(tmp_path, record=True), httpx.stream("GET", model.url) as response:
        stream = response.iter_raw()
        assert next(stream) == b"a"
        first_piece_read.set()
        assert list(stream) == [b"b"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["models.example", "https://api.models.example:8443/v1"])
def test_a_passed_host_reaches_the_clients_own_transport(snap, upstream, name):
    proxy = upstream(lambda request: Reply(200, {}, b"from the model"))
    with replaymap.replay(snap, pass_hosts=[name]):
        passed = requests.get("http://api.models.example/v1", proxies={"http": proxy.url})
        alike = requests.get("http://notmodels.example/v1", proxies={"http": proxy.url})
    assert (passed.text, alike.status_code) == ("from the model", 404)


def test_a_client_that_is_not_intercepted_can_not_reach_a_provider(snap):
    with replaymap.replay(snap), pytest.raises(replaymap.ReplaymapError, match="can't intercept"):
        urllib3.request("GET", SEARCH)


def test_blocks_nest_and_leave_nothing_behind(snap, tmp_path):
    commit(tmp_path)
    environment = dict(os.environ)
    with replaymap.replay(snap):
        with replaymap.replay(replaymap.open(tmp_path)):
            assert by_requests(SEARCH)[2] == "miss"
        assert by_requests(SEARCH)[2] == "recorded"
    assert os.environ == environment


def test_threads_started_before_the_block_are_covered(snap):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(abs, range(64)))
        with replaymap.replay(snap):
            assert set(pool.map(by_requests, [SEARCH] * 64)) == {(200, b"[ ]", "recorded")}


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_what_child_processes_record_is_committed(tmp_path, upstream, method):
    live = upstream(lambda request: Reply.of_json([]))
    urls = [f"{SEARCH}&limit={n % 3 + 1}" for n in range(6)]
    with (
        replaymap.replay(tmp_path, record=True, upstreams={"nominatim": live.url}),
        ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool,
    ):
        assert [response.text for response in pool.map(requests.get, urls)] == ["[]"] * 6
    assert len(replaymap.open(tmp_path).exchanges) == len(live.requests) == 3


@pytest.mark.slow
def test_run_covers_grandchildren_keeps_their_sitecustomize_and_returns_the_status(snap, tmp_path):
    grandchild = f"import urllib.request as u; print(u.urlopen({SEARCH!r}).read()); exit(7)"
    child = f"import subprocess, sys; exit(subprocess.call([sys.executable, '-c', {grandchild!r}]))"
    # The suite's guard is a sitecustomize too, so this one runs it and stays under it.
    guard = os.environ["PYTHONPATH"].split(os.pathsep)[0]
    (tmp_path / "sitecustomize.py").write_text(
        f"import runpy; runpy.run_path({guard + '/sitecustomize.py'!r}); print('customised')"
    )
    result = subprocess.run(
        [sys.executable, "-m", "replaymap", "run", snap, "--", sys.executable, "-c", child],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 7
    assert sorted(result.stdout.splitlines()) == ["b'[ ]'", *["customised"] * 3]


def test_run_commits_what_a_killed_child_paid_for(cli, tmp_path, upstream):
    live = upstream(lambda request: Reply.of_json([]))
    script = f"import os, urllib.request as u; u.urlopen({SEARCH!r}); os.kill(os.getpid(), 9)"
    flags = ("--record", "--upstream", f"nominatim={live.url}")
    assert cli("run", tmp_path, *flags, "--", sys.executable, "-c", script).status == 137
    assert len(replaymap.open(tmp_path).exchanges) == 1


def test_a_python_without_replaymap_does_not_go_live(snap, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    script = "import socket; socket.getaddrinfo('127.0.0.2', 80)"
    with replaymap.replay(snap):
        command = [tmp_path / "bin/python", "-c", script]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "install replaymap for" in result.stderr


def test_run_refuses_a_missing_program_or_snapshot(cli, snap):
    assert cli("run", snap, "--", "no-such-program").refuses("can't run no-such-program")
    assert cli("run", "no-such-snapshot", "--", "true").refuses("not a snapshot")


@pytest.mark.parametrize("store", ["memory", "sqlite"])
def test_requests_cache_keeps_replayed_replies(snap, tmp_path, store):
    with requests_cache.CachedSession(tmp_path / "c", store) as session, replaymap.replay(snap):
        replies = [session.get(url) for url in [SEARCH, "https://example.org/old"] * 2]
    assert [reply.content for reply in replies] == [b"[ ]", BINARY] * 2
    assert [reply.from_cache for reply in replies] == [False, False, True, True]
