"""Fuzzy search among so many places that most words are some shop's name, as in the whole world."""

import pytest

import replaymap
from replaymap.core.queries import Search
from replaymap.core.records import Place
from replaymap.simulate.places.fuzzy.documents import Document
from replaymap.simulate.places.fuzzy.parsing import parse
from replaymap.simulate.places.fuzzy.scoring import Scorer
from replaymap.simulate.places.index import PlaceIndex
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit

TOWNS = {
    "Kenner": (29.994, -90.242),
    "Roanoke": (37.271, -79.941),
    "Hilton": (43.288, -77.793),
    "Mountain View": (37.386, -122.084),
    "Sandy": (45.397, -122.261),
    "Eugene": (44.052, -123.087),
    "Napoli": (40.852, 14.268),
    "Singapore": (1.29, 103.85),
    "Mumbai": (19.073, 72.883),
    "Malbun": (47.103, 9.609),  # The gazetteer lacks it.
    "Perth": (56.395, -3.431),  # It lists the one in Australia first.
}


def place(key, name, town, category="shop=gift", line="", **tags):
    lat, lon = TOWNS[town]
    return Place(
        "overture",
        key,
        name,
        lat,
        lon,
        category,
        address={"city": town},
        address_line=line,
        tags=tags,
    )


ELSEWHERE = "Kenner", "Sirena", "Playa Sunzal", "In Roanoke", "Redbox"
PLACES = [
    *(place(f"{name} {n}", name, "Mumbai") for name in ELSEWHERE for n in range(3)),
    *(place(f"phone {n}", f"Shop {n}", "Mumbai", phone=f"+9122{n:04}819661") for n in range(60)),
    place("playa", "Playa Sunzal", "Kenner"),
    place("sirena", "Sirena Vintage", "Kenner"),
    place("golf", "Golf Pizza", "Kenner"),
    *(place(f"golf {n}", "Golf", "Kenner") for n in range(2)),
    *(place(f"pizza {name}", f"{name} Pizza", "Kenner") for name in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    place("florist", "Petals", "Kenner", "shop=florist"),
    place("named florist", "Kenner", "Mumbai", "shop=florist"),
    place("redbox", "Redbox", "Roanoke"),
    place("redbox 2", "Redbox", "Napoli"),
    place("redbox red", "Redbox Red", "Mumbai"),
    place("red", "Red Lantern Roanoke", "Mumbai"),
    place("pizzeria", "Da Michele", "Napoli", "amenity=restaurant", cuisine="pizza"),
    place("named pizzeria", "Pizzeria Napoli", "Mumbai", "amenity=restaurant", cuisine="pizza"),
    place("jewel", "Jewel", "Singapore", line="70 Airport Blvd, Singapore 819661"),
    place("hilton", "Hilton", "Roanoke", "tourism=hotel"),
    place("redbox 3", "Redbox", "Hilton"),
    place("apple", "Apple Union Square", "Roanoke"),
    place("napoli", "Napoli", "Roanoke", line="5 Elm Street, Roanoke"),
    place("named restaurant", "Tokyo Restaurant", "Mumbai", "amenity=restaurant"),
    place("near", "Near Golf", "Mumbai"),
    *(place(f"wash {n}", "Wash", "Mumbai") for n in range(200)),
    place("wash", "Wash", "Roanoke"),
    place("named florist 2", "Boulder City", "Mumbai", "shop=florist"),
    place("deli", "Deli", "Mountain View"),
    place("melons", "Melons", "Sandy"),
    place("ducks", "Ducks", "Eugene"),
    place("local", "Kaffi", "Kenner", phone="+1 504 551 3524"),
    place("post", "Post", "Singapore", line="Chuo 551-3524"),
    place("express", "Wells, Fargo & Co.", "Eugene"),
    place("museum", "Wells, Fargo", "Sandy"),
    place("statue", "Tellervo, Tapion tytär (Diana)", "Eugene"),
    *(place(f"lift {n}", f"Malbun {n}", "Malbun", "aerialway=station") for n in range(30)),
    *(place(f"stop {n}", f"Perth {n}", "Perth", "highway=bus_stop") for n in range(30)),
    *(
        Place("osm", f"{n}", f"Lodge {n}", 1.3, 103.8, "tourism=hotel", importance=0.5)
        for n in range(30)
    ),
    place("doctor", "Ayana King, DO", "Eugene"),
    place("storage", "Mint Hill Storage - Arlington", "Eugene"),
    place("venus", "Venus", "Eugene", "tourism=artwork"),
    place("wash 2", "Wash", "Perth"),
    place("palace", "Le Bristol", "Napoli", "tourism=hotel"),
    Place("geonames", "bristol", "Bristol", 51.455, -2.597, "place=city", rank=16, importance=0.6),
    place("gorfion", "Gorfion", "Malbun", "tourism=hotel"),
    place("salutation", "Salutation", "Perth", "tourism=hotel"),
    place("kopi", "Kopi", "Singapore", phone="+6562819661"),
]


@pytest.fixture(autouse=True)
def _few_terms_are_rare(monkeypatch):
    monkeypatch.setattr("replaymap.simulate.places.fuzzy.retrieval.MAX_SEEDS", 6)


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("crowded") / "snapshot"
    commit(path, PLACES)
    return replaymap.open(path)


@pytest.fixture
def ids(snapshot):
    answer = Simulator(snapshot).answer
    return lambda text: [one.id for one in answer(Search(text, forgiving=True)).places]


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("Playa Sunzal, Kenner", "playa"),
        ("Playa Sunzal Kenner", "playa"),
        ("Kenner Playa Sunzal", "playa"),
        ("Sirena Vintagi, Kenner", "sirena"),
        ("Golf Pizua, Kenner", "golf"),
        ("Pizzeria Napoli", "named pizzeria"),
        ("70 Airport Blvd, Singapore 819661", "jewel"),
        ("Singapore 6281 9661", "kopi"),
        ("Napoli, 5 Elm Street", "napoli"),
        ("the florist called Boulder City", "named florist 2"),
        ("tokyo restaurant", "named restaurant"),
        ("florist near Golf Pizza, Kenner", "florist"),
        ("Kenner 551-3524", "local"),
        ("551 3524", "local"),
        ("Le Bristol", "palace"),
        ("the Bristol", "bristol"),
        ("Wells, Fargo", "museum"),
        ("Ayana King, DO", "doctor"),
        ("Mint Hill Storage - Arlington", "storage"),
        ("Mint Hill Storage - Arlington, Eugene", "storage"),
        ("artwork, Venus", "venus"),
        ("Wells, Fargo & Co.", "express"),
        ("Mellervo, Tapion tutär (Diana)", "statue"),
        ("Chuo 551-3524", "post"),
        ("Redbox near Hilton, Roanoke", "redbox"),
        ("Apple, Union Square", "apple"),
        ('"Apple" Union Square', "apple"),
        ("Apple Union Square, Reading room", "apple"),
    ],
)
def test_a_name_from_elsewhere_does_not_divide_the_text(ids, text, best):
    assert ids(text)[:1] == [best]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Redbox in Roanoke", ["redbox"]),
        ('"REDBOX" red sign Roanoke', ["redbox"]),
        ("Playa Sunzal, Boulder", []),
        ("florist in Kenner", ["florist"]),
        ("hotel in Malbun", ["gorfion"]),
        ("Malbun hotels", ["gorfion"]),
        ("hotel in Malbun, Liechtenstein", ["gorfion"]),
        ("hotel in Perth", ["salutation"]),
        ("Redbox, Kenner", []),
        ("pizzeria, Napoli", ["pizzeria"]),
        ("pizzeria Napoli", ["pizzeria"]),
        ("redbox mountain view", []),
        ("ducks sandy oregon", []),
        ("Playa Sunzal in Boulder Colorado", []),
    ],
)
def test_a_text_that_names_a_town_finds_nothing_elsewhere(ids, text, found):
    assert ids(text) == found


@pytest.mark.parametrize("text", ["Redbox, Playa Sunzal Hwy, Roanoke", '"REDBOX" red sign'])
def test_words_that_spell_a_name_by_chance_are_no_name(snapshot, text):
    parsed = parse(text, PlaceIndex(snapshot.places, Document))
    assert [parsed.text.words_in(span) for span in parsed.text.names] == [("redbox",)]


@pytest.mark.parametrize(("city", "found"), [("Roanoke", "wash"), ("Perth", "wash 2")])
def test_a_search_limited_to_a_city_does_not_rank_the_world_s_namesakes(
    snapshot, monkeypatch, city, found
):
    scored, score = [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda *given: scored.append(given) or score(*given))
    query = Search("Wash", forgiving=True, city=city, strict_city=True)
    assert [one.id for one in Simulator(snapshot).answer(query).places] == [found]
    assert len(scored) < 50


def test_phone_numbers_with_the_same_ending_are_told_apart(ids):
    assert [ids(f"+91 22 {n:04} 819661") for n in range(60)] == [[f"phone {n}"] for n in range(60)]
