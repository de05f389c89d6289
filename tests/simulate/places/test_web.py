import pytest

from replaymap.core.queries import WebSearch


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
