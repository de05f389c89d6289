"""Exact replay over HTTP with one worker, beside WireMock and mitmproxy.

python -m benchmarks.serving PEERS [RECORDINGS...]

PEERS is a folder with npm's wiremock in node_modules/, and mitmproxy in the virtualenv mitm/.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks.measure import print_table
from benchmarks.recordings import HOST, recordings, url, write_snapshot
from benchmarks.servers import Server, replaymap_server, started, steady_load

# Runs in mitmproxy's own Python, and reads WireMock's stubs.
_WRITE_FLOWS = """
import json, sys
from mitmproxy import http, io
from mitmproxy.test import tflow
with open(sys.argv[2], "wb") as file:
    for stub in json.load(open(sys.argv[1]))["mappings"]:
        request = http.Request.make("GET", "http://127.0.0.1" + stub["request"]["url"])
        response = http.Response.make(200, stub["response"]["body"].encode())
        io.FlowWriter(file).add(tflow.tflow(req=request, resp=response))
"""


def write_stubs(path: Path, count: int) -> None:
    stubs = [
        {
            "request": {"method": "GET", "url": address.removeprefix(HOST)},
            "response": {"status": 200, "headers": reply.headers, "body": reply.body.decode()},
        }
        for address, reply in recordings(range(count))
    ]
    path.parent.mkdir()
    path.write_text(json.dumps({"mappings": stubs}))


def measure(peers: Path, count: int, folder: Path) -> Iterator[tuple[object, ...]]:
    numbers = random.Random(0).sample(range(count), count)
    ((_, expected),) = recordings(numbers[:1])

    def row(name: str, server: Server, prefix: str = "", **options: int) -> tuple[object, ...]:
        paths = [url(number).replace(HOST, prefix) for number in numbers]
        assert httpx.get(server.url + paths[0], timeout=600).content == expected.body
        return count, name, *steady_load(server, paths, **options)

    write_snapshot(folder / "snapshot", recordings(range(count)))
    with replaymap_server(folder / "snapshot", "--strict") as server:
        yield row("replaymap", server, "/nominatim")

    write_stubs(stubs := folder / "mappings" / "stubs.json", count)
    jar = next(peers.glob("node_modules/wiremock/build/*.jar"))
    try:
        with started(
            *("java", "-jar", jar, "--bind-address", "127.0.0.1", "--port", "{port}"),
            *("--root-dir", folder, "--no-request-journal", "--disable-request-logging"),
            *("--disable-gzip", "--disable-response-templating"),
            patience_s=120,  # It compares each stub that it loads with all before it.
        ) as server:
            yield row("WireMock", server, warm_up_s=20, connections=8)
    except TimeoutError as error:
        yield count, "WireMock", error, ""

    programs = peers / "mitm" / "bin"
    subprocess.run([programs / "python", "-c", _WRITE_FLOWS, stubs, folder / "flows"], check=True)
    settings = {
        "server_replay": folder / "flows",
        "server_replay_reuse": "true",
        "server_replay_extra": 404,
        "server_replay_refresh": "false",
        "server_replay_ignore_port": "true",
        "connection_strategy": "lazy",
        "confdir": folder,
    }
    with started(
        *(programs / "mitmdump", "--quiet", "--listen-host", "127.0.0.1", "-p", "{port}"),
        *("--mode", "reverse:http://127.0.0.1:1", *(f"--set={k}={v}" for k, v in settings.items())),
    ) as server:
        yield row("mitmproxy", server)


def main(peers: Path, counts: list[int]) -> None:
    rows: list[tuple[object, ...]] = []
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure(peers, count, Path(folder))
    print_table("HTTP replay", ("Recordings", "Server", "Requests a second", "CPU, µs each"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or [1_000, 10_000, 100_000])
