"""How well place names resolve, on IMAGEO-Bench's own labels.

python -m benchmarks.place_names FOLDER [development|held-out]

FOLDER holds dataset1_info.csv to dataset3_info.csv, from `analysis/` of
github.com/Lingyao1219/benchmark-reverse-geocoding. A hash of each label's text puts it in one of
two halves, so that no name is in both. Rules are written with the development half alone.
"""

import csv
import hashlib
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import print_table
from replaymap.agent.geocoding import resolve_area
from replaymap.geo import gazetteer
from replaymap.geo.point import Point

HALVES = ("development", "held-out")


class Label(NamedTuple):
    dataset: int
    city: str
    text: str
    point: Point

    @property
    def half(self) -> str:
        return HALVES[hashlib.sha256(self.text.encode()).digest()[0] % 2]


def read_labels(folder: Path) -> Iterator[Label]:
    """Every row that has a city and a position."""
    for dataset in (1, 2, 3):
        with (folder / f"dataset{dataset}_info.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if row["city"].strip() and row["latitude"] and row["longitude"]:
                    names = (row.get(level, "").strip() for level in ("city", "state", "country"))
                    point = Point(float(row["latitude"]), float(row["longitude"]))
                    yield Label(dataset, row["city"], ", ".join(filter(None, names)), point)


def is_resolved(label: Label) -> bool:
    point = resolve_area(label.text).point
    return point is not None and point.distance_m(label.point) < 25_000


def is_named(label: Label) -> bool:
    """Whether the city estimated from the position has the label's name."""
    return gazetteer.city_at(label.point) in gazetteer.named(label.city, villages=True)


def row_of(half: str, dataset: str, labels: Sequence[Label]) -> tuple[object, ...]:
    distinct = list({label.text: label for label in reversed(labels)}.values())
    tests = ((is_resolved, labels), (is_resolved, distinct), (is_named, labels))
    shares = (statistics.mean(map(test, some)) for test, some in tests)
    return half, dataset, len(labels), *(f"{share:.1%}" for share in shares)


def main(folder: Path, halves: Sequence[str]) -> None:
    labels, rows = list(read_labels(folder)), []
    for half in halves:
        some = [label for label in labels if half in (label.half, "both")]
        rows += [row_of(half, str(n), [one for one in some if one.dataset == n]) for n in (1, 2, 3)]
        rows.append(row_of(half, "all", some))
    header = (
        "Half",
        "Dataset",
        "Labels",
        "Name within 25 km",
        "Each text once",
        "Position gives the city",
    )
    print_table("Place names", header, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or (*HALVES, "both"))
