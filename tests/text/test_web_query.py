"""The syntax of a web search, and the snippets that answer one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replaymap.text.excerpts import excerpt
from replaymap.text.keywords import keywords
from replaymap.text.web_query import parse_web_query


def test_keywords_pair_chinese_and_japanese_and_leave_out_stop_words():
    assert keywords("Where is the 天安门 gate") == ["天安", "安门", "gate"]
    assert keywords("東京タワー 塔") == ["东京", "京タ", "タワ", "ワー", "塔"]


def test_operators_are_read():
    query = parse_web_query(
        '(“Old Mill” OR weir) bridge -toy -"for sale" site:https://www.a.org/x -site:b.org'
    )
    assert query.required == ((("old", "mill"), ("weir",)),)
    assert query.keywords == ("old", "mill", "weir", "bridge")
    assert query.excluded == (("toy",), ("for", "sale"))
    assert (query.sites, query.excluded_sites) == (("www.a.org",), ("b.org",))


@pytest.mark.parametrize("text", ["Saint-Denis", "32.7 -96.8", "mill - weir", 'a 5" nail', "OR x"])
def test_a_hyphen_or_a_stray_mark_is_no_operator(text):
    query = parse_web_query(text)
    assert query.keywords
    assert query.excluded == query.required == ()


def test_an_excerpt_starts_at_the_sentence_that_answers():
    text = (
        "Kiasma is a museum. " + "It is big. " * 40 + "Steven Holl designed it. It opened in 1998."
    )
    assert excerpt(text, "designed Holl", 40).startswith("Steven Holl designed it.")
    assert excerpt(text, "Kiasma", 19) == excerpt(text, "nothing", 19) == "Kiasma is a museum."


def test_an_excerpt_joins_passages_from_anywhere_on_a_long_page():
    filler = "Nothing happens here. " * 3000
    shown = excerpt(f"{filler}The mill is red. {filler}它在颐和园旁边。{filler}", "mill 颐和园", 99)
    assert shown.startswith("The mill is red.")
    assert " ... 它在颐和园旁边。" in shown


def test_an_excerpt_prefers_the_quoted_phrase_and_ignores_operators():
    text = "Wikipedia has toys. " * 9 + "The tower is red. " + "No. " * 9 + "A red tower stands."
    assert excerpt(text, '"red tower" -toys site:wikipedia.org', 25) == "A red tower stands."


def test_a_match_in_text_without_sentences_is_shown():
    assert "needle" in excerpt("hay " * 999 + "needle " + "hay " * 999, "needle", 300)


@settings(derandomize=True, max_examples=200)
@given(st.text("ab 塔。.\n", max_size=80), st.text('ab 塔"-', max_size=9), st.integers(1, 40))
def test_an_excerpt_keeps_to_its_length(text, search, length):
    assert len(excerpt(text, search, length)) <= length
