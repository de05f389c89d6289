import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replaymap.agent.answers import read_any, read_city_json, read_place_name, read_strict_json
from replaymap.agent.builtin_tools import TOOLS
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.tool import ToolCall
from replaymap.geo.point import Point

ANSWER = '{"lat": -33.5, "lon": 151.25, "city": "Sydney", "country": "Australia"}'
SYDNEY = Point(-33.5, 151.25)


@pytest.mark.parametrize(
    "text",
    [
        ANSWER.replace('"}', '",}'),
        ANSWER.replace('"', "'"),
        f'{{"answer": {ANSWER}}}',
        '{"longitude": "151.25", "latitude": "-33.5"}',
        "**Latitude:** 33.5° S\n**Longitude:** 151.25° E",
        "Latitude: 33.5° South, longitude: 151.25 degrees east",
        "It is at (–33.5, 151.25).",
        "It is near 33.5 °S, 151.25 °E, I think.",
        "Not (1.5, 2.5). Answer: −33.5, 151.25",
        "<think>lat: 1, lon: 2</think> (-33.5, 151.25)",
        "<seed:think>lat: 1, lon: 2</seed:think> (-33.5, 151.25)",
        "<|channel|>analysis<|message|>lat: 1, lon: 2<|channel|>final<|message|>-33.5, 151.25",
        "Latitude 33.5° (S), longitude 151.25° (East)",
        "lat 33.5 s, lon 151.25 e",
        "S 33° 30' E 151° 15'",
        "[151.25, -33.5] (lon, lat)",
        '{"type": "Point", "coordinates": [151.25, -33.5]}',
        "The longitude is 151.25, and the latitude is -33.5.",
    ],
)
def test_the_fair_reader_takes_what_the_strict_one_does_not(text):
    assert read_any(text).point == SYDNEY
    assert read_strict_json(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Either 1.5, 2.5 or 3.5, 4.5",
        "answer: 151.25, -33.5",
        '{"lat": 1234.5, "lon": 2}',
        '{"lat": null, "lon": null}',
        "Latitude: 38°N - 44°N, longitude: 0°E - 4°E",
        "Either 1.5°N, 2.5°E or 3.5°N, 4.5°E",
        "A long 3 hours on flat 4 ground",
        '<tool_call>{"arguments": {"latitude": 1.5, "longitude": 2.5}}</tool_call>',
    ],
)
def test_what_is_ambiguous_or_impossible_is_no_answer(text):
    assert read_any(text) is None


def test_the_strict_reader_takes_the_first_answer_and_the_fair_one_the_last():
    text = f'{{"lat": 1}} {ANSWER} or rather {ANSWER.replace("151.25", "-181")} lat=0 lon=0'
    assert read_strict_json(text).point == SYDNEY
    assert read_strict_json(text.replace(ANSWER, "")).point == Point(-33.5, 179)
    assert read_any(text).point == Point(0, 0)


def test_place_names():
    assert read_place_name("<answer>A</answer> no: <answer>\n青岛 ").place == "青岛"
    assert read_place_name("Qingdao") is None
    broken = '```json\n{"guess": {"city": "Z\\u00fcrich", "country": "Switzerland",}'
    assert read_city_json(broken).place == "Zürich, Switzerland"


@given(st.floats(-90, 90), st.floats(-180, 180), st.text("abc .\n"))
def test_any_position_is_read_back(lat, lon, chatter):
    text = f"{chatter} {json.dumps({'lat': lat, 'lon': lon, 'city': '', 'country': ''})}{chatter}"
    assert read_strict_json(text).point == read_any(text).point == Point(lat, lon)


@given(st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=30))
@pytest.mark.parametrize("syntax", ["hermes", "line"])
def test_a_written_call_is_read_back(syntax, query):
    call = ToolCall("search", {"query": query})
    assert SYNTAXES[syntax].read(SYNTAXES[syntax].write(call), [TOOLS["search"]]) == call


@pytest.mark.parametrize(
    "piece", ["{", '{"a":', "lat ", " ", '"city": "', "<think>", "1.1", "1-", "\n"]
)
def test_a_runaway_reply_is_no_answer(piece):
    text = "lat" + piece * 50_000 + "}" * 50_000
    assert read_any(text) is read_strict_json(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Latitude: 33°51'36\"S, longitude: 151°12'E",
        "It is at 33° 51.6′ S 151°12′0″ E.",
        "33.86 S 151.2 E",
        "纬度：-33.86，经度：151.2",
        "北纬1.5度。不对，纬度：-33.86，经度：151.2",
        "位于南纬33.86度，东经151.2度",
        '{"lat": 南纬33.86, "lon": 东经151.2}',
        '{"lat": "33.86 south", "lon": 151.2}',
        "Near 33.86° S latitude and 151.2° E longitude.",
        "-33.86 latitude 151.2 longitude",
        "At 151.2 longitude, -33.86 latitude",
        "At 33.86° S and 151.2° E",
        "At 33.86° S - 151.2° E",
        "At 151.2° E, 33.86° S",
        "(lon, lat): 151.2, -33.86",
        "latitude 33.86 south, longitude 151.2 east",
        "Latitude: -33,86\nLongitude: 151,2",
        '{"lat": -33.86, "long": 151.2}\nLatitude: 30°S - 36°S\nLongitude: 148°E to 153°E',
        "(-33.86, 151.2), or within 30.0-36.0, 148.0-153.0",
        "<think>lat: 1, lon: 2</think>lat: 3, lon: 4</think>-33.86, 151.2",
        "Perhaps lat: 1.5, lon: 2.5.</think>-33.86, 151.2",
    ],
)
def test_the_fair_reader_takes_other_notations(text):
    point = read_any(text).point
    assert (point.lat, point.lon) == pytest.approx((-33.86, 151.2))
