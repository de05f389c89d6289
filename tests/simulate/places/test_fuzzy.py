"""Sentences, landmarks, crossings, phone numbers and short forms, in a small synthetic world."""

import itertools

import pytest

import replaymap
from replaymap.core.queries import Lookup, Nearby, Purpose, Reverse, Search
from replaymap.core.records import Place
from replaymap.geo.point import Box, Point
from replaymap.simulate.places.fuzzy.literals import take_coordinates, with_site_names
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit
from tests.simulate.places.world import HELSINKI, TURKU, on, shop, street

CHINA, JAPAN = {"country_code": "cn"}, {"country_code": "jp"}
SHANGHAI = {"city": "上海市", "country_code": "cn"}
NEW_YORK = {"city": "New York", "state": "New York", "country_code": "us"}
MONTE_CARLO = {"suburb": "Monte Carlo"}
CAMPUS = Box(39.995, 116.31, 40.01, 116.33)
WORSHIP, CHRISTIAN = "amenity=place_of_worship", {"religion": "christian"}


def town(name, lat, lon, country, importance):
    return Place(
        "geonames", f"{name}/{country}", name, lat, lon, "place=city",
        address={"country_code": country}, rank=16, importance=importance,
    )  # fmt: skip


def overture(number, name, lat, lon, line, city, state):
    address = {"city": city, "state": state, "country_code": "us"}
    return Place(
        "overture",
        str(number),
        name,
        lat,
        lon,
        "amenity=pharmacy",
        address=address,
        address_line=f"{line}, {city}",
    )


