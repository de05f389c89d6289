"""Search among many synthetic places: whether a misread name is found, and what scale costs.

python -m benchmarks.fidelity_names [PLACES [FOLDER]]

It also runs with a tenth of the places, to compare. Snapshots in FOLDER are used again, with their
indexes and the figures of their build.
"""

import functools
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import httpx
import shapely

import replaymap
from benchmarks.fidelity import misread
from benchmarks.measure import in_fresh_process, memory_mb, print_table
from benchmarks.servers import replaymap_server
from replaymap.core.queries import Nearby, Query, Reverse, Search
from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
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
    """A quarter are Chinese, 5% are branches of 200 chains, and 2% are streets.

    Kinds, towns and words are each far from equally common.
    """
    if number % 100 >= 98:
        return street(number)
    rng = random.Random(number)
    latin, chinese = vocabulary()
    town, kind = gazetteer.towns()[skewed(2000, rng)], skewed(len(KINDS), rng)
    if number % 20 == 10:
        name = chain(skewed(200, rng))
    elif number % 4:
        parts = [rng.choice(latin), latin[skewed(len(latin), rng)], KINDS[kind].title()]
        name = " ".join(rng.sample(parts, 3) if number % 3 else parts[:2])
    else:
        name = rng.choice(chinese) + chinese[skewed(len(chinese), rng)] + CHINESE_KINDS[kind]
    return Place(
        "synthetic",
        str(number),
        name=name,
        lat=round(rng.gauss(town.lat, 0.03), 7),
        lon=round(rng.gauss(town.lon, 0.03), 7),
        category=f"tourism={KINDS[kind]}" if kind in (2, 8) else f"amenity={KINDS[kind]}",
        address={
            "house_number": str(skewed(200, rng) + 1),
            "road": f"{latin[skewed(5000, rng)]} Street",
            "city": town.name,
            "country_code": town.country_code,
        },
        tags={"phone": f"+1 {rng.randrange(10**9, 10**10)}"} if number % 3 == 1 else {},
    )


