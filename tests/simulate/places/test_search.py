import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replaymap
from replaymap.core.queries import Nearby, Purpose, Search
from replaymap.geo.point import Box, Point
from replaymap.simulate.places.parses import divisions
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit
from tests.simulate.places.world import BEIJING, HELSINKI, shop

both_ways = pytest.mark.parametrize("forgiving", [False, True], ids=["strict", "forgiving"])


@both_ways
@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("仙台", "N10"),
        ("广东广州", "N12"),
        ("廣州", "N12"),
        ("清华", "N13"),
        ("北京市海淀区双清路 30", "N13"),
        ("宿州", "N23"),
        ("苏州", "N22"),
        ("Ile d'Oleron", "N15"),
        ("Koeln", "N16"),
        ("ＫÖＬＮ", "N16"),
        ("Huttenstrasse", "W40"),
        ("МОЙ ДОМ", "N17"),
        ("national gallery", "N3"),
        ("Stockmann Turku", "N6"),
        ("Turku, Stockmann", "N6"),
        ("Stockmann, Helsingfors, Finland", "W3"),
        ("Ateneum, 00999 Helsinki", "N3"),
        ("Mikonkatu 7a", "N4"),
        ("7 A Mikonkatu, Helsinki", "N4"),
        ("Mikaelsgatan 7 a", "N4"),
        ("Mikonkatu 999", "W1"),
    ],
)
def test_a_place_is_found_however_it_is_written(ids, text, best, forgiving):
    assert ids(Search(text, forgiving=forgiving))[:1] == [best]


@both_ways
def test_the_spelling_that_was_typed_comes_before_its_look_alike(answer, forgiving):
    assert answer(Search("Hüttenstrasse", forgiving=forgiving)).places[0].name == "Hüttenstrasse"


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("Atene", "N3"),
        ("Atemeum", "N3"),
        ("Atenuem, Helsinki", "N3"),
        ("Stokmann Helsinki", "W3"),
        ("北京邮电大字图书馆", "N14"),
        ("邮电大学图书馆 Beijing", "N14"),
        ("museums Helsinki", "N3"),
        ("the Ateneum art building", "N3"),
        ("RoofBar", "N5"),
        ("北京市海淀区双清路30号", "N13"),
        ("мои дом", "N17"),
    ],
)
def test_only_a_forgiving_dialect_takes_prefixes_misreadings_and_loose_words(ids, text, best):
    assert ids(Search(text, forgiving=True))[:1] == [best]
    assert best not in ids(Search(text))


@both_ways
@pytest.mark.parametrize(
    "text",
    [
        "Ateneum Paris",
        "Ateneum, Turku",
        "Ateneum, France",
        "Gone Bakery",
        "",
        "?!",
        "Ateneum " * 80,
    ],
)
def test_nothing_is_better_than_the_wrong_place(ids, text, forgiving):
    assert ids(Search(text, forgiving=forgiving)) == []


def test_a_town_too_small_for_the_gazetteer_holds_too(tmp_path):
    places = [
        shop(1, "Stockmann", 60.17, 24.94, HELSINKI | {"suburb": "Kluuvi"}),
        shop(2, "Kiasma", 60.17, 24.93, HELSINKI | {"suburb": "Etu-Töölö"}),
        shop(3, "Laundry", 60.13, 23.54, {"village": "Fiskars", "country_code": "fi"}),
        shop(4, "全聚德烤鸭店", 39.9, 116.4, BEIJING),
        shop(5, "客栈", 29.9, 117.9, {"town": "西递镇", "country_code": "cn"}),
    ]
    commit(tmp_path / "s", places)
    answer = Simulator(replaymap.open(tmp_path / "s")).answer
    for text in ("Stockmann, Fiskars", "Fiskars Stockmann", "西递镇全聚德烤鸭店"):
        assert not answer(Search(text, forgiving=True))
    for text, found in (("old Laundry Fiskars", "N3"), ("Stockmann, Etu-Töölö", "N1")):
        assert answer(Search(text, forgiving=True)).places[0].id == found


