import hashlib
import os
import random
import subprocess
import sys

import msgspec
import pytest

import replaymap
from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import (
    FindPanorama,
    Lookup,
    MapView,
    Nearby,
    Purpose,
    Reverse,
    Search,
    StreetView,
    WebSearch,
)
from replaymap.core.records import Page, Place, Removal
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.providers.registry import PROVIDERS
from replaymap.simulate.simulator import SIMULATOR_VERSION
from replaymap.snapshot.commit import commit
from tests.simulate.places.world import PAGES, PLACES

# When a change alters a simulated reply, raise SIMULATOR_VERSION and add its digest here.
PROBE_DIGESTS = {
    1: "96e6790c820e928f",
    2: "e7fc775145b836eb",
    3: "907380af9d589215",
    4: "ea534c6def1430ff",
    5: "c25f1d6c4d3d208d",
    6: "10d32a0e5cd5d82c",
    7: "10d32a0e5cd5d82c",
}

ANSWER_ALL = """
import hashlib, random, sys, msgspec, replaymap
requests = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[replaymap.Request])
backend, order, lines = replaymap.ReplayBackend(sys.argv[1]), list(range(len(requests))), {}
random.Random(sys.argv[1]).shuffle(order)
for at in order:
    reply = backend.send(requests[at])
    lines[at] = f"{reply.source} {reply.status} {hashlib.md5(reply.body).hexdigest()}"
print(*(lines[at] for at in sorted(lines)), sep="\\n")
"""


def in_every_dialect(queries):
    for query in queries:
        for name in ("nominatim", "amap", "google", "serper", "tavily", "mapillary"):
            try:
                yield PROVIDERS[name].write_request(query)
            except InputError:
                continue


def queries_about(place, chance):
    name, address = place.label or "house", place.address
    point = Point((place.lat or 0) * 0.999999, (place.lon or 0) * 0.999999)
    at = chance.randrange(len(name))
    texts = [
        name,
        name[: at + 1],
        name[:at] + "x" + name[at + 1 :],
        f"{name.split()[-1]}, {address.get('city', 'Paris')}",
        f"{address.get('road', name)} {address.get('house_number', 1)}",
    ]
    yield Search(chance.choice(texts), language=chance.choice(["", "sv"]))
    yield Search(
        chance.choice(texts), chance.choice(list(Purpose)), near=chance.choice([point, None])
    )
    yield WebSearch(f"{chance.choice(texts)} sauna")
    yield Nearby(point, 300, chance.choice(["", "cafe"]))
    yield Reverse(point, chance.choice([16, 26, 30, 30]))
    yield Lookup((place.key,))


def test_changed_answers_need_a_new_simulator_version(tmp_path):
    commit(tmp_path / "s", [*PLACES, *PAGES, Place("t", "ru", "Маросейка", 55.757, 37.635)])
    backend, chance, digest = ReplayBackend(tmp_path / "s"), random.Random(0), hashlib.sha256()
    probed = [place for place in PLACES if place.name != "Kahvila" or place.id == "N100"]
    queries = [query for place in probed for query in queries_about(place, chance)]
    # Google and Serper shift positions in mainland China, and AMAP has a code for each category.
    tsinghua = Point(40.0, 116.32)
    queries += [Search("Maroseyka"), Search("清华大学"), Reverse(tsinghua), Nearby(tsinghua, 9000)]
    for category in sorted({place.category for place in PLACES} - {""}):
        queries += [Nearby(centre, 9000, "", (category,)) for centre in (tsinghua, PLACES[0].point)]
    for reply in map(backend.send, in_every_dialect(queries)):
        digest.update(reply.source.encode() + reply.body)
    assert max(PROBE_DIGESTS) == SIMULATOR_VERSION
    assert digest.hexdigest()[:16] == PROBE_DIGESTS[SIMULATOR_VERSION]


