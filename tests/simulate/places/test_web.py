import os
import random

import pytest
from msgspec.structs import replace

from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import WebSearch
from replaymap.core.records import Page
from replaymap.snapshot.commit import commit


@pytest.fixture
def titles(answer):
    return lambda *text, **more: [page.title for page in answer(WebSearch(*text, **more)).pages]


def test_a_title_counts_most_and_a_url_is_listed_once(titles):
    assert titles("what is a sauna")[0] == "Sauna"
    assert sorted(titles("what is a sauna")) == ["Finland", "Löyly", "Sauna"]


def test_more_of_the_words_count_more(titles):
    assert titles("public sauna")[0] == "Löyly"


def test_chinese_is_matched_in_pairs(titles):
    assert titles("颐和园") == ["颐和园"]


def test_domains_hold(titles):
    assert (
        titles("sauna", domains=("example.org",)) == titles("sauna site:example.org") == ["Löyly"]
    )
    assert titles("sauna", excluded_domains=("wikipedia.org",)) == ["Löyly"]
    assert titles("Ateneum", domains=("wikipedia.org",)) == []


def test_pages_of_results_follow_on(answer, titles):
    assert titles("sauna", limit=2) + titles("sauna", limit=2, offset=2) == titles("sauna")
    assert [answer(WebSearch("sauna", limit=limit)).more for limit in (2, 3)] == [True, False]


def test_a_place_is_a_page_of_its_facts(answer):
    page = answer(WebSearch("where is the Ateneum museum located")).pages[0]
    assert page.url == "https://www.openstreetmap.org/node/3"
    assert "Kaivokatu 2, 00100 Helsinki" in page.text
    assert "60.170100, 24.944100" in page.text


@pytest.mark.parametrize(
    "text", ["", "the", "zebra crossing regulations", "zebra regulations for a sauna"]
)
def test_a_search_that_little_matches_finds_nothing(titles, text):
    assert titles(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"public sauna"', ["Löyly"]),
        ('"sauna public"', []),
        ('"hot room" OR "public sauna"', ["Löyly", "Sauna"]),
        ('"the sauna" people', ["Finland"]),
        ('sauna -coffee -"hot room"', ["Löyly"]),
        ("sauna -site:wikipedia.org", ["Löyly"]),
        ("sauna site:example.org OR site:nowhere.test", ["Löyly"]),
        ("zebra OR regulations OR coffee", ["Finland"]),
        ('"皇家园林"', ["颐和园"]),
        ("园", ["和平", "颐和园"]),
        ("Ateneum -Kaivokatu", []),
    ],
)
def test_operators_hold(titles, text, expected):
    assert sorted(titles(text)) == expected


def test_quotes_that_match_nothing_count_as_words_beside_other_words(titles):
    assert titles('"public steam sauna" Helsinki')[0] == "Löyly"


def test_a_site_in_the_text_cannot_widen_the_allowed_domains(titles):
    assert titles("sauna site:wikipedia.org", domains=("example.org",)) == []


def searcher(folder):
    simulator = ReplayBackend(folder).simulator
    return lambda text, **more: [p.id for p in simulator.answer(WebSearch(text, **more)).pages]


def test_the_end_of_a_long_page_and_unspaced_japanese_are_searched(tmp_path):
    long = Page("t", "long", text="hay " * 50_000 + "needle")
    commit(tmp_path, [long, Page("t", "ja", text="これはスカイツリーのしゃしんです")])
    ids = searcher(tmp_path)
    assert (ids("needle"), ids("スカイツリー")) == (["long"], ["ja"])


def test_shards_and_ties_do_not_depend_on_the_history_of_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("replaymap.simulate.pages._PAGES_PER_SHARD", 50)
    rng, vocabulary = random.Random(0), ["mill", "weir", "red", "old", "tower"]
    pages = [Page("t", str(n), text=" ".join(rng.choices(vocabulary, k=4))) for n in range(160)]
    commit(tmp_path / "whole", pages)
    commit(tmp_path / "pieces", [*pages[:9:-1], *(replace(p, text="mill") for p in pages[:10])])
    commit(tmp_path / "pieces", pages[:10])
    answers = []
    for name in ("whole", "pieces"):
        monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / f"cache-{name}"))
        ids = searcher(tmp_path / name)
        answers.append([ids(text, limit=40) for text in ("mill", "red tower", '"old mill" -weir')])
    assert answers[0] == answers[1]
    assert all(answers[0])
    assert [key for at in range(0, 40, 5) for key in ids("mill", limit=5, offset=at)] == answers[0][
        0
    ]


def test_places_come_after_the_pages_in_a_long_search(titles):
    assert titles("Ateneum museum Kaivokatu Helsinki Finland")[0] == "Ateneum"
    long = titles("the Ateneum museum on Kaivokatu in Helsinki Finland")
    assert long.index("Löyly") < long.index("Ateneum")


def test_a_lock_file_that_tantivy_writes_late_does_not_stop_a_search(tmp_path, monkeypatch):
    def remove_late(folder, remove=os.rmdir, **options):
        (tmp_path / folder / ".tantivy-meta.lock").touch()
        remove(folder, **options)

    commit(tmp_path / "s", [Page("t", "1", text="mill")])
    assert searcher(tmp_path / "s")("mill") == ["1"]
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(os, "rmdir", remove_late)
    assert searcher(tmp_path / "s")("mill") == ["1"]
    assert list(tmp_path.glob("tmp*/.tantivy-meta.lock"))