def test_nominatim_gives_up_on_words_in_a_loop(ids):
    assert ids(Search("Ateneum" + " Helsinki" * 5)) == ["N3"]
    assert ids(Search("Ateneum" + " Helsinki" * 40)) == []


@pytest.mark.parametrize(
    "parts", [["東京都", "渋谷区", "立図書館"], ["京都市", "役所"], ["市川市"], ["神奈川県", "庁"]]
)
def test_a_text_is_divided_after_a_prefecture_and_a_town(parts):
    assert divisions("".join(parts)) == parts


def test_nominatim_hears_chinese_as_pinyin(ids):
    assert ids(Search("qing hua da xue")) == ids(Search("青花大学")) == ["N13"]


def test_nominatim_hears_kana_as_latin_letters(ids):
    assert ids(Search("maruya")) == ["N30"]
    assert ids(Search("ショップ")) == ["N31"]


def test_nominatim_takes_a_word_of_a_streets_other_name(ids):
    assert ids(Search("まるや, Meguro")) == ["N30"]
    assert ids(Search("ドコモショップ, Meguro")) == []


def test_nominatim_takes_a_country_only_as_a_whole(ids):
    assert ids(Search("まるや, 日本")) == ids(Search("日本 まるや")) == ["N30"]
    assert ids(Search("まるや 本")) == []


def test_nominatim_reads_a_ward_that_it_knows_as_an_address(ids):
    assert ids(Search("渋谷区代官山郵便局")) == ["N33"]
    assert ids(Search("渋谷区立社会教育館")) == ["N32"]
    assert ids(Search("渋谷区立")) == []


def test_nominatim_does_not_try_a_reading_far_less_likely_than_another(ids):
    assert ids(Search("幼稚舎 天寺祐")) == ["N34"]
    assert (
        ids(Search("幼稚舎 祐天寺")) == []
    )  # It takes 祐天寺, a name on the map, for the address.


def test_nominatim_takes_a_suburb_next_door_but_not_one_beyond_it(ids):
    assert ids(Search("Stockmann, Kamppi"))[0] == "W3"
    assert ids(Search("Stockmann, Ullanlinna")) == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Ateneum Kaivokatu 2", ["N3"]),
        ("Ateneum, 2, Kaivokatu, Helsinki", ["N3"]),
        ("Ateneum, Kaivokatu 2, 00100 Helsinki", ["N3"]),
        ("Ateneum, Kaivokatu 2, 00999 Helsinki", ["N3"]),
        ("Ateneum, Kaivokatu 2, Helsinki, Finland", ["N3"]),
        ("Ateneum, Kaivokatu 2, Helsinki", []),
        ("Ateneum 2", []),
    ],
)
def test_nominatim_wants_a_house_number_near_the_name_and_with_a_street(ids, text, found):
    assert ids(Search(text))[:1] == found


def test_a_suggestion_completes_the_last_word(ids):
    assert ids(Search("roof b", Purpose.SUGGEST, forgiving=True)) == ["N5"]


def test_only_a_forgiving_geocoder_settles_for_the_town(ids):
    text = "Xyzzy Tower, Köln, Germany"
    assert ids(Search(text, Purpose.GEOCODE, forgiving=True)) == ["N16"]
    assert ids(Search(text, forgiving=True)) == ids(Search(text, Purpose.GEOCODE)) == []


def test_a_geocoder_settles_for_no_town_outside_the_area_that_is_named(ids):
    assert ids(Search("Woodstock New York USA", Purpose.GEOCODE, forgiving=True)) == ["N27"]


def test_a_store_comes_before_its_tenants(ids):
    assert ids(Search("Stockmann", forgiving=True)) == ["W3", "N6", "N5"]


