"""Simulated search and reverse over HTTP, beside a self-hosted Nominatim on the same extract.

python -m benchmarks.geocoding EXTRACT...
"""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil

import replaymap
from benchmarks.measure import print_table
from benchmarks.servers import Server, replaymap_server, steady_load
from replaymap.backends.local_nominatim import local_nominatim

REQUESTS = 30_000


def paths(snapshot: Path) -> dict[str, list[str]]:
    """Names alone, with their street or city, or in part; and points among the places."""
    chance = random.Random(0)
    named = [place for place in replaymap.open(snapshot).places if place.name and place.rank == 30]
    searches, reverses = [], []
    for place in chance.choices(named, k=REQUESTS):
        more = (f"{place.name}, {place.address.get(part, '')}" for part in ("road", "city"))
        text = chance.choice([place.name, *more, chance.choice(place.name.split())])
        searches.append(f"/search?{urlencode({'q': text, 'format': 'jsonv2'})}")
        lat, lon = (
            (degrees or 0) + chance.uniform(-3e-4, 3e-4) for degrees in (place.lat, place.lon)
        )
        reverses.append(f"/reverse?lat={lat:.6f}&lon={lon:.6f}&format=jsonv2")
    return {"Search": searches, "Reverse": reverses}


def measure(extract: Path, snapshot: Path) -> Iterator[tuple[str, float, float]]:
    client = httpx.Client(timeout=60)
    start = time.perf_counter()
    command = [sys.executable, "-m", "replaymap", "import", snapshot, extract]
    subprocess.run(command, check=True, capture_output=True)
    with replaymap_server(snapshot) as server:
        client.get(f"{server.url}/nominatim/search?q=bank").raise_for_status()
        ours_s, jobs = time.perf_counter() - start, paths(snapshot)
        ours = {
            job: steady_load(server, [f"/nominatim{path}" for path in some], connections=8)[1]
            for job, some in jobs.items()
        }
    start = time.perf_counter()
    with local_nominatim(extract) as url:
        client.get(f"{url}/search?q=bank").raise_for_status()
        yield "Extract to first answer, s", ours_s, time.perf_counter() - start
        server = Server(url, psutil.Process().children())  # The API and PostgreSQL.
        for job, some in jobs.items():
            theirs = steady_load(server, some, warm_up_s=5, connections=4)[1]
            yield f"{job}, CPU µs", ours[job], theirs


def main(extracts: list[Path]) -> None:
    rows = []
    for extract in extracts:
        with tempfile.TemporaryDirectory() as folder:
            for job, ours, theirs in measure(extract, Path(folder)):
                rows.append((extract.name, job, ours, theirs, theirs / ours))
    print_table("Geocoding", ("Extract", "Job", "replaymap", "Nominatim", "Times faster"), rows)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
