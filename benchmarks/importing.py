"""From a file to a first search: Overture's places, OpenStreetMap extracts and HAR files.

python -m benchmarks.importing DATA overture|osm|har [--beside CHECKOUT] [--sizes N...]
python -m benchmarks.importing DATA cores|scale [--sizes N...]
python -m benchmarks.importing DATA searches --keep FOLDER  (those of `scale`, again)
python -m benchmarks.importing DATA peers --beside PEERS [--sizes N...]

DATA has real samples in `overture/` and `osm/`. CHECKOUT is another release to run side by side,
and PEERS is as for `search_peers`. A size counts rows or, for `osm`, copies of an extract.
Each step is a new process with an empty cache, and its workers' time and memory count as its own.
"""

import argparse
import compileall
import contextlib
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus

import psutil

import replaymap
from benchmarks.large_searches import GOOGLE, print_searches, some_places
from benchmarks.measure import in_fresh_process, memory_mb, print_table
from benchmarks.osm_copies import write_copies
from benchmarks.overture_rows import GROUP_ROWS, write_places
from benchmarks.recordings import recordings

HERE = Path(__file__).parents[1]
NOMINATIM = "https://nominatim.openstreetmap.org/search?format=jsonv2&q="
REVERSE = "https://nominatim.openstreetmap.org/reverse?format=jsonv2&lat={}&lon={}"
_SEARCH = """
import sys, replaymap
reply = replaymap.ReplayBackend(sys.argv[1]).send(replaymap.Request(sys.argv[2]))
assert reply.source == "simulated" and b"lat" in reply.body, reply
"""
_EXTRACTS = {
    "malta": "Valletta",
    "andorra-2025": "Andorra+la+Vella",
    "liechtenstein-2024": "Vaduz",
    "san-francisco-2023": "Market+Street",
    "helsinki-2019": "Kiasma",
}


class Cost(NamedTuple):
    import_s: float
    search_s: float
    clock_s: float
    peak_mb: float
    disk_mb: float

    @property
    def cpu_s(self) -> float:
        return self.import_s + self.search_s


def run(arguments: Sequence[object], variables: dict[str, str]) -> tuple[float, float]:
    """A Python process's CPU seconds and peak private memory, with those of its workers."""
    before, peak = _children_cpu_s(), 0.0
    command = [sys.executable, "-P", *map(str, arguments)]
    with psutil.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, OSError, AssertionError):  # One has just ended.
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(memory_mb(pid=one.pid) for one in family))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.25)
    assert not process.returncode, command
    return _children_cpu_s() - before, peak


def cost_of(source: Path, url: str, work: Path, code: Path = HERE, workers: int = 1) -> Cost:
    """Leaves the snapshot in `work/snapshot`, and its indexes in `work/cache`."""
    shutil.rmtree(work, ignore_errors=True)
    compileall.compile_dir(code / "replaymap", quiet=1)  # As pip does.
    variables, began = _variables(work, code, workers), time.perf_counter()
    import_s, import_mb = run(["-m", "replaymap", "import", work / "snapshot", source], variables)
    search_s, search_mb = run(["-c", _SEARCH, work / "snapshot", url], variables)
    clock_s = time.perf_counter() - began
    return Cost(import_s, search_s, clock_s, max(import_mb, search_mb), _disk_mb(work))


def _variables(work: Path, code: Path, workers: int) -> dict[str, str]:
    cache = str(work / "cache")
    return {"PYTHONPATH": str(code), "REPLAYMAP_CACHE": cache, "REPLAYMAP_WORKERS": str(workers)}


def _disk_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*")) / 2**20


def write_har(path: Path, count: int) -> None:
    entries = [
        {
            "startedDateTime": "2026-01-01T00:00:00Z",
            "request": {"method": "GET", "url": url, "headers": []},
            "response": {
                "status": reply.status,
                "headers": [{"name": name, "value": text} for name, text in reply.headers.items()],
                "content": {"text": reply.body.decode()},
            },
        }
        for url, reply in recordings(range(count))
    ]
    path.write_text(json.dumps({"log": {"entries": entries}}))