PLACES = [
    shop(1, "Kiasma", 60.172, 24.9367, HELSINKI, "tourism=museum", tags={"phone": "+358917336501"}),
    shop(2, "Hesburger", 60.1722, 24.937, category="amenity=fast_food"),
    shop(3, "Hesburger", 60.165, 24.95, category="amenity=fast_food"),
    shop(4, "Hesburger", 60.45, 22.26, TURKU, "amenity=fast_food"),
    shop(26, "Mirador", 42.6, 1.5, {"village": "el Xyzzar"}),
    shop(5, "Senate Square", 60.1652, 24.9502, category="place=square"),
    shop(6, "Engel", 60.1654, 24.9504),
    shop(7, "Regatta", 60.1725, 24.936),
    shop(8, "Art", 60.1721, 24.9366, category="shop=gift"),
    shop(27, "Central", 60.45, 22.27, TURKU, "shop=clothes"),
    shop(28, "Central Railway Station", 60.1721, 24.938, category="railway=station"),
    shop(29, "Itamae", 60.1641, 24.935, category="amenity=restaurant"),
    street(9, "Tianjin Street", (121.52, 25.049), (121.52, 25.051), address={"country_code": "tw"}),
    street(1, "Bulevardi", (24.93, 60.164), (24.94, 60.164)),
    street(2, "Annankatu", (24.938, 60.16), (24.938, 60.168)),
    street(3, "Third Avenue", (-73.99, 40.73), (-73.97, 40.75), address=NEW_YORK),
    street(4, "East 23rd Street", (-73.99, 40.74), (-73.97, 40.74), address=NEW_YORK),
    shop(9, "", 40.74, -73.98, on("Third Avenue", "290", NEW_YORK), "place=house"),
    shop(10, "University of California, Los Angeles", 34.07, -118.44, {}, "amenity=university"),
    shop(11, "清华大学", 40.002, 116.32, CHINA, "amenity=university", extent=CAMPUS),
    shop(12, "二校门", 39.9995, 116.318, CHINA, "tourism=attraction"),
    shop(13, "五道口", 39.9916, 116.3317, CHINA, "railway=station"),
    shop(14, "中国工商银行", 39.992, 116.332, CHINA, "amenity=bank"),
    shop(15, "中国工商银行", 39.9, 116.4, CHINA, "amenity=bank"),
    shop(16, "郑州站", 34.746, 113.66, CHINA, "railway=station"),
    shop(17, "郑州东站", 34.76, 113.77, CHINA, "railway=station"),
    shop(18, "肯德基", 31.5, 120.3, CHINA, "amenity=fast_food"),
    shop(19, "肯德基", 39.99, 116.33, CHINA, "amenity=fast_food"),
    street(5, "成府路", (116.32, 39.9915), (116.34, 39.9915), address=CHINA),
    street(6, "中关村东路", (116.327, 39.98), (116.327, 39.995), address=CHINA),
    street(7, "长宁路", (121.4, 31.22), (121.41, 31.22), address=SHANGHAI),
    shop(20, "长乐路123弄", 31.22, 121.45, SHANGHAI, "landuse=residential"),
    shop(21, "7-Eleven", 25.05, 121.52, {"country_code": "tw"}, "shop=convenience"),
    shop(22, "中目黒", 35.644, 139.699, JAPAN, "railway=station"),
    shop(23, "スターバックス", 35.6442, 139.6992, JAPAN),
    shop(24, "スターバックス", 35.68, 139.76, JAPAN),
    street(8, "улица Маросейка", (37.63, 55.757), (37.64, 55.757), address={"country_code": "ru"}),
    shop(241, "Гостиный двор", 55.754, 37.625, {"city": "Москва"}, "shop=mall"),
    shop(242, "Μουσείο Μπενάκη", 37.976, 23.74, {"country_code": "gr"}, "tourism=museum"),
    shop(243, "경복궁", 37.579, 126.977, {"country_code": "kr"}, "historic=castle"),
    shop(244, "신림역", 37.484, 126.93, {"country_code": "kr"}, "railway=station"),
    shop(245, "설악산", 38.119, 128.465, {"country_code": "kr"}, "natural=peak"),
    shop(246, "개운사", 37.589, 127.028, {"country_code": "kr"}, WORSHIP),
    shop(247, "Арбатская (Филёвская линия)", 55.752, 37.6, {}, "railway=station"),
    shop(248, "Арбатская аптека", 55.751, 37.59, {}, "amenity=pharmacy"),
    overture(27, "Elm Drugs", 33.52, -112.1, "9 E Houston St", "Phoenix", "AZ"),
    overture(28, "Elm Drugs", 33.45, -112.07, "4 Oak St", "Phoenix", "AZ"),
    overture(30, "Elm Drugs", 40.725, -73.995, "9 E Houston St", "New York", "NY"),
    overture(29, "Elm Drugs", 30.27, -97.74, "7 Dallas St", "Austin", "TX"),
    overture(25, "Cedar Drugs", 33.5, -112.1, "52 N Birch Rd", "Phoenix", "AZ"),
    overture(26, "Birch Drugs", 40.718, -73.957, "7 Bedford Ave", "Brooklyn", "NY"),
    *(
        shop(40 + n, f"Kappeli {n}", 60.1695 + n / 1e4, 24.935, HELSINKI, WORSHIP, tags=CHRISTIAN)
        for n in range(30)
    ),
    shop(30, "Rabita", 60.19, 24.96, HELSINKI, WORSHIP, tags={"religion": "muslim"}),
    shop(31, "Synagogue de Turku", 60.451, 22.26, TURKU, WORSHIP, tags={"religion": "jewish"}),
    shop(32, "Tuomiokirkko", 60.452, 22.278, TURKU, WORSHIP, tags=CHRISTIAN),
    shop(33, "Poliisi", 60.453, 22.27, TURKU, "amenity=police"),
    shop(34, "Turku", 60.454, 22.253, TURKU, "railway=station"),
    shop(35, "Fairmont", 43.74, 7.43, MONTE_CARLO, "tourism=hotel"),
    *(
        shop(70 + n, "Chinese Restaurant", 40.74, -73.99 + n / 100, NEW_YORK, "amenity=restaurant")
        for n in range(20)
    ),
    *(shop(140 + n, "Hotel", 43.74, 7.427, MONTE_CARLO, "tourism=hotel") for n in range(20)),
    shop(39, "Oak Pharmacy", 60.1726, 24.9362, category="shop=chemist"),
    shop(36, "Oak Pharmacy", 60.1735, 24.9362, category="amenity=pharmacy"),
    shop(37, "Muuri", 60.18, 24.9, HELSINKI, "amenity=restaurant", tags={"cuisine": "chinese"}),
    shop(38, "鄂州市人民政府", 30.39, 114.89, CHINA | {"city": "鄂州市"}, "amenity=townhall"),
    shop(200, "Kotikirkko", 60.19, 24.9601, HELSINKI, WORSHIP),
    shop(201, "Minna Parikka", 60.169, 24.95, category="shop=shoes"),
    shop(202, "Marian sairaala", 60.166, 24.92, category="amenity=hospital"),
    shop(203, "三ツ矢堂", 35.645, 139.7, JAPAN, tags={"cuisine": "soba; ramen"}),
    shop(204, "Novella Bridal", 37.797, -122.405, {"city": "San Francisco"}, "shop=clothes"),
    shop(205, "Corner Deli", 37.79, -122.41, {"city": "SF"}, "shop=deli"),
    shop(206, "Hesburger", 60.1641, 24.9302, on("Bulevardi", "40"), "amenity=fast_food"),
    shop(207, "Hesburger", 60.1643, 24.935, on("Yrjönkatu", "2"), "amenity=fast_food"),
    Place("overture", "208", "Zen", 33.51, -112.1, "amenity=restaurant",
          address={"city": "Phoenix"}, tags={"category": "pizza_restaurant"}),
    *(
        shop(210 + n, f"Mosta - Stop {n}", 35.9, 14.42, {"town": "Mosta"}, "highway=bus_stop")
        for n in range(20)
    ),
    shop(233, "Corner Deli", 52.977, -0.027, {"town": "Boston"}, "shop=deli"),
    town("Mosta", 35.9, 14.42, "mt", 0.3),
    shop(230, "Minna", 9.615, 6.548, {"city": "Minna"}, "railway=station"),
    shop(231, "Hillside", 40.7, -74.23, {"town": "Hillside"}, "railway=station"),
    town("青岛", 36.065, 120.38, "cn", 0.5),
    town("小樽市", 43.189, 141.002, "jp", 0.3),
    town("鄂州市", 30.396, 114.886, "cn", 0.4),
    town("Monte Carlo", 43.74, 7.427, "mc", 0.2),
    town("Boston", 42.358, -71.06, "us", 0.4),
    town("Boston", 52.976, -0.027, "gb", 0.3),
    shop(232, "Rain Gear", 43.74, 7.43, MONTE_CARLO | {"road": "Rain Lane"}, "shop=gift"),
    town("Lenger", 42.18, 69.88, "kz", 0.2),
    town("Virginia Beach", 36.853, -75.978, "us", 0.4),
]  # fmt: skip


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzzy") / "snapshot"
    commit(path, PLACES)
    return Simulator(replaymap.open(path)).answer


