"""Exact replay in process, beside cassetter, vcrpy and requests-cache.

python -m benchmarks.replay [RECORDINGS]
"""

import contextlib
import io
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cassetter
import requests
import requests_cache
import urllib3
import vcr

import replaymap
from benchmarks.measure import cpu_us_each, in_fresh_process, memory_mb, print_table
from benchmarks.recordings import recordings, url, write_snapshot

Lookup = Callable[[str], object]
Replayer = Iterator[tuple[Lookup, requests.Session]]
"""A store's own lookup of a URL, and a session that it answers."""


def write_ours(folder: Path, count: int) -> None:
    write_snapshot(folder, recordings(range(count)))
    replaymap.open(folder).exchanges.get("")  # The index is built once, like each peer's file.


@contextlib.contextmanager
def ours(folder: Path) -> Replayer:
    with replaymap.replay(folder, strict=True) as backend:
        yield lambda address: backend.send(replaymap.Request(address)), requests.Session()


def write_cassetter(folder: Path, count: int) -> None:
    # TOML is its faster format, and the one that it can load at this size.
    cassette = cassetter.Cassette(folder / "c.toml", record_mode=cassetter.RecordMode.ALL)
    cassette.load()
    for address, reply in recordings(range(count)):
        cassette.record("GET", address, {}, None, 200, _listed(reply.headers), reply.body)
    cassette.save()


@contextlib.contextmanager
def with_cassetter(folder: Path) -> Replayer:
    with cassetter.use_cassette(folder / "c.toml", record_mode="none", intercept=["urllib3"]) as c:
        yield lambda address: c.play("GET", address, {}, None), requests.Session()


def write_vcrpy(folder: Path, count: int) -> None:
    pairs = list(recordings(range(count)))
    status = {"code": 200, "message": "OK"}
    content = {
        "requests": [vcr.request.Request("GET", address, None, {}) for address, _ in pairs],
        "responses": [
            {"status": status, "headers": _listed(reply.headers), "body": {"string": reply.body}}
            for _, reply in pairs
        ],
    }
    (folder / "c.json").write_text(vcr.serialize.serialize(content, vcr.serializers.jsonserializer))


@contextlib.contextmanager
def with_vcrpy(folder: Path) -> Replayer:
    options = {"serializer": "json", "match_on": ["uri"], "allow_playback_repeats": True}
    with vcr.use_cassette(folder / "c.json", record_mode="none", **options) as cassette:
        yield (
            lambda address: cassette.play_response(vcr.request.Request("GET", address, None, {})),
            requests.Session(),
        )


def write_requests_cache(folder: Path, count: int) -> None:
    cache = requests_cache.SQLiteCache(folder / "c.sqlite", fast_save=True)
    for address, reply in recordings(range(count)):
        raw = urllib3.HTTPResponse(
            io.BytesIO(reply.body), reply.headers, 200, preload_content=False, request_url=address
        )
        request = requests.Request("GET", address).prepare()
        cache.save_response(requests.adapters.HTTPAdapter().build_response(request, raw))


@contextlib.contextmanager
def with_requests_cache(folder: Path) -> Replayer:
    session = requests_cache.CachedSession(folder / "c.sqlite", only_if_cached=True)
    cache = session.cache

    def lookup(address: str) -> object:
        return cache.responses[cache.create_key(requests.Request("GET", address).prepare())]

    yield lookup, session


def _listed(headers: dict[str, str]) -> dict[str, list[str]]:
    return {name: [value] for name, value in headers.items()}


STORES: dict[str, tuple[Callable[[Path, int], None], Any]] = {
    "replaymap": (write_ours, ours),
    "cassetter": (write_cassetter, with_cassetter),
    "requests-cache": (write_requests_cache, with_requests_cache),
    "vcrpy": (write_vcrpy, with_vcrpy),
}


def measure(name: str, folder: Path, count: int) -> tuple[float, float, float, float]:
    assert all((replaymap.replay, replaymap.ReplayBackend))  # No store's imports are timed.
    ((first, expected),) = recordings([count // 2])
    memory_before, before = memory_mb(), time.process_time()
    with STORES[name][1](folder) as (lookup, session):
        lookup(first)
        open_ms, added_mb = (time.process_time() - before) * 1e3, memory_mb() - memory_before
        session.trust_env = False  # Else requests spends most of its time looking for proxies.
        assert session.get(first).json() == expected.json()
        calls = 5 if name == "vcrpy" else min(count, 10_000)  # It compares with every recording.
        urls = list(map(url, random.Random(0).sample(range(count), calls)))
        through_requests = cpu_us_each(lambda address: session.get(address).content, urls)
        return cpu_us_each(lookup, urls), through_requests, open_ms, added_mb


def main(count: int) -> None:
    results = {}
    for name, (write, _) in STORES.items():
        with tempfile.TemporaryDirectory() as folder:
            in_fresh_process(write, Path(folder), count)
            results[name] = in_fresh_process(measure, name, Path(folder), count)
    header = ("Store", "Lookup, µs", "Through requests, µs", "Open and answer, ms", "Memory, MB")
    print_table(f"{count:,} recordings", header, [(name, *row) for name, row in results.items()])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