def street(number: int) -> Place:
    """An even number's runs east, and crosses the next number's, which runs north."""
    rng = random.Random(number // 2)
    town, (latin, _) = gazetteer.towns()[skewed(2000, rng)], vocabulary()
    lat, lon = round(rng.gauss(town.lat, 0.03), 7), round(rng.gauss(town.lon, 0.03), 7)
    name = [f"{latin[skewed(5000, rng)]} Street" for _ in range(2)][number % 2]
    north, east = (0.002, 0) if number % 2 else (0, 0.002)
    box = Box(lat - north, lon - east, lat + north, lon + east)
    return Place(
        "synthetic",
        str(number),
        name=name,
        lat=lat,
        lon=lon,
        category="highway=residential",
        address={"road": name, "city": town.name, "country_code": town.country_code},
        rank=26,
        extent=box,
        geometry=shapely.LineString([(box.west, box.south), (box.east, box.north)]).wkb,
    )


def chain(number: int) -> str:
    return f"{vocabulary()[0][20_000 + number]} Express"


def skewed(count: int, rng: random.Random) -> int:
    return int(count * rng.random() ** 3)


def commit_places(snapshot: Path, count: int) -> None:
    commit(snapshot, map(place, range(count)))


def build_indexes(snapshot: Path, _: int) -> None:
    Simulator(replaymap.open(snapshot)).prepare()


def cost_of(step: Callable[[Path, int], None], snapshot: Path, count: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes, mapped files included. It is noted beside the snapshot."""
    note = snapshot.with_suffix(f".{step.__name__}.json")
    if not note.exists():
        before = time.process_time()
        step(snapshot, count)
        note.write_text(json.dumps([time.process_time() - before, memory_mb("VmHWM")]))
    seconds, peak_mb = json.loads(note.read_text())
    return seconds, peak_mb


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


def as_search(write: Callable[[Place], str], about: Place) -> Search:
    return Search(write(about), forgiving=True)


def sentences(rng: random.Random) -> dict[str, Callable[[Place], str]]:
    """The kinds of text that a model types, each about a place or its neighbourhood."""

    def in_its_script(one: Place, latin: str, chinese: str) -> str:
        return chinese if is_han(one.name) else latin

    def crossing(one: Place) -> str:
        a, b = (street(int(one.id) // 100 * 100 + number) for number in (98, 99))
        return f"corner of {a.name} and {b.name}, {a.address['city']}"

    def phone(one: Place) -> str:
        return place(int(one.id) // 3 * 3 + 1).tags.get("phone", "+1 555 0100").replace("+1", "tel")

    return {
        "a described name": lambda one: in_its_script(
            one,
            f"{one.name} with red awning opening hours {one.address['city']}",
            f"请问{one.name}在哪里 红色招牌",
        ),
        "a chain near a landmark": lambda one: f"{chain(skewed(200, rng))} near {one.name}",
        "a category near a landmark": lambda one: in_its_script(
            one,
            f"{rng.choice(KINDS)} near {one.name}",
            f"{one.name}附近的{rng.choice(CHINESE_KINDS)}",
        ),
        "a category in a town": lambda one: f"{rng.choice(KINDS)} in {one.address['city']}",
        "an address": lambda one: "{} {}, {}".format(
            *(one.address.get(part, "") for part in ("house_number", "road", "city"))
        ),
        "a crossing": crossing,
        "a phone number": phone,
        "coordinates": lambda one: f"{one.lat:.5f}, {one.lon:.5f}",
        "two misread letters": lambda one: misread(misread(one.name, rng), rng),
    }


def queries_about(targets: list[Place]) -> dict[str, list[Query]]:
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
        "A misread name": lambda one: Search(misread(one.name, chance)),
        "Forgiving: a common word": lambda one: Search(
            chance.choice(KINDS + CHINESE_KINDS), forgiving=True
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
        **{
            f"Forgiving: {kind}": functools.partial(as_search, write)
            for kind, write in sentences(chance).items()
        },
        "Nearby": lambda one: Nearby(near(one), 3000, chance.choice(("", *KINDS))),
        "Reverse": lambda one: Reverse(near(one)),
    }
    return {
        case: list(map(query_for, chance.sample(targets, len(targets) // 2)))
        for case, query_for in cases.items()
    }


def timings(snapshot: Path, queries: dict[str, list[Query]]) -> dict[str, tuple[float, float]]:
    """The median and the 99th percentile of each kind of query, in milliseconds."""
    simulator = Simulator(replaymap.open(snapshot))
    times_ms: dict[str, list[float]] = {case: [] for case in ("All searches", *queries)}
    for case, group in queries.items():
        for query in group:
            before = time.process_time()
            simulator.answer(query)
            times_ms[case].append((time.process_time() - before) * 1e3)
        if isinstance(group[0], Search):
            times_ms["All searches"] += times_ms[case]
    return {
        case: (statistics.median(times), statistics.quantiles(times, n=100)[98])
        for case, times in times_ms.items()
    }


def second_worker_mb(snapshot: Path, queries: Iterable[Query]) -> float:
    """The memory that is its alone, after about half of the queries."""
    with replaymap_server(snapshot, "--workers", "2") as server, httpx.Client() as client:
        for query in queries:
            is_strict = isinstance(query, Reverse) or getattr(query, "forgiving", None) is False
            provider = provider_named("nominatim" if is_strict else "amap")
            path = httpx.URL(provider.write_request(query).url).raw_path.decode()
            # A connection stays with one worker.
            reply = client.get(
                f"{server.url}/{provider.name}{path}", headers={"connection": "close"}
            )
            reply.raise_for_status()
        (worker,) = server.processes[0].children()
        return sum(part.private_dirty for part in worker.memory_maps()) / 2**20


def figures(count: int, folder: Path) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    snapshot, rows = folder / f"places-{count}", {}
    for name, step in (("Commit", commit_places), ("Build the indexes", build_indexes)):
        cost = in_fresh_process(cost_of, step, snapshot, count)
        rows[f"{name}, CPU s"], rows[f"{name}, peak MB"] = cost
    opens = [in_fresh_process(open_ms, snapshot, place(n).name) for n in range(1, 4)]
    rows["Open and answer once, ms"] = statistics.median(opens)
    chosen = list(map(place, random.Random(0).sample(range(count), 2 * QUERIES)))
    targets = [one for one in chosen if len(one.name) >= 8][:QUERIES]
    for dialect in ("amap", "google"):
        share = found_in_top_three(snapshot, dialect, targets)
        rows[f"Misread names in the top 3 of {dialect}, %"] = 100 * share
    queries = queries_about(chosen)
    times = in_fresh_process(timings, snapshot, queries)
    rows["A further worker, MB"] = second_worker_mb(snapshot, itertools.chain(*queries.values()))
    return rows, times


def main(count: int, folder: Path) -> None:
    (few, few_times), (many, many_times) = (figures(n, folder) for n in (count // 10, count))
    sizes = f"{count // 10:,}", f"{count:,}"
    rows = [(name, few[name], many[name], many[name] / few[name]) for name in many]
    print_table("Synthetic places", ("", *sizes, "Ratio"), rows)
    header = [f"{size}: {figure}" for size in sizes for figure in ("median", "99th percentile")]
    times = [(case, *few_times[case], *many_times[case]) for case in many_times]
    print_table("CPU time of a query, ms", ("", *header), times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        size, folder = [*sys.argv[1:], *("1000000", scratch)[len(sys.argv) - 1 :]]
        main(int(size), Path(folder))
