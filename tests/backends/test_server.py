import asyncio
import json
import random
import re
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import geopy
import httpx
import msgspec
import psutil
import pytest

import replaymap
from replaymap import Reply, Request
from replaymap.backends.local_nominatim import local_nominatim
from replaymap.core.records import Place
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import EMBEDDED

RECORDED = "/nominatim/reverse?lat=60.170&lon=24.94&format=json"
SIMULATED = "/nominatim/lookup?osm_ids=N1&format=json"
MISSED = "/nominatim/search?q=nothing&format=json"


@pytest.fixture(scope="module")
def snap(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snap")
    request = Request(
        "https://nominatim.openstreetmap.org/reverse?format=json&lon=24.940&lat=60.17"
    )
    exchange = provider_named("nominatim").exchange(request, Reply(200, {}, b"{ }"), None)
    commit(folder, [exchange, Place("osm", "N1", "Ateneum", 60.17, 24.94)])
    return folder


def sources(server, *paths):
    with httpx.Client(base_url=server.url) as client:
        return [client.get(path).headers["x-replaymap-source"] for path in paths]


@pytest.mark.slow
def test_every_reply_names_its_source_and_the_rest_is_logged(serve, snap, tmp_path):
    server = serve(snap, "--misses", tmp_path / "misses.jsonl")
    assert httpx.get(f"{server.url}/healthz").json() == {"ok": True}
    paths = RECORDED, SIMULATED, f"{MISSED}&key=planted-secret"
    assert sources(server, *paths) == ["recorded", "simulated", "miss"]
    log = (tmp_path / "misses.jsonl").read_text()
    assert [json.loads(line)["url"].rpartition("/")[2] for line in log.splitlines()] == [
        "lookup?osm_ids=N1&format=json",
        "search?q=nothing&format=json",
    ]
    assert server.stop() == 0


def test_strict_turns_simulation_off(serve, snap):
    assert sources(serve(snap, "--strict"), RECORDED, SIMULATED) == ["recorded", "miss"]


@pytest.mark.slow
def test_bad_requests_get_a_4xx_and_the_server_carries_on(serve, snap):
    with httpx.Client(base_url=serve(snap).url) as client:
        statuses = [
            client.get("/nominatim/reverse?lat=north&lon=1").status_code,
            client.get("/nominatim/details").status_code,
            client.get("/bing/search").status_code,
            client.post("/nominatim/search", content=bytes(2**20 + 1)).status_code,
            client.get(f"/nominatim/search?q={'a' * 20_000}").status_code,
            client.post("/tavily/search", content=b"[" * 100_000).status_code,
            client.get(RECORDED, headers={"host": "rebound.example"}).status_code,
            client.get(RECORDED).status_code,
        ]
    assert statuses == [400, 404, 404, 413, 414, 400, 403, 200]


@pytest.mark.slow
def test_a_stored_page_can_run_no_script_and_set_no_cookie(serve, tmp_path):
    kinds = "text/html", "application/json, text/html", "image/svg+xml", "", "application/json"
    web = provider_named("web")
    exchanges = [
        msgspec.structs.replace(
            web.exchange(Request(f"https://example.org/{number}"), Reply(200, {}, b"<p>"), None),
            headers={"content-type": kind, "set-cookie": "a=b"},
        )
        for number, kind in enumerate(kinds)
    ]
    commit(tmp_path, exchanges)
    with httpx.Client(base_url=serve(tmp_path).url) as client:
        sent = [client.get(f"/web/example.org/{number}").headers for number in range(len(kinds))]
    assert [headers.get("content-security-policy") for headers in sent] == ["sandbox"] * 4 + [None]
    assert not any("set-cookie" in headers for headers in sent)


def connect(server):
    return socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60)


@pytest.mark.slow
def test_endless_headers_are_cut_off(serve, snap):
    server = serve(snap)
    with connect(server) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\n")
        with pytest.raises(ConnectionError):
            client.sendall((b"x: " + b"y" * 1000 + b"\r\n") * 64_000)
    assert sources(server, RECORDED) == ["recorded"]


@pytest.mark.slow
def test_connections_that_are_reset_leave_nothing_behind(serve, snap):
    server = serve(snap, "--strict")

    def memory_mb_after(resets):
        for _ in range(resets):
            with connect(server) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                client.sendall(f"GET {RECORDED} HTTP/1.1\r\n\r\n".encode())
                assert client.recv(1)
        return psutil.Process(server.pid).memory_info().rss / 2**20

    before = memory_mb_after(100)
    assert memory_mb_after(5000) - before < 10


@pytest.mark.slow
def test_megabytes_of_pipelined_requests_are_answered_in_order(serve, snap):
    def ask(path, header):
        return f"GET {path} HTTP/1.1\r\n{header}\r\n\r\n".encode()

    pair = b"".join(ask(path, f"padding: {'x' * 9000}") for path in (RECORDED, MISSED))
    with connect(serve(snap)) as client, ThreadPoolExecutor() as pool:
        pool.submit(client.sendall, pair * 150 + ask(SIMULATED, "connection: close"))
        found = re.findall(rb"x-replaymap-source: (\w+)", client.makefile("rb").read())
    assert found == [b"recorded", b"miss"] * 150 + [b"simulated"]


