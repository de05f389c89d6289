import itertools
import math
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import replaymap
from replaymap.core.queries import Nearby, Search
from replaymap.core.records import Place
from replaymap.geo.point import Point, wrap_lon
from replaymap.simulate import compressed_lists
from replaymap.simulate.places import index
from replaymap.simulate.places.distances import distances_m, nearest
from replaymap.simulate.places.indexing.build import write_vocabulary
from replaymap.simulate.places.indexing.strict_terms import strict_terms
from replaymap.simulate.places.vocabulary import Vocabulary, is_misreading
from replaymap.simulate.places.weighted_or import WeightedOr
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot import row_codec
from replaymap.snapshot.commit import commit


@pytest.mark.parametrize("seed", range(20))
def test_pruning_a_weighted_or_leaves_its_best_places_alone(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 0.1, (2000, 2))
    lists = [np.unique(rng.integers(2000, size=3**n, dtype=np.uint32)) for n in range(9)]
    clauses = [
        (rng.choice(9, rng.integers(1, 3)).tolist(), rng.integers(1, 9) / 8) for _ in range(7)
    ]
    circles = [(Point(0, 0), 5000)] * (seed % 2)
    query = WeightedOr(frozenset(range(6)), clauses, circles, circles * (seed % 3))
    gains = Counter()
    for terms, weight in clauses:
        gains.update(dict.fromkeys({n for one in terms for n in lists[one].tolist()}, weight))
    costs = []
    for n in {n for terms, _ in clauses for one in terms if one < 6 for n in lists[one].tolist()}:
        away_m = Point(0, 0).distance_m(Point(*points[n]))
        factor = 1 + 0.25 / (1 + away_m / 5000) if circles else 1
        costs.append((-gains[n] * factor * (0.4 if query.fences and away_m > 5000 else 1), n))
    least = min(costs)[0] / 2
    found = query.top(
        lambda terms: [lists[one] for one in terms], lambda every: every, points, 8, 0
    )
    best = [n for cost, n in sorted(costs)[:8] if cost <= least]
    assert [n for _, n in found][: len(best)] == best


def test_the_nearest_of_many_points_are_those_of_measuring_all():
    rng = np.random.default_rng(0)
    points = np.column_stack((rng.normal(70, 1, 900), (rng.normal(0, 9, 900) % 360) - 180))
    points[::7] = np.nan
    for centre, reach_m in itertools.product((Point(70, 179.99), Point(0, 0)), (9000, math.inf)):
        every = distances_m(points, [centre])[0]
        expected = [at for at in every.argsort(kind="stable")[:20] if every[at] <= reach_m]
        assert nearest(points, centre, 20, reach_m)[0].tolist() == expected


def test_the_vocabulary_finds_what_comparing_every_word_does(tmp_path):
    chance = random.Random(0)
    words = {"".join(chance.choices("abcя", k=chance.randint(3, 6))) for _ in range(400)}
    write_vocabulary(tmp_path, pa.array(words))
    vocabulary = Vocabulary(tmp_path)
    for word in sorted(words)[::10]:
        assert [*vocabulary.completions(word)] == sorted(w for w in words if w.startswith(word))
        assert vocabulary.corrections(word) == sorted(w for w in words if is_misreading(word, w))


@pytest.mark.parametrize("most_to_measure", [10, 20_000], ids=["by the grid", "by measuring"])
def test_nearby_equals_brute_force(tmp_path, monkeypatch, most_to_measure):
    monkeypatch.setattr(index, "_MOST_TO_MEASURE", most_to_measure)
    monkeypatch.setattr(index, "_MOST_TO_COMPARE", most_to_measure)
    chance = random.Random(0)

    def somewhere():
        lat, lon = chance.choice([(0, 0), (65, 180), (89.9, 0)])
        spread = 0.02 if lat < 80 else 100
        return Point(min(chance.gauss(lat, 0.02), 90), wrap_lon(chance.gauss(lon, spread)))

    places = [Place("t", str(n), "x", (at := somewhere()).lat, at.lon) for n in range(600)]
    # In two segments, the newer of which moves places of the older.
    moved = [Place("t", one.id, "x", (at := somewhere()).lat, at.lon) for one in places[:60]]
    commit(tmp_path / "s", [*moved, *places[60:]])
    commit(tmp_path / "s", places[:60])
    snapshot = replaymap.open(tmp_path / "s")
    assert len(snapshot.places.segments) == 2
    simulator = Simulator(snapshot)
    for _ in range(40):
        centre, radius_m = somewhere(), chance.choice([300, 2000, 50_000])
        distances = sorted((centre.distance_m(place.point), place.id) for place in places)
        expected = [own_id for distance, own_id in distances if distance <= radius_m][:25]
        assert [
            p.id for p in simulator.answer(Nearby(centre, radius_m, limit=25)).places
        ] == expected


def test_replies_are_the_same_from_compressed_lists_and_rows(tmp_path, monkeypatch):
    chance, words = random.Random(0), ["Golden", "Old", "Harbour", "Bakery", "Inn", "Lotus"]
    places = [
        Place("t", str(n), " ".join(chance.sample(words, 2)), chance.random(), chance.random())
        for n in range(900)
    ]
    commit(tmp_path / "s", [*places, *(Place("t", f"r{n}", "Rare Inn", 0, n) for n in range(9))])
    commit(tmp_path / "s", [Place("t", str(n), "Renamed") for n in range(50)])
    texts = [*words, *map(" ".join, itertools.permutations([*words, "Rare", "Harbuor"], 2))]

    def replies(cache):
        monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / cache))
        simulator = Simulator(replaymap.open(tmp_path / "s"))
        return [
            simulator.answer(Search(text, forgiving=f)) for text in texts for f in (True, False)
        ]

    plain = replies("plain")
    monkeypatch.setattr(compressed_lists, "SHORTEST_COMPRESSED", 2)
    monkeypatch.setattr(row_codec, "COMPRESSED_FROM_ROWS", 1)
    assert replies("compressed") == plain
    assert sum(bool(answer.places) for answer in plain) > len(texts)


def test_pinyin_does_not_crowd_a_forgiving_search(tmp_path):
    towers = [Place("t", str(n), "塔", 1, 1, importance=0.5) for n in range(150)]
    commit(tmp_path / "s", [*towers, Place("t", "latin", "Tampere", 1, 1)])
    found = Simulator(replaymap.open(tmp_path / "s")).answer(Search("ta", forgiving=True))
    assert [place.id for place in found.places] == ["latin"]


def test_a_small_commit_leaves_the_large_index_alone_and_overrides_it(tmp_path, monkeypatch):
    commit(tmp_path / "s", [Place("t", str(n), f"Old {n}", 1, 1) for n in range(50)])
    Simulator(replaymap.open(tmp_path / "s")).answer(Search("old"))
    commit(tmp_path / "s", [Place("t", "7", "New")])
    indexed = []

    def noted(places):
        indexed.extend(places.batch["name"].to_pylist())
        return strict_terms(places)

    monkeypatch.setattr("replaymap.simulate.places.indexing.build.strict_terms", noted)
    simulator = Simulator(replaymap.open(tmp_path / "s"))
    assert [place.id for place in simulator.answer(Search("new")).places] == ["7"]
    assert indexed == ["New"]
    assert "7" not in [place.id for place in simulator.answer(Search("old", limit=50)).places]