@pytest.fixture
def ids(answer):
    return lambda text, **more: [p.id for p in answer(Search(text, forgiving=True, **more)).places]


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("Kiasma museum of contemporary art Helsinki", "N1"),
        ("what are the opening hours of Kiasma on Monday", "N1"),
        ("old brick building Kiasma", "N1"),
        ("请问二校门在哪里 红色招牌", "N12"),
        ("清华大学二校门", "N12"),
        ("Hesburger near Kiasma", "N2"),
        ("Senate Square Hesburger", "N3"),
        ("Hesburger Turku", "N4"),
        ("coffee shop near Senate Square", "N6"),
        ("nearest cafe to Kiasma", "N7"),
        ("cafe at Bulevardi and Annankatu", "N6"),
        ("cafe near 60.1726, 24.9361", "N7"),
        ("五道口附近的银行", "N14"),
        ("中目黒駅の近くのカフェ", "N23"),
        ("Starbucks 中目黒", "N23"),
        ("工行 五道口", "N14"),
        ("KFC Wudaokou", "N19"),
        ("郑州火车站", "N16"),
        ("UCLA", "N10"),
        ("qinghua daxue", "N11"),
        ("青华大学", "N11"),
        ("Chengfu Road", "W5"),
        ("3rd Ave", "W3"),
        ("ул. Маросейка", "W8"),
        ("Maroseyka Street", "W8"),
        ("Gostiniy Dvor, Moscow", "N241"),
        ("Benaki Museum", "N242"),
        ("Gyeongbokgung Palace Seoul", "N243"),
        ("Sillim Station", "N244"),
        ("Seoraksan", "N245"),
        ("Elm Drugs Houston Phoenix", "27"),
        ("Elm Drugs Houston New York", "30"),
        ("Arbatskaya", "N247"),
        ("290 3rd Ave Apt 4B, New York, NY 10010", "N9"),
        ("52 North Birch Road, Phoenix, AZ", "25"),
        ("7-11 Taipei", "N21"),
        ("7-11 Tianjin Street Taipei", "N21"),
        ("Hesburger Helsinki Central Station", "N2"),
        ("sushi restaurant Bulevardi", "N29"),
        ("Senote Sqnare", "N5"),
        ("mosque in Helsinki", "N30"),
        ("Oak Pharmacy near Regatta", "N39"),
        ("Oak Pharmacy", "N36"),
        ("Birch Drugs Williamsburg NY", "26"),
        ("Turku cathedral", "N32"),
        ("Turku police station", "N33"),
        ("Fairmont Monte Carlo hotel", "N35"),
        ("Chinese restaurant Helsinki", "N37"),
        ("鄂州 市政府", "N38"),
        ("Novella Bridal wedding dresses SF", "N204"),
        ("Kiasma on hillside", "N1"),
        ("Kiasma bus terminus", "N1"),
        ("Kiasma Bus Terminus", "N1"),
        ("Kiasma Pacific coast", "N1"),
        ("kiasma northern facade", "N1"),
        ("Kiasma, hall, wedding", "N1"),
        ("kiasma hillside", "N1"),
        ("kiasma rain", "N1"),
        ("hesburger longer", "N4"),
        ("Minna Parik Helsinki", "N201"),
        ("Hesbur restaurant Turku", "N4"),
        ("hospitals in Helsinki", "N202"),
        ("中目黒 ラーメン", "N203"),
        ("pizzeria Phoenix", "208"),
        ("Hesburger on Bulevardi", "N206"),
        ("Mosta", "Mosta/mt"),
        ("Fairmont near Current Location", "N35"),
        ("北海道小樽市", "小樽市/jp"),
        ("60.17200, 24.93670", "N1"),
        ("24.93670,60.17200", "N1"),
        ("(09) 1733-6501", "N1"),
        ("tel. +358.9.17336501", "N1"),
        ("0035891733 6501 Helsinki", "N1"),
    ],
)
def test_what_a_model_types_finds_the_place(ids, text, best):
    assert ids(text)[:1] == [best]