def overture_file(data: Path, rows: int, folder: Path) -> Path:
    path = folder / f"places-{rows}.parquet"
    if not path.exists():
        in_fresh_process(write_places, data / "overture", path, range(rows // GROUP_ROWS))
    return path


def inputs(job: str, data: Path, rows: int | None, folder: Path) -> Iterator[tuple[Path, str]]:
    """Files, each with a search that finds something in it."""
    if job == "osm" and rows:
        if not (path := folder / f"liechtenstein-x{rows}.osm.pbf").exists():
            write_copies(data / "osm/liechtenstein-2024.osm.pbf", path, rows)
        yield path, NOMINATIM + "Vaduz"
    elif job == "osm":
        for name, text in _EXTRACTS.items():
            if (path := data / "osm" / f"{name}.osm.pbf").exists():
                yield path, NOMINATIM + text
    elif job == "har":
        rows = rows or 100_000
        if not (path := folder / f"replies-{rows}.har").exists():
            in_fresh_process(write_har, path, rows)
        yield path, NOMINATIM + "golden+bakery"
    else:
        yield overture_file(data, rows or 400_000, folder), GOOGLE + "self+storage"


def other_indexes(work: Path) -> Iterator[tuple[object, ...]]:
    """The cost of each first request that needs an index which a search in Google's does not."""
    place = in_fresh_process(some_places, work, range(1))[0]
    urls = {
        "Reverse geocoding": REVERSE.format(place.lat, place.lon),
        "Nominatim's search": NOMINATIM + quote_plus(place.name),
    }
    for name, url in urls.items():
        before = _disk_mb(work)
        cost = run(["-c", _SEARCH, work / "snapshot", url], _variables(work, HERE, 2))
        yield name, *cost, _disk_mb(work) - before


def peers_cpu_s(peers: Path, work: Path) -> dict[str, float]:
    """Their imports of the places in `work`, from JSON in their own layout, without a search."""
    import httpx

    from benchmarks import search_peers

    os.environ["REPLAYMAP_CACHE"] = str(work / "cache")
    places, times = list(replaymap.open(work / "snapshot").places), {}
    with httpx.Client(timeout=600, trust_env=False) as client:
        with search_peers.meilisearch(peers, places, client, work) as (server, _):
            times["Meilisearch"] = server.cpu_s()
        before = _children_cpu_s()
        with search_peers.addok(peers, places, client, work) as (server, _):
            times["Addok"] = _children_cpu_s() - before + sum(server.processes[-1].cpu_times()[:2])
    return times


def _children_cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(job: str, data: Path, beside: Path | None, sizes: list[int], folder: Path) -> None:
    work, table = folder / f"work-{job}", list[tuple[object, ...]]()
    if job == "searches":
        print_searches(folder / "work-scale")
        return
    sources = [one for rows in sizes or [0] for one in inputs(job, data, rows, folder)]
    title = f"From a file to a first search: {job}"
    header = "File", "Run", "Import, CPU s", "Search, CPU s", "Clock, s", "Peak, MB", "Disk, MB"
    for source, url in sources:
        if job == "scale":
            row = source.name, "2 workers", *cost_of(source, url, work, workers=2)
            print_table(title, header, [row])
            print_searches(work)
            added = "First request", "CPU s", "Peak, MB", "Disk added, MB"
            print_table("The other indexes", added, other_indexes(work))
        elif job == "peers" and beside:
            table.append((source.name, "this", *(own := cost_of(source, url, work)), ""))
            for name, cpu_s in in_fresh_process(peers_cpu_s, beside, work).items():
                table.append((source.name, name, cpu_s, *[""] * 4, cpu_s / own.cpu_s))
            more = "Times slower"
        elif job == "cores":
            one, two = (cost_of(source, url, work, workers=count) for count in (1, 2))
            table.append((source.name, "1 worker", *one, ""))
            table.append((source.name, "2 workers", *two, one.clock_s / two.clock_s))
            more = "Times faster by the clock"
        else:
            other = beside and cost_of(source, url, work, beside)
            own = cost_of(source, url, work)
            table += [(source.name, "beside", *other, "")] if other else []
            table.append((source.name, "this", *own, other.cpu_s / own.cpu_s if other else ""))
            more = "Times faster"
    if table:
        print_table(title, (*header, more), table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "job", choices=["overture", "osm", "har", "cores", "scale", "searches", "peers"]
    )
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[])
    parser.add_argument("--keep", type=Path, help="a folder in which made files stay for next time")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.job, given.data, given.beside, given.sizes, given.keep or Path(scratch))