@pytest.mark.slow
def test_256_clients_at_once_each_get_their_own_replies(serve, snap):
    server = serve(snap, "--workers", "2")

    async def client(session, number):
        for _ in range(10):
            bad = f"{server.url}/nominatim/search?q=a&exclude_place_ids=x{number}x"
            async with session.get(bad) as reply:
                assert (reply.status, f"x{number}x" in await reply.text()) == (400, True)
            async with session.get(server.url + RECORDED) as reply:
                assert (reply.status, await reply.read()) == (200, b"{ }")

    async def crowd():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(client(session, number) for number in range(256)))

    asyncio.run(crowd())


@pytest.mark.slow
def test_workers_serve_one_version_and_stop_together(serve, snap):
    server = serve(snap, "--workers", "3")
    workers = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    with ThreadPoolExecutor(16) as pool:
        found = set(pool.map(lambda _: sources(server, RECORDED)[0], range(16)))
    assert (found, len(workers), server.stop()) == ({"recorded"}, 2, 0)
    assert not any(Path("/proc", pid).exists() for pid in workers)


@pytest.mark.slow
def test_a_recording_server_commits_when_stopped_and_serves_no_web_page(serve, upstream, tmp_path):
    live = upstream(lambda request: Reply.of_json([]))
    server = serve(tmp_path, "--record", "--upstream", f"nominatim={live.url}")
    for headers in ({"sec-fetch-site": "cross-site"}, {"host": "rebound.example"}):
        assert httpx.get(server.url + MISSED, headers=headers).status_code == 403
    assert sources(server, MISSED, MISSED) == ["recorded"] * 2
    live.answer = lambda request: Reply(403, {}, b"blocked")
    assert httpx.get(server.url + SIMULATED).text == "blocked"
    assert server.stop() == 0
    assert (len(replaymap.open(tmp_path).exchanges), len(live.requests)) == (1, 2)


def test_what_can_not_be_served_is_refused(cli, snap):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli("serve", snap, "--port", taken.getsockname()[1]).refuses("already in use")
    assert cli("serve", snap, "--record", "--host", "0.0.0.0", "--port", 0).refuses("loopback only")
    assert cli("serve", snap, "--record", "--strict").refuses("drop --strict")
    assert cli("serve", snap, "--rate", 1).refuses("add --record")
    assert cli("serve", "demo", "--record").refuses("embedded")


@pytest.mark.live
def test_500_queries_replay_byte_for_byte_through_geopy_once_nominatim_is_gone(serve, tmp_path):
    chance = random.Random(0)
    names = sorted({place.name for place in replaymap.open("demo").places if place.origin == "osm"})
    queries = [("geocode", name) for name in chance.sample(names[1:], 350)]
    queries += [
        ("reverse", (chance.uniform(60.165, 60.178), chance.uniform(24.936, 24.952)))
        for _ in range(150)
    ]

    def ask(server, prefix, queries):
        """Each query's raw reply, as it reached geopy."""
        domain = server.removeprefix("http://") + prefix
        geocoder = geopy.Nominatim(user_agent="test", domain=domain, scheme="http", timeout=60)
        responses = []
        geocoder.adapter.session.hooks["response"].append(lambda r, **_: responses.append(r))
        for method, argument in queries:
            location = getattr(geocoder, method)(argument)
            response = responses.pop()
            yield (method, argument), (response.content, location and location.raw), response

    with local_nominatim(EMBEDDED / "helsinki.osm.pbf") as url:
        live = {query: reply for query, reply, _ in ask(url, "", queries)}
        recorder = serve(tmp_path, "--record", "--upstream", f"nominatim={url}")
        assert len(list(ask(recorder.url, "/nominatim", queries))) == 500
        recorder.stop()
    with pytest.raises(httpx.ConnectError):
        httpx.get(url)
    assert sum(raw is not None for _, raw in live.values()) > 450

    twice = chance.sample(queries * 2, 1000)
    for query, reply, response in ask(serve(tmp_path).url, "/nominatim", twice):
        assert (reply, response.headers["x-replaymap-source"]) == (live[query], "recorded")


@pytest.mark.live
def test_an_extract_that_nominatim_refuses_gets_one_line_with_the_cause(cli, tmp_path):
    (extract := tmp_path / "cut.osm").write_text("<osm version='0.6'><node")
    result = cli("nominatim", extract, "--port", 0)
    assert result.status == 2
    assert "XML parsing error" in result.err.splitlines()[-1]


def test_a_url_in_raw_utf_8_is_read_as_if_it_were_encoded(serve, snap, tmp_path):
    server = serve(snap, "--strict", "--misses", tmp_path / "misses.jsonl")
    body = '{"query":"北京"}'.encode()
    post = b"POST /tavily/search HTTP/1.1\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n"
    get = "GET /nominatim/search?q=北京&format=json HTTP/1.1\r\n\r\n".encode()
    with connect(server) as client:
        for piece in (get, post % len(body), body, get):
            client.sendall(piece)
            assert client.recv(4096).startswith((b"HTTP/1.1 200", b"HTTP/1.1 100"))
    first, posted, last = map(json.loads, (tmp_path / "misses.jsonl").read_bytes().splitlines())
    assert Request(first["url"]).params["q"] == Request(last["url"]).params["q"] == "北京"
    assert posted["body"].encode() == body