@pytest.mark.parametrize(
    "text",
    [
        "Kiasma Turku",
        "Kiasma el Xyzzar",
        "가은사",
        "Elm Drugs Houston",
        "Elm Drugs Dallas Texas",
        "Elm Drugs, Houston, Arizona",
        "kiasma opening hours paris",
        "上海二校门",
        "横浜 スターバックス",
        "cafe near Xyzzy Tower",
        "mosque Turku",
        "Minna Xyzzy",
        "Hesburger in bangalore",
        "Hesburger vermont",
        "hesburger buffalo",
        "Hesburger turkey",
        "Hesburger, Coast",
        "kiasma, hillside",
        "Hesburger Bostton",
        "Find a pharmacy in espoo",
        "青岛 Xyzzy 60.17, 24.94",
        "Hesburger near Xyzzy Tower",
        "pizzeria Helsinki",
        "Birch Drugs Astoria NY",
        "+358 9 1733 6502",
        "+358 40 999 6501",
    ],
)
def test_a_text_about_another_place_finds_nothing(ids, text):
    assert ids(text) == []


def test_a_state_s_code_that_is_a_word_rules_out_other_states(ids):
    assert ids("Cedar Drugs Phoenix AZ") == ["25"]
    assert ids("Cedar Drugs OR") == []


def test_a_search_settles_for_the_largest_town_of_its_name(answer, ids):
    assert ids("Boston College") == ["Boston/us", "Boston/gb"]
    assert answer(Search("Boston College", forgiving=True)).partial
    assert not answer(Search("Boston", forgiving=True)).partial


def test_words_that_describe_a_town_give_the_town_as_a_partial_match(answer):
    found = answer(Search("青岛 红瓦屋顶 海边", forgiving=True))
    assert ([place.id for place in found.places], found.partial) == (["青岛/cn"], True)


def test_a_chain_with_no_branch_near_the_landmark_gives_only_the_landmark(ids):
    assert ids("Hesburger near Novella Bridal") == ["N204"]


