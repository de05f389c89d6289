"""Fuzzy search beside Addok and Meilisearch, on the same places and the same queries.

python -m benchmarks.search_peers PEERS dev|held-out FOLDER... [--keep FOLDER]

PEERS has `bin/meilisearch`, `bin/redis-server` and the virtual environment `addok`. The places and
the queries are those of `search_kinds`, and names as written and with one typo. Each engine is an
HTTP server with default settings, asked for ten results. The time is the servers' CPU time.
"""

import argparse
import contextlib
import json
import os
import random
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx
import psutil

import replaymap
from benchmarks.fidelity import misread
from benchmarks.measure import print_table
from benchmarks.search_kinds import EXTRACTS, KINDS, Case, cases_of, snapshot_of
from benchmarks.servers import Server, replaymap_server, started
from replaymap.core.records import Place
from replaymap.providers.registry import provider_named

Engine = tuple[Server, Callable[[str], tuple[Place, ...]]]
WRONG_TOWN, MISREAD = [*KINDS][-1], [*KINDS][-2]
LIMIT = 10


def documents(places: list[Place]) -> Iterator[dict[str, Any]]:
    """Every field that a peer can use, in Addok's names."""
    for number, place in enumerate(places):
        parts = place.address
        names = [one for text in (place.label, *place.names.values()) for one in text.split(";")]
        street = " ".join(filter(None, (parts.get("house_number"), parts.get("road"))))
        yield {
            "id": str(number),
            "type": "poi",
            "name": list(dict.fromkeys(filter(None, names))) or [street or "?"],
            "street": street,
            "city": next(filter(None, map(parts.get, ("city", "town", "village"))), ""),
            "postcode": parts.get("postcode", ""),
            "context": f"{place.category.partition('=')[2]} {place.tags.get('phone', '')}",
            "importance": max(place.importance or 0, 0),
            "lat": place.lat,
            "lon": place.lon,
        }


@contextlib.contextmanager
def ours(snapshot: Path, client: httpx.Client) -> Iterator[Engine]:
    amap = provider_named("amap")
    with replaymap_server(snapshot) as server:

        def ask(text: str) -> tuple[Place, ...]:
            params = {"keywords": text, "offset": LIMIT}
            reply = client.get(f"{server.url}/amap/v3/place/text", params=params)
            request = replaymap.Request.get("https://restapi.amap.com/v3/place/text", params)
            answer = amap.read_reply(request, replaymap.Reply.of_json(reply.json()))
            return answer.places if answer else ()

        yield server, ask


@contextlib.contextmanager
def meilisearch(
    peers: Path, places: list[Place], client: httpx.Client, work: Path
) -> Iterator[Engine]:
    folders = ("--db-path", work / "meili", "--dump-dir", work / "dumps")
    command = (peers / "bin/meilisearch", "--no-analytics", "--log-level", "OFF", *folders)
    with started(*command, "--http-addr", "127.0.0.1:{port}") as server:
        index = f"{server.url}/indexes/places"
        searched = ["name", "street", "city", "postcode", "context"]
        client.patch(f"{index}/settings", json={"searchableAttributes": searched})
        task = client.post(f"{index}/documents?primaryKey=id", json=list(documents(places))).json()
        while (state := client.get(f"{server.url}/tasks/{task['taskUid']}").json())[
            "finishedAt"
        ] is None:
            time.sleep(1)
        assert state["status"] == "succeeded", state

        def ask(text: str) -> tuple[Place, ...]:
            hits = client.post(f"{index}/search", json={"q": text, "limit": LIMIT}).json()["hits"]
            return tuple(places[int(hit["id"])] for hit in hits)

        yield server, ask


@contextlib.contextmanager
def addok(peers: Path, places: list[Place], client: httpx.Client, work: Path) -> Iterator[Engine]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    redis_at = {"host": "127.0.0.1", "port": port, "indexes": {"db": 0}, "documents": {"db": 1}}
    (work / "settings.py").write_text(f"REDIS = {redis_at}\nBATCH_WORKERS = 1\n")
    (work / "places.ndjson").write_text(
        "".join(f"{json.dumps(one)}\n" for one in documents(places))
    )
    os.environ["ADDOK_CONFIG_MODULE"] = str(work / "settings.py")
    command = [peers / "bin/redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=work) as redis:
        try:
            for step in (("batch", work / "places.ndjson"), ("ngrams",)):
                subprocess.run([peers / "addok/bin/addok", *step], check=True, capture_output=True)
            with started(
                peers / "addok/bin/gunicorn", "addok.http.wsgi", "-b", "127.0.0.1:{port}"
            ) as web:

                def ask(text: str) -> tuple[Place, ...]:
                    reply = client.get(f"{web.url}/search", params={"q": text, "limit": LIMIT})
                    features = reply.json().get("features", ()) if reply.is_success else ()
                    return tuple(places[int(one["properties"]["id"])] for one in features)

                yield Server(web.url, [*web.processes, psutil.Process(redis.pid)]), ask
        finally:
            redis.terminate()


def groups_of(split: str, snapshot: Path) -> dict[str, list[Case]]:
    """Addok is made for Latin script, so that is measured apart."""
    every, rng, groups = cases_of(split, snapshot), random.Random(0), {}
    for script, languages in (("Latin", ("en",)), ("Chinese and Japanese", ("zh", "ja"))):
        cases = {kind: [one for code in languages for one in every[kind, code]] for kind in KINDS}
        del cases[WRONG_TOWN]
        names = cases.pop(MISREAD)
        groups |= {
            f"{script}: a name, in the top 3": [one._replace(text=one.wanted) for one in names],
            f"{script}: one typo": [one._replace(text=misread(one.wanted, rng)) for one in names],
            f"{script}: two typos": names,
            f"{script}: the other kinds, first": [
                one for kind in cases.values() for one in kind[::4]
            ],
        }
    return groups


def main(peers: Path, split: str, snapshot: Path, work: Path) -> None:
    places = [one for one in replaymap.open(snapshot).places if one.point]
    groups, rows = groups_of(split, snapshot), []
    with httpx.Client(timeout=600, trust_env=False) as client, contextlib.ExitStack() as stack:
        engines = {
            "replaymap": stack.enter_context(ours(snapshot, client)),
            "Addok": stack.enter_context(addok(peers, places, client, work)),
            "Meilisearch": stack.enter_context(meilisearch(peers, places, client, work)),
        }
        for _, ask in engines.values():
            for text in ("hotel near Main Street", "北京 银行", "60.17, 24.94", "Elm & Oak corner"):
                ask(text)
        for title, cases in groups.items():
            row = [f"{title} ({len(cases)})"]
            for server, ask in engines.values():
                before_s = server.cpu_s()
                share = sum(case.is_right(ask(case.text)) for case in cases) / len(cases)
                row.append(f"{share:.1%}, {(server.cpu_s() - before_s) / len(cases) * 1e3:.2f} ms")
            rows.append(row)
    print_table(f"Found, and mean CPU time, among {len(places):,} places", ("", *engines), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("peers", type=Path)
    parser.add_argument("split", choices=EXTRACTS)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder whose snapshots are used again")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        built = snapshot_of(given.split, given.folders, given.keep or Path(scratch))
        main(given.peers, given.split, built, Path(scratch))