@both_ways
@pytest.mark.parametrize(
    ("text", "filters", "found"),
    [
        ("Stockmann", {"city": "turku"}, ["N6"]),
        ("Stockmann", {"city": "Åbo"}, ["N6"]),
        ("Stockmann", {"city": "Paris"}, []),
        ("Löyly", {"city": "赫尔辛基"}, ["g2"]),
        ("清华大学", {"city": "beijing"}, ["N13"]),
        ("清华大学", {"city": "海淀"}, ["N13"]),
        ("北京邮电大学图书馆", {"city": "北京"}, ["N14"]),
        ("北京邮电大学图书馆", {"city": "上海"}, []),
        ("Stockmann", {"countries": ("se",)}, []),
        ("Stockmann", {"categories": ("amenity",)}, ["N5"]),
        ("Stockmann", {"within": Box(60, 22, 61, 23)}, ["N6"]),
        ("Kiosk", {"within": Box(-17, 179, -16, -179), "near": Point(-16.8, -179)}, ["N19", "N18"]),
        ("Kiosk", {"within": Box(-1, -1, 0, 0)}, ["N21"]),
        ("", {"categories": ("amenity=university",)}, ["N13"]),
        ("", {"city": "Turku"}, ["N6"]),
    ],
)
def test_filters_hold(ids, text, filters, found, forgiving):
    assert ids(Search(text, forgiving=forgiving, **filters)) == found


@both_ways
def test_the_nearer_namesake_comes_first(ids, forgiving):
    assert ids(Search("Stockmann", near=Point(60.45, 22.3), forgiving=forgiving))[0] == "N6"


@both_ways
def test_one_place_from_two_origins_is_shown_once(ids, forgiving):
    assert len(ids(Search("Kiasma", forgiving=forgiving))) == 1
    assert ids(Search("Helsinki", forgiving=forgiving)) == ["N1"]


@both_ways
@pytest.mark.parametrize("size", [7, 50])
def test_pages_neither_overlap_nor_skip(answer, size, forgiving):
    pages = [
        answer(Search("Kahvila", limit=size, offset=offset, forgiving=forgiving))
        for offset in range(0, 130, size)
    ]
    whole = answer(Search("Kahvila", limit=200, forgiving=forgiving)).places
    assert sum((page.places for page in pages), ()) == whole
    assert len({place.id for place in whole}) == 130
    assert [page.more for page in pages] == [True] * (len(pages) - 1) + [False]


def test_absurd_numbers_find_nothing(ids):
    assert ids(Search("Kahvila", offset=10**30)) == []
    assert ids(Nearby(Point(60.16, 24.93), -1)) == []


def test_excluding_a_page_gives_the_next(answer):
    first, second = (answer(Search("Kahvila", offset=offset)).places for offset in (0, 10))
    assert answer(Search("Kahvila", exclude=tuple(one.key for one in first))).places == second


def test_an_address_is_in_the_readers_language(answer):
    swedish, english = (
        answer(Search("Roof Bar", language=code)).places[0] for code in ("sv-FI", "en")
    )
    assert (swedish.address["road"], swedish.address["city"]) == ("Mikaelsgatan", "Helsingfors")
    assert (english.address["road"], english.address["country"]) == ("Mikonkatu", "Finland")


def test_nearby_keeps_to_its_radius_and_category(ids):
    centre = Point(60.16, 24.93)
    assert ids(Nearby(centre, 34)) == ["N100", "N101", "N102", "N103"]
    assert ids(Nearby(centre, 33)) == ["N100", "N101", "N102"]
    assert ids(Nearby(centre, 5000, categories=("tourism", "amenity=bar"))) == ["N5", "N3"]
    assert ids(Nearby(centre, 5000, "museum")) == ["N3"]
    assert ids(Nearby(centre, 5000, "Stokmann")) == ["W3", "N5"]
    assert ids(Nearby(centre, 5000, "kahv", offset=128)) == ["N228", "N229"]


def test_nearby_reaches_across_the_antimeridian_and_the_pole(ids):
    assert ids(Nearby(Point(-16.8, -179.9999), 200)) == ["N18", "N19"]
    assert ids(Nearby(Point(-89.9999, -90), 30)) == ["N20"]
    assert ids(Nearby(Point(0.0, 0.0), 0)) == ["N21"]


@pytest.mark.slow
@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(["Mikonkatu", "7", "a", ",", "北京", "of", "Finland", "\0", "號"])
        | st.text(max_size=3),
        max_size=6,
    ),
    st.booleans(),
)
def test_any_text_gets_an_answer_within_its_limit(answer, pieces, forgiving):
    assert len(answer(Search(" ".join(pieces), limit=3, forgiving=forgiving)).places) <= 3