def test_a_common_name_is_found_in_a_lesser_town_of_the_name(ids, monkeypatch):
    monkeypatch.setattr("replaymap.simulate.places.fuzzy.retrieval.MAX_SEEDS", 0)
    assert ids("Corner Deli, Boston") == ["N233"]


def test_a_place_of_worship_of_no_known_religion_comes_after_one_of_the_right(ids):
    assert ids("mosque near 60.19, 24.9601")[:2] == ["N30", "N200"]


def test_a_state_and_a_common_word_are_no_typo_of_a_town(answer):
    assert answer(Search("Virginia Tech", forgiving=True)).places == ()


def test_a_word_for_a_category_lists_no_sign_or_station_of_the_town(ids):
    assert ids("police Turku") == ["N33"]
    assert {"N6", "N7"} == set(ids("coffee in Helsinki"))


def test_more_correct_words_never_lose_the_place(ids):
    words = ("near Kiasma", "Helsinki", "Finland", "fast food", "opening hours")
    for count in range(len(words)):
        for more in itertools.combinations(words[1:], count):
            assert ids(", ".join(("Hesburger", words[0], *more)))[0] == "N2", more


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("Bulevardi and Annankatu", Point(60.164, 24.938)),
        ("corner of Annankatu & Bulevardi, Helsinki", Point(60.164, 24.938)),
        ("3rd Ave & 23rd", Point(40.74, -73.98)),
        ("成府路与中关村东路交叉口", Point(39.9915, 116.327)),
    ],
)
def test_a_crossing_is_where_the_streets_meet_and_has_an_id(answer, text, point):
    [crossing] = answer(Search(text, forgiving=True)).places
    assert crossing.point.distance_m(point) < 1
    assert answer(Lookup((crossing.key,))).places[0].point == crossing.point


def test_the_right_street_beats_a_misread_one(answer):
    found = answer(Search("上海市长宁路123弄", Purpose.GEOCODE, forgiving=True))
    assert (found.places[0].id, found.partial) == ("W7", True)


@pytest.mark.parametrize(
    ("city", "inside"),
    [("无锡", "N18"), ("320200", "N18"), ("0510", "N18"), ("110108", "N19"), ("110100", "N19")],
)
def test_a_city_is_a_filter_or_a_preference_by_name_or_code(ids, city, inside):
    assert ids("肯德基", city=city) == [inside]
    preferred = ids("肯德基", city=city, strict_city=False)
    assert (preferred[0], len(preferred)) == (inside, 2)


def test_a_place_without_a_city_gets_one(answer):
    cities = [
        answer(Search(text, forgiving=True)).places[0].address["city"]
        for text in ("二校门", "7-Eleven", "Kiasma")
    ]
    assert cities == ["北京市", "Taipei", HELSINKI["city"]]


def test_details_and_reverse_geocoding_guess_the_city_if_the_dialect_does(answer):
    for guess_city, city in ((True, "Taipei"), (False, None)):
        details = Lookup(("osm:N21",), guess_city=guess_city)
        reverse = Reverse(Point(25.05, 121.5201), guess_city=guess_city)
        assert [answer(one).places[0].address.get("city") for one in (details, reverse)] == [
            city
        ] * 2


def test_a_nearby_search_takes_a_category_or_a_brand_in_any_language(answer):
    for keyword, best in (("银行", "N14"), ("banks", "N14"), ("KFC", "N19")):
        assert [p.id for p in answer(Nearby(Point(39.99, 116.33), 1000, keyword)).places] == [best]


@pytest.mark.parametrize(
    "text",
    ["33°51'36\"S 151°12'0\"E", "-33.86, 151.20", "E 151.20 S 33.86", "lon=151.20, lat=-33.86"],
)
def test_coordinates_are_read_in_any_notation(text):
    [point] = take_coordinates(text)[1]
    assert point.distance_m(Point(-33.86, 151.2)) < 1


@pytest.mark.parametrize("site", ["https://m.kiasma.fi", "WWW.kiasma.co.uk", "kiasma.com.gt"])
def test_a_web_address_is_read_as_a_name(site):
    assert with_site_names(f"{site}/en Sushi.Com") == "kiasma/en Sushi.Com"
