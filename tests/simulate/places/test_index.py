import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import replaymap
from replaymap.core.queries import Nearby, Search
from replaymap.core.records import Place
from replaymap.geo.point import Point, wrap_lon
from replaymap.simulate import postings, postings_writer
from replaymap.simulate.places import index
from replaymap.simulate.places.indexing.build import write_vocabulary
from replaymap.simulate.places.indexing.strict_terms import strict_terms
from replaymap.simulate.places.vocabulary import Vocabulary, is_misreading
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit
from replaymap.tabular.cells import Cells

numbers = st.sets(st.integers(0, 60), min_size=1)


@given(st.lists(st.lists(numbers, min_size=1, max_size=10), min_size=1, max_size=3))
def test_intersection_equals_that_of_sets(clauses):
    arrays = [[np.array(sorted(one), np.uint32) for one in clause] for clause in clauses]
    found = [number for batch in postings.intersection(arrays, 2) for number in batch.tolist()]
    assert found == sorted(set.intersection(*(set().union(*clause) for clause in clauses)))


def test_postings_outlast_being_written_in_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(postings_writer, "_MERGED_AT_ONCE", 7)
    writer, terms = (
        postings_writer.PostingsWriter(tmp_path / "divisors"),
        [n << 40 for n in range(12)],
    )
    for first in range(0, 50, 10):
        pairs = [(n, terms[d]) for n in range(10) for d in range(1, 9) if (first + n) % d == 0] * 2
        rows, own = zip(*pairs, strict=True)
        writer.add(
            postings_writer.run_of([Cells(np.array(rows), pa.array(own, pa.uint64()))]), first
        )
    writer.finish(np.arange(50, dtype=np.uint32)[::-1])
    lists = postings.Postings(tmp_path / "divisors").lists(terms)
    assert [one.tolist() for one in lists] == [sorted(range(49, -1, -step)) for step in range(1, 9)]


def test_the_vocabulary_finds_what_comparing_every_word_does(tmp_path):
    chance = random.Random(0)
    words = {"".join(chance.choices("abcя", k=chance.randint(3, 6))) for _ in range(400)}
    write_vocabulary(tmp_path, sorted(words))
    vocabulary = Vocabulary(tmp_path)
    for word in sorted(words)[::10]:
        assert [*vocabulary.completions(word)] == sorted(w for w in words if w.startswith(word))
        assert vocabulary.corrections(word) == sorted(w for w in words if is_misreading(word, w))


@pytest.mark.parametrize("most_to_measure", [10, 20_000], ids=["by the grid", "by measuring"])
def test_nearby_equals_brute_force(tmp_path, monkeypatch, most_to_measure):
    monkeypatch.setattr(index, "_MOST_TO_MEASURE", most_to_measure)
    chance = random.Random(0)

    def somewhere():
        lat, lon = chance.choice([(0, 0), (65, 180), (89.9, 0)])
        spread = 0.02 if lat < 80 else 100
        return Point(min(chance.gauss(lat, 0.02), 90), wrap_lon(chance.gauss(lon, spread)))

    places = [Place("t", str(n), "x", (at := somewhere()).lat, at.lon) for n in range(600)]
    # In two segments, the newer of which moves places of the older.
    moved = [Place("t", one.id, "x", (at := somewhere()).lat, at.lon) for one in places[:100]]
    commit(tmp_path / "s", [*moved, *places[100:]])
    commit(tmp_path / "s", places[:100])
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
        indexed.extend(places.batch["id"].to_pylist())
        return strict_terms(places)

    monkeypatch.setattr("replaymap.simulate.places.indexing.build.strict_terms", noted)
    simulator = Simulator(replaymap.open(tmp_path / "s"))
    assert [place.id for place in simulator.answer(Search("new")).places] == indexed == ["7"]
    assert "7" not in [place.id for place in simulator.answer(Search("old", limit=50)).places]
