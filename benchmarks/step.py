"""One training step's tool calls, through the routes that replace Thinking with Map's server.

    python -m benchmarks.step [SNAP] [--workers N]

A step is 64 photos, 16 rollouts and 8 calls, one of them an image. No two images are the same,
and nothing is warmed up. As that client does, each call opens a connection of its own.
"""

import argparse
import asyncio
import collections
import json
import random
import time
from urllib.parse import urlsplit

import uvloop

import replaymap
from benchmarks.measure import print_table
from benchmarks.servers import replaymap_server
from replaymap.providers.amap.places import write_poi

CALLS, CONNECTIONS, STEPS = 8192, 120, 3

Call = tuple[str, str]


def step_calls(places: list, rng: random.Random) -> list[Call]:
    calls = []
    for _ in range(CALLS // 8):
        place, other, third = rng.choices(places, k=3)
        lat, lon = (
            degrees + rng.uniform(-3e-4, 3e-4) for degrees in (place.point.lat, place.point.lon)
        )
        cut = rng.randrange(len(other.name))
        calls += [
            ("amap_input_tips", place.name[: max(3, len(place.name) // 2)]),
            ("amap_keyword_search", f"{place.name} {place.address.get('city', '')}"),
            ("amap_keyword_search", other.name[:cut] + other.name[cut + 1 :]),  # Misread.
            ("amap_keyword_search", f"{third.name} {third.address.get('road', '')}"),
            ("amap_input_tips", third.name),
            ("amap_poi_detail", write_poi(place)["id"]),
            ("amap_poi_detail", write_poi(other)["id"]),
            (rng.choice(("amap_static_map", "amap_satellite_map")), f"{lon},{lat}"),
        ]
    return calls


async def send_all(url: str, calls: list[Call]) -> int:
    """Gives how many calls found nothing. Any status but 200 is fatal."""
    address, waiting, misses = urlsplit(url), collections.deque(calls), 0

    async def client() -> None:
        nonlocal misses
        while waiting:
            tool, query = waiting.popleft()
            body = json.dumps({"query": query})
            head = f"POST /{tool} HTTP/1.1\r\nhost: {address.netloc}\r\nconnection: close"
            reader, writer = await asyncio.open_connection(address.hostname, address.port)
            writer.write(f"{head}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
            reply = await reader.read()
            writer.close()
            assert reply.startswith(b"HTTP/1.1 200"), reply[:300]
            misses += b"Api call failed" in reply[:400]

    await asyncio.gather(*(client() for _ in range(CONNECTIONS)))
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot", nargs="?", default="demo")
    parser.add_argument("--workers", default="2")
    options = parser.parse_args()
    # Shops and sights, as a photo would show. Towns and countries rank lower.
    places = [
        place
        for place in replaymap.open(options.snapshot).places
        if place.point and len(place.name) > 1 and (place.rank or 30) == 30
    ]
    rows = []
    with replaymap_server(options.snapshot, "--workers", options.workers) as server:
        for step in range(1, STEPS + 1):
            calls = step_calls(places, random.Random(step))
            began, cpu_before = time.perf_counter(), server.cpu_s()
            misses = uvloop.run(send_all(server.url, calls))
            rows.append((step, time.perf_counter() - began, server.cpu_s() - cpu_before, misses))
    title = f"{CALLS:,} calls a step, {options.workers} workers, {len(places):,} named places"
    print_table(title, ("Step", "Seconds", "Server CPU seconds", "Found nothing"), rows)


if __name__ == "__main__":
    main()
