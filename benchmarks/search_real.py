"""Real queries to AMAP and Google: how often the simulator's top result is the provider's.

python -m benchmarks.search_real dev|held-out QUERIES_FOLDER [RIVAL...] [--keep FOLDER] [--show]

The folder has `SET.queries.jsonl` and `SET.places.jsonl` for each set. Each set's places are
imported with the rivals: extracts, place tables or `gazetteer`. A hash of its parameters puts a
third of the queries in `held-out`, whose failures are never shown.
"""

import argparse
import hashlib
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

import replaymap
from benchmarks.measure import print_table
from replaymap.core.records import Place
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.ingest.importing import Provenance, import_files
from replaymap.providers.registry import provider_named

HOSTS = {"amap": "https://restapi.amap.com", "google": "https://maps.googleapis.com"}
SAME_POSITION_M = 10


def split_of(row: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(row["params"], sort_keys=True).encode()).digest()
    return "held-out" if digest[0] % 3 == 0 else "dev"


def top_result(backend: replaymap.ReplayBackend, row: dict[str, Any]) -> Place | None:
    _, dialect, path = row["path"].split("/", 2)
    request = replaymap.Request.get(f"{HOSTS[dialect]}/{path}", row["params"])
    answer = provider_named(dialect).read_reply(request, backend.send(request))
    return answer.places[0] if answer else None


def is_same(found: Place | None, row: dict[str, Any]) -> bool:
    """The same position, and the same name unless it is a geocoder's reply, which has none."""
    top = row["top"]
    if found is None or found.point is None:
        return False
    is_named_alike = "/geocode/" in row["path"] or found.name.split() == top["name"].split()
    is_there = found.point.distance_m(Point(top["lat"], top["lon"])) < SAME_POSITION_M
    return is_named_alike and is_there


def main(split: str, folder: Path, rivals: list[str], work: Path, *, show: bool) -> None:
    table = []
    for file in sorted(folder.glob("*.queries.jsonl")):
        name = file.name.partition(".")[0]
        if not (snapshot := work / name).exists():
            import_files(
                snapshot, [folder / f"{name}.places.jsonl", *rivals], Provenance(datum=Datum.WGS84)
            )
        rows = map(json.loads, file.read_text(encoding="utf-8").splitlines())
        answered = [row for row in rows if row["top"] and split_of(row) == split]
        backend = replaymap.ReplayBackend(snapshot)
        tops = [top_result(backend, row) for row in answered]
        same = list(map(is_same, tops, answered))
        for row, top, is_right in zip(answered, tops, same, strict=True):
            if show and split == "dev" and not is_right:
                wanted, got = row["top"], top and f"{top.name} @ {top.postal_address}"
                print(
                    *row["params"].values(),
                    f"{wanted['name']} @ {wanted['address']}",
                    got,
                    sep=" | ",
                )
        shares = statistics.mean(same), tops.count(None) / len(tops)
        table.append((name, len(answered), *(100.0 * share for share in shares)))
    means = (statistics.mean(row[column] for row in table) for column in (2, 3))
    table.append(("Mean of the sets", sum(row[1] for row in table), *means))
    print_table(f"Real queries, {split}", ("Set", "Queries", "Same top, %", "Nothing, %"), table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("split", choices=("dev", "held-out"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("rivals", nargs="*")
    parser.add_argument("--keep", type=Path, help="a folder whose snapshots are used again")
    parser.add_argument("--show", action="store_true", help="print the failures of dev")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.split, given.folder, given.rivals, given.keep or Path(scratch), show=given.show)
