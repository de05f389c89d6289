"""Search among many synthetic places: whether a misread name is found, and how fast.

python -m benchmarks.fidelity_names [PLACES [FOLDER]]

A snapshot in FOLDER is used again, and so are its indexes.
"""

import functools
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import replaymap
from benchmarks.fidelity import misread
from benchmarks.measure import in_fresh_process, memory_mb, print_table
from replaymap.geo import gazetteer
from replaymap.geo.point import Point
from replaymap.providers.queries import Nearby, Query, Reverse, Search
from replaymap.providers.records import Place
from replaymap.providers.registry import provider_named
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit
from replaymap.text.folding import is_han

QUERIES = 1000
KINDS = ("restaurant", "cafe", "hotel", "bar", "school", "bank", "market", "pharmacy", "museum")
CHINESE_KINDS = ("餐厅", "咖啡馆", "酒店", "酒吧", "小学", "银行", "市场", "药店", "博物馆")


@functools.cache
def vocabulary() -> tuple[list[str], list[str]]:
    """Real names of towns, in Latin letters and in Chinese, of which names are made up."""
    towns = gazetteer.towns()
    chinese = [name for town in towns for name in town.alternates if all(map(is_han, name))]
    return [town.name for town in towns], chinese


def place(number: int) -> Place:
    """A quarter are Chinese. Kinds, towns and words are each far from equally common."""
    chance = random.Random(number)

    def skewed(count: int) -> int:
        return int(count * chance.random() ** 3)

    latin, chinese = vocabulary()
    town, kind = gazetteer.towns()[skewed(2000)], skewed(len(KINDS))
    if number % 4:
        parts = [chance.choice(latin), latin[skewed(len(latin))], KINDS[kind].title()]
        name = " ".join(chance.sample(parts, 3) if number % 3 else parts[:2])
    else:
        name = chance.choice(chinese) + chinese[skewed(len(chinese))] + CHINESE_KINDS[kind]
    return Place(
        "synthetic",
        str(number),
        name=name,
        lat=round(chance.gauss(town.lat, 0.03), 7),
        lon=round(chance.gauss(town.lon, 0.03), 7),
        category=f"amenity={KINDS[kind]}",
        address={
            "house_number": str(skewed(200) + 1),
            "road": f"{latin[skewed(5000)]} Street",
            "city": town.name,
            "country_code": town.country_code,
        },
    )


def build(snapshot: Path, count: int) -> list[tuple[str, float, float]]:
    steps: dict[str, Callable[[], object]] = {
        "Commit": lambda: snapshot.exists() or commit(snapshot, map(place, range(count))),
        "Build the indexes": lambda: Simulator(replaymap.open(snapshot)).prepare(),
    }
    rows = []
    for step, run in steps.items():
        before = time.process_time()
        run()
        rows.append((step, time.process_time() - before, memory_mb("VmHWM")))
    return rows


def open_ms(snapshot: Path, name: str) -> float:
    before = time.process_time()
    assert Simulator(replaymap.open(snapshot)).answer(Search(name))
    return (time.process_time() - before) * 1e3


def found_in_top_three(snapshot: Path, dialect: str, targets: list[Place]) -> float:
    backend, provider = replaymap.ReplayBackend(snapshot), provider_named(dialect)
    chance = random.Random(0)
    answers = (backend.ask(provider, Search(misread(one.name, chance))).answer for one in targets)
    return statistics.mean(
        target.name in [one.name for one in answer.places[:3]]
        for target, answer in zip(targets, answers, strict=True)
    )


def timings(snapshot: Path, targets: list[Place]) -> list[tuple[str, float, float]]:
    chance = random.Random(1)

    def near(one: Place) -> Point:
        return Point((one.lat or 0) + 0.0002, one.lon or 0)

    cases: dict[str, Callable[[Place], Query]] = {
        "A name": lambda one: Search(one.name),
        "A name and its city": lambda one: Search(f"{one.name}, {one.address['city']}"),
        "A common word": lambda one: Search(chance.choice(KINDS + CHINESE_KINDS)),
        "A common word and a city": lambda one: Search(
            f"{chance.choice(KINDS)} {one.address['city']}"
        ),
        "Forgiving: a name": lambda one: Search(one.name, forgiving=True),
        "Forgiving: a prefix": lambda one: Search(one.name[: chance.randint(1, 9)], forgiving=True),
        "Forgiving: a misread name": lambda one: Search(misread(one.name, chance), forgiving=True),
        "Forgiving: a misread name and its city": lambda one: Search(
            f"{misread(one.name, chance)} {one.address['city']}", forgiving=True
        ),
        "Forgiving: a common word near a point": lambda one: Search(
            chance.choice(KINDS), near=near(one), forgiving=True
        ),
        "Nearby": lambda one: Nearby(near(one), 3000, chance.choice(("", *KINDS))),
        "Reverse": lambda one: Reverse(near(one)),
    }
    simulator, rows = Simulator(replaymap.open(snapshot)), []
    for case, query_for in cases.items():
        times_ms = []
        for query in map(query_for, chance.sample(targets, len(targets) // 2)):
            before = time.process_time()
            simulator.answer(query)
            times_ms.append((time.process_time() - before) * 1e3)
        rows.append((case, statistics.median(times_ms), statistics.quantiles(times_ms, n=100)[98]))
    return rows


def main(count: int, snapshot: Path) -> None:
    steps = in_fresh_process(build, snapshot, count)
    print_table(f"{count:,} synthetic places", ("Step", "CPU, s", "Peak memory, MB"), steps)
    print(f"\nOpen and answer once: {in_fresh_process(open_ms, snapshot, place(1).name):.1f} ms")
    chosen = list(map(place, random.Random(0).sample(range(count), 2 * QUERIES)))
    targets = [one for one in chosen if len(one.name) >= 8][:QUERIES]
    for dialect in ("amap", "google"):
        share = found_in_top_three(snapshot, dialect, targets)
        print(f"{dialect}: {share:.1%} of {len(targets):,} misread names are in the top 3")
    print_table(
        "CPU time", ("Query", "Median, ms", "99th percentile, ms"), timings(snapshot, chosen)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        size, folder = [*sys.argv[1:], *("1000000", scratch)[len(sys.argv) - 1 :]]
        main(int(size), Path(folder, f"places-{size}"))
