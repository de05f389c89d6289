import pytest

from replaymap.core.records import Place
from replaymap.simulate.places import place_terms as fields
from replaymap.simulate.places.indexing.columns import PlaceColumns
from replaymap.simulate.places.indexing.strict_terms import strict_terms
from replaymap.simulate.places.place_terms import PlaceTerms
from replaymap.simulate.postings import term
from replaymap.snapshot.batches import batch_of
from replaymap.tabular.cells import Cells

PLACES = {
    "bare": Place("t", "0"),
    "shop": Place(
        "osm",
        "1",
        "Bäckerei Süd; Backhaus",
        names={"addr:housename": "Old Mill", "name:en": ""},
        address={"house_number": "12a;14", "road": "Hauptstrasse", "postcode": "FL-9490"},
        tags={"addr:city": "Vaduz", "phone": "123"},
    ),
    "street": Place(
        "osm",
        "2",
        "Main Street",
        names={"alt_name": "High Road"},
        address={"road": "Main Street", "city": "Saint Paul"},
        rank=26,
    ),
    "village": Place("osm", "3", "Planken", category="place=village", rank=19),
    "city": Place("osm", "4", "仙台市", address_line="宮城県, 日本", rank=16),
    "house": Place("osm", "5", address={"house_number": "7", "road": "中山路"}),
}


@pytest.fixture(scope="module")
def indexed():
    cells = Cells.joined(*strict_terms(PlaceColumns(batch_of(Place, list(PLACES.values())))))
    return {name: set(cells.values.to_numpy()[cells.rows == at]) for at, name in enumerate(PLACES)}


@pytest.mark.parametrize("name", PLACES)
def test_the_index_has_every_word_that_a_place_is_scored_by(indexed, name):
    entry = PlaceTerms(PLACES[name])
    romanized = entry.romanized
    wanted = {
        fields.NAME: entry.name_words,
        fields.ADDRESS: entry.address_words,
        fields.ROMANIZED_NAME: romanized.name_words - entry.name_words,
        fields.ROMANIZED_ADDRESS: romanized.address_words - entry.address_words,
        fields.ADDRESS_PART: map("".join, entry.address | romanized.address),
        fields.HOUSE: map("".join, entry.house_numbers | romanized.house_numbers),
    }
    assert {term(field, text) for field in wanted for text in wanted[field]} <= indexed[name]


@pytest.mark.parametrize(
    ("name", "field", "present", "absent"),
    [
        ("shop", fields.WHOLE, "baeckereisued", "oldmill"),
        ("shop", fields.BUILDING, "oldmill", "backhaus"),
        ("shop", fields.ADDRESS, "vaduz", "123"),
        ("street", fields.ADDRESS, "paul", "main"),
        ("street", fields.OTHER_NAME, "high", "main"),
        ("street", fields.LOCALITY, "mainst", "stpaul"),
        ("village", fields.OTHER_NAME, "planken", ""),
        ("city", fields.WHOLE, "仙台", "日本"),
        ("house", fields.HOUSE, "7hao", "hao"),
    ],
)
def test_a_text_is_filed_under_its_own_field(indexed, name, field, present, absent):
    assert term(field, present) in indexed[name]
    assert term(field, absent) not in indexed[name]
