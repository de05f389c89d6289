import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from replaymap.core.records import Place
from replaymap.simulate.places.fuzzy import documents as rules
from replaymap.simulate.places.indexing.columns import PlaceColumns
from replaymap.simulate.places.indexing.fuzzy_terms import fuzzy_terms
from replaymap.simulate.postings import term
from replaymap.snapshot.batches import batch_of
from replaymap.text.tokens import is_cjk

WORDS = (
    *("The", "and", "&", "of", "North", "Market", "Street", "3rd", "12", "7b", "Joe's", "-", ","),
    *("KFC", "Starbucks", "(Metro)", "Köln", "Hauptstraße", "Ｍ２", "улица", "a;b", "", "\u0301"),
    *("北京市", "南京东路一段", "成府路28号", "肯德基", "ｶﾌｪ", "서울", "+1", "5550123", "020/7946"),
    *(
        "Αθήνα",
        "Third",
        "三",
        "2nd",
        "Burger",
        "King",
        "El",
        "Los",
        "Niño",
        "Å",
        "|",
        "١٢",
        "１２号",
        "\n",
    ),
)
texts = st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join)
places = st.builds(
    Place,
    st.just("survey"),
    st.just("1"),
    name=texts,
    category=st.sampled_from(["", "highway=residential"]),
    names=st.dictionaries(st.sampled_from(["name:en", "addr:housename", "ref"]), texts),
    address=st.dictionaries(st.sampled_from(["road", "house_number", "suburb"]), texts),
    address_line=st.lists(texts, max_size=3).map(", ".join),
    rank=st.sampled_from([None, 26]),
    tags=st.dictionaries(st.sampled_from(["phone", "cuisine"]), texts),
)


def looked_up(document):
    """The terms under which queries expect a place, by the rules that they use."""
    for name, weight in document.weighted_names.items():
        words = *name.tokens, *name.stems, *rules.bigrams(name.tokens)
        yield from (term(rules.NAME, word) for word in words)
        for token in name.tokens:
            yield from (term(rules.PREFIX, token[:n]) for n in range(1, min(len(token), 4)))
        if weight > rules.BUILDING_WEIGHT:
            yield from (term(rules.WHOLE, key) for key in (name.key, *rules.aliases(name)))
            yield from rules.typo_terms("".join(name.tokens))
        if document.is_street:
            yield from (term(rules.STREET, key) for key in (name.key, name.street_key))
    for part in document.address:
        words = *(stem for stem in part.stems if not is_cjk(stem)), *rules.bigrams(part.tokens)
        yield from (term(rules.ADDRESS, word) for word in words)
    if house := document.house:
        yield from (rules.house_term(house[0].street_key, number.stems[0]) for number in house[1])
    yield from (one for digits in document.phones for one in rules.phone_terms(digits))


@pytest.mark.slow
@settings(max_examples=40)
@example([Place("survey", "1", address_line=", ")])
@given(st.lists(places, min_size=6, max_size=6))
def test_terms_made_by_column_are_those_that_queries_look_up(rows):
    parts, _ = fuzzy_terms(PlaceColumns(batch_of(Place, rows)))
    made = {pair for part in parts for pair in zip(part.rows, part.values.to_pylist(), strict=True)}
    for number, document in enumerate(map(rules.Document, rows)):
        own, expected = {one for row, one in made if row == number}, set(looked_up(document))
        has_pinyin = any(name.is_cjk for name in document.weighted_names)
        assert own >= expected if has_pinyin else own == expected