@pytest.mark.slow
def test_replies_depend_on_nothing_but_the_rows_and_the_request(tmp_path):
    demo, chance = replaymap.open("demo"), random.Random(0)
    places = [row for row in demo.places if row.origin == "osm" and row.id[1:].isdecimal()]
    ground = replaymap.Box.around(Point(60.17, 24.945), 150)
    spots = demo.panoramas.intersecting(ground)
    pages = [
        Page("t", p.id, f"https://t.example/{p.id}", p.name, f"{p.address} sauna")
        for p in places[:300]
    ]
    rows = [*places, *pages, *spots, *demo.shapes.intersecting(ground)]
    whole = commit(tmp_path / "whole", rows)

    # The same rows in several segments, over others that have since been replaced or removed.
    chance.shuffle(rows)
    late, last = rows[:400], rows[400:420]
    stale = [
        msgspec.structs.replace(p, name="Cafe") for p in late if isinstance(p, Place) and p.name
    ]
    stale += [msgspec.structs.replace(p, text="sauna cafe") for p in late if isinstance(p, Page)]
    ghosts = [msgspec.structs.replace(p, id=f"N{n}") for n, p in enumerate(places[:10])]
    commit(tmp_path / "pieces", [*rows[420:], *stale, *ghosts])
    commit(tmp_path / "pieces", late)
    pieces = commit(tmp_path / "pieces", [*last, *(Removal(Place, ghost.key) for ghost in ghosts)])
    assert pieces.version == whole.version
    assert len(replaymap.open(tmp_path / "pieces").places.segments) == 3

    pictures = [
        query
        for spot in spots[:3]
        for query in (
            MapView(spot.point, 17, 200, 200),
            FindPanorama(near=spot.point),
            StreetView(FindPanorama(spot.key), 30, width=120, height=120),
        )
    ]
    queries = (
        query for place in chance.sample(places, 700) for query in queries_about(place, chance)
    )
    requests = list(in_every_dialect([*pictures, *queries]))[:10_000]
    assert len(requests) == 10_000

    def replies(name, seed):
        fresh = {"PYTHONHASHSEED": seed, "REPLAYMAP_CACHE": str(tmp_path / f"cache{seed}")}
        command = [sys.executable, "-c", ANSWER_ALL, str(tmp_path / name)]
        sent = msgspec.msgpack.encode(requests)
        return subprocess.check_output(command, input=sent, env=os.environ | fresh).splitlines()

    first, second = replies("whole", "1"), replies("pieces", "2")
    differing = [r for r, a, b in zip(requests, first, second, strict=True) if a != b]
    assert [(request.url, request.body) for request in differing] == []
    assert sum(line.startswith(b"simulated") for line in first) > 7_000


@pytest.mark.live
def test_recording_a_miss_log_turns_its_requests_into_recordings(cli, data, nominatim, tmp_path):
    snapshot, log = tmp_path / "s", tmp_path / "misses.jsonl"
    commit(snapshot, PLACES)
    queries = [
        Search("Ateneum"),
        Search("Svenska Teatern"),
        Search("Xyzzy"),
        Reverse(Point(60.17, 24.94)),
    ]
    requests = [PROVIDERS["nominatim"].write_request(query) for query in queries]
    with ReplayBackend(snapshot, misses=log) as before:
        assert [before.send(one).source for one in requests] == [
            "simulated",
            "miss",
            "miss",
            "simulated",
        ]
    upstream = f"nominatim={nominatim(data / 'osm/helsinki-2019.osm.pbf')}"
    assert cli("record", snapshot, "--requests", log, "--upstream", upstream).status == 0
    after = ReplayBackend(snapshot)
    assert {after.send(one).source for one in requests} == {"recorded"}
    reworded = after.ask(PROVIDERS["nominatim"], Search("teatern svenska, helsinki"))
    assert (reworded.reply.source, reworded.answer.places[0].name) == (
        "simulated",
        "Svenska Teatern",
    )
