"""Our parsers against damaged requests, replies, files and model output.

REPLAYMAP_FUZZ=100 makes each test try that many times as much.
"""

import contextlib
import copy
import json
import os
from urllib.parse import urlencode

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replaymap.agent.answers import READERS, Guess
from replaymap.agent.builtin_tools import TOOLS
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.task_files import load_tasks
from replaymap.agent.tool import ToolContext, ToolError
from replaymap.backends.live import verdict_on
from replaymap.backends.recording import storable_rows
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request
from replaymap.drift.diff import diff
from replaymap.errors import InputError
from replaymap.geo.datum import Datum
from replaymap.ingest.areas import Area
from replaymap.ingest.plans import plan_requests
from replaymap.providers.base import Verdict
from replaymap.providers.registry import PROVIDERS
from replaymap.scoring.predictions import read_predictions
from replaymap.snapshot.commit import commit
from replaymap.sources.cassettes import read_cassette
from replaymap.sources.corpus import read_corpus
from replaymap.sources.har import read_har
from replaymap.sources.place_tables import read_place_table
from replaymap.sources.row_ids import Ids
from replaymap.sources.tool_cache import read_tool_cache
from tests.support.captures import interaction

SCALE = int(os.environ.get("REPLAYMAP_FUZZ", "1"))

AMAP, GOOGLE, NEW = "/amap/v3", "/google/maps/api", "/google/v1/places"
PAGING = {"offset": 2, "page": 1, "extensions": "all", "types": "060000"}
DETAILS = {"addressdetails": 1, "namedetails": 1, "extratags": 1, "accept-language": "sv"}
SPOT = {"latitude": 0, "longitude": 0}
CIRCLE, RECTANGLE = {"center": SPOT, "radius": 99}, {"low": SPOT, "high": SPOT | {"latitude": 1}}
GETS = [
    *(("/nominatim/search", {"q": "birch", "format": layout, "limit": 1, "viewbox": "0,0,1,1",
        "bounded": 1, "exclude_place_ids": "N1", **DETAILS})
      for layout in ("json", "jsonv2", "geojson", "geocodejson")),
    ("/nominatim/reverse", {"lat": 0, "lon": 0, "zoom": 18, "format": "jsonv2", **DETAILS}),
    ("/nominatim/lookup", {"osm_ids": "N1,N2", "format": "json"}),
    (f"{AMAP}/place/text", {"keywords": "birch", "city": "Nullton", **PAGING}),
    (f"{AMAP}/place/around", {"location": "0,0", "radius": 99, **PAGING}),
    (f"{AMAP}/place/polygon", {"polygon": "-1,1|1,-1", **PAGING}),
    (f"{AMAP}/place/detail", {"id": "RMOSMN1|RMOSMN2"}),
    (f"{AMAP}/assistant/inputtips", {"keywords": "bir", "location": "0,0", "type": "060000"}),
    (f"{AMAP}/geocode/geo", {"address": "birch", "city": "Nullton"}),
    (f"{AMAP}/geocode/regeo", {"location": "0,0", "extensions": "all"}),
    (f"{AMAP}/staticmap", {"location": "0,0", "zoom": 17, "size": "9*9", "scale": 1,
        "markers": "mid,0xFF0000,A:0,0"}),
    ("/amap/v5/place/text", {"keywords": "birch", "page_size": 1, "page_num": 1,
        "show_fields": "business"}),
    (f"{GOOGLE}/geocode/json", {"address": "birch", "bounds": "0,0|1,1", "language": "sv",
        "components": "locality:Nullton"}),
    (f"{GOOGLE}/geocode/json", {"latlng": "0,0", "result_type": "street_address"}),
    (f"{GOOGLE}/place/textsearch/json", {"query": "birch", "location": "0,0", "radius": 99,
        "strictbounds": "true", "type": "store", "pagetoken": ""}),
    (f"{GOOGLE}/place/nearbysearch/json", {"location": "0,0", "radius": 99, "keyword": ""}),
    (f"{GOOGLE}/place/findplacefromtext/json", {"input": "birch", "fields": "name,geometry",
        "locationbias": "circle:9@0,0"}),
    (f"{GOOGLE}/place/autocomplete/json", {"input": "bir",
        "locationrestriction": "rectangle:-1,-1|1,1"}),
    (f"{GOOGLE}/place/details/json", {"place_id": "RMOSMN1"}),
    (f"{GOOGLE}/staticmap", {"center": "0,0", "zoom": 17, "size": "9x9", "scale": 1,
        "format": "jpg", "maptype": "roadmap", "markers": "color:red|label:A|0,0"}),
    (f"{GOOGLE}/streetview", {"location": "0,0", "size": "9x9", "heading": 0, "pitch": 0,
        "fov": 90, "radius": 50}),
    (f"{GOOGLE}/streetview/metadata", {"location": "0,0", "links": "true", "pano": ""}),
    (f"{NEW}/RMOSMN1", {"languageCode": "sv", "fields": "*"}),
    ("/mapillary/images", {"bbox": "-0.001,-0.001,0.001,0.001", "limit": 1, "fields":
        "geometry,compass_angle,captured_at,creator,is_pano,thumb_256_url"}),
    ("/mapillary/1", {"fields": "geometry,thumb_256_url"}),
    ("/osm-tiles/17/65536/65536.png", {}),
    ("/amap-tiles/appmaptile", {"style": 7, "x": 65536, "y": 65536, "z": 17}),
]  # fmt: skip
POSTS = [
    (f"{NEW}:searchText", {"textQuery": "birch", "pageSize": 1, "pageToken": "",
        "locationRestriction": {"rectangle": RECTANGLE}}),
    (f"{NEW}:searchNearby", {"includedTypes": ["store"], "maxResultCount": 2,
        "locationRestriction": {"circle": CIRCLE}}),
    (f"{NEW}:autocomplete", {"input": "bir", "locationBias": {"circle": CIRCLE}}),
    ("/serper/search", {"q": "birch -site:a.example", "num": 1, "page": 1, "hl": "sv"}),
    ("/serper/maps", {"q": "birch", "ll": "@0,0,14z", "cid": ""}),
    ("/tavily/search", {"query": "birch", "max_results": 1, "include_domains": ["example.org"]}),
]  # fmt: skip
ROUTES = [
    ("/amap_keyword_search", {"query": "birch"}),
    ("/amap_poi_detail", {"query": "RMOSMN1"}),
    ("/amap_static_map", {"query": "0,0"}),
    ("/google_map_search", {"query": "birch"}),
    ("/google_search", {"query": "birch"}),
]
MASK = {"x-goog-fieldmask": "*"}

ODD_TEXTS = [
    *" |,:;%&=/\\\"\x00²٣İß\u200b\U0010ffff", "", "0", "-1", "1e400", "1e-320", "nan", "inf",
    "9" * 40, "9" * 5000, "a " * 600, "90,180", "-90,-180", "nan,inf", "1,1|-1,-1", "0,9,0,-9",
    "179,-1,-179,1", "1x640", "circle:²@1,1", "RMKEY!", "RMKEYOg", "RMOSM", "N" + "9" * 30,
    "RMPAGEWzFlOTkse31d", "RMPAGEWzk5OTk5OTk5OTk5OTk5OTk5OTk5LHsicXVlcnkiOiJiaXJjaCJ9XQ",
    "0001-01-01", "http://[", "\ud800",
]  # fmt: skip
ODD = st.sampled_from(
    [*ODD_TEXTS, None, True, 0, -1, 24, 99, 2**31, 2**63, 1e300, 1e-9, [], [[]], [None], {}]
)
DAMAGE = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from(["set", "set", "splice", "drop"]), ODD),
    min_size=1,
    max_size=3,
)


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def damaged(value, damage):
    """JSON with some of its values replaced, dropped, or given odd text in the middle."""
    box = [copy.deepcopy(value)]
    for at, how, odd in damage:
        places = list(slots(box))
        parent, key = places[(at + 1) % len(places)]
        if how == "drop" and parent is not box:
            del parent[key]
        elif how == "splice" and isinstance(text := parent[key], str):
            cut = at % (len(text) + 1)
            parent[key] = f"{text[:cut]}{odd}{text[cut + 1 :]}"
        else:
            parent[key] = copy.deepcopy(odd)
    return box[0]


def on_the_wire(seed, fields):
    """The target and the body."""
    if seed not in GETS:
        return seed[0], json.dumps(fields).encode()
    query = urlencode(fields if isinstance(fields, dict) else {"": fields}, errors="surrogatepass")
    return f"{seed[0]}?{query}", b""


def request_of(seed):
    target, body = on_the_wire(seed, seed[1])
    _, name, rest = target.split("/", 2)
    url = PROVIDERS[name].url_for(f"/{rest}")
    return PROVIDERS[name], Request(url, "POST" if body else "GET", MASK, body)


@pytest.fixture(scope="module")
def backend(town):
    return ReplayBackend(town.snap)


def test_the_requests_that_are_damaged_here_are_good_ones(backend, served):
    for seed in GETS + POSTS + ROUTES:
        reply = served(backend)(*on_the_wire(seed, seed[1]), MASK)
        assert reply.headers["x-replaymap-source"] == "simulated", seed


def test_no_request_gets_a_5xx(backend, served):
    ask = served(backend)

    @settings(max_examples=600 * SCALE)
    @given(st.sampled_from(GETS + POSTS + ROUTES), DAMAGE)
    def check(seed, damage):
        reply = ask(*on_the_wire(seed, damaged(seed[1], damage)), MASK)
        assert reply.status_code in (200, 400, 404, 414)

    check()


def test_no_reply_breaks_a_recording_or_the_snapshot_that_it_joins(town, backend, served, tmp_path):
    asked = list(map(request_of, GETS + POSTS))
    calls = [(provider, request, backend.send(request)) for provider, request in asked]
    rows = []

    @settings(max_examples=600 * SCALE)
    @given(st.sampled_from(calls), DAMAGE, st.sampled_from([200] * 8 + [400, 404]))
    def check(call, damage, status):
        provider, request, good = call
        if "json" in good.headers["content-type"]:
            body = json.dumps(damaged(good.json(), damage)).encode()
        else:
            body = bytearray(good.body)
            for at, how, _ in damage:
                body[at % len(body) : None if how == "drop" else at % len(body) + 1] = b"\xff"
        reply = Reply(status, good.headers, bytes(body))
        provider.onward(request, reply)
        if verdict_on(provider, request, reply) is Verdict.ANSWER:
            provider.next_page(request, reply)
            provider.follow_ups(request, reply)
            # Each under an id of its own, or only the last of a place's oddities would be kept.
            for row in storable_rows(provider.exchange(request, reply, 0)):
                if hasattr(row, "id"):
                    rows.append(msgspec.structs.replace(row, id=f"{row.id}{len(rows)}"))

    check()
    assert len(rows) > 600
    for start in range(0, len(rows), 1500):
        commit(folder := tmp_path / str(start), rows[start : start + 1500])
        ask = served(ReplayBackend(folder))
        for seed in GETS + POSTS + ROUTES:
            reply = ask(*on_the_wire(seed, seed[1]), MASK)
            assert reply.status_code in (200, 404) or "does not exist" in reply.text, seed
        assert diff(town.snap, folder).changes


def read_places(path):
    return read_place_table(path, "own", Ids(), Datum.GCJ02)


PAGE = "https://example.org/?q=1"
HEADERS = [{"name": "Content-Type", "value": "text/html; charset=utf-8"}]
FEATURE = {
    "type": "Feature", "id": 1, "properties": {"name": "Oak", "type": "cafe", "country": "FI"},
    "geometry": {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]},
}  # fmt: skip
FILES = [
    (read_cassette, {"interactions": [interaction(PAGE, "a", 302, {"location": "/?key=1",
        "date": "Fri, 01 Jan 2021 00:00:00 GMT", "content-encoding": "br"}, sent="a=1")]}),
    (read_har, {"log": {"entries": [{"startedDateTime": "2021-01-01T00:00:00",
        "request": {"method": "GET", "url": PAGE, "headers": HEADERS},
        "response": {"status": 200, "headers": HEADERS,
            "content": {"text": "YQ==", "encoding": "base64", "size": 1}}}]}}),
    (read_tool_cache, {"amap_poi_detail:1": "a", "google_search": {"a": "b"}}),
    (read_places, {"type": "FeatureCollection",
        "features": [FEATURE], "crs": {"properties": {"name": "EPSG:4326"}}}),
    (read_places, [{"name": "a", "lat": 1, "lon": "2,5"},
        {"name": "b", "wkt": "LINESTRING (0 0, 1 1)"},
        {"fsq_place_id": "c", "name": "c", "lat": 1, "lon": 2, "fsq_category_labels": ["A > B"]},
        {"id": "d", "names": {"primary": "d", "common": {"sv": "e"}}, "lat": 1, "lon": 2,
            "categories": {"primary": "cafe"}, "addresses": [{"freeform": "f"}]}]),
    (lambda path: read_corpus(path, "own", Ids()), [{"id": 1, "text": "a", "url": PAGE},
        {"text": "b"}]),
    (lambda path: Area.parse(str(path)).cells(5), FEATURE),
    (load_tasks, [{"id": 1, "clue": "a", "lat": 1, "lon": 2, "datum": "wgs84", "image": "",
        "note": "b"}, {"panorama": "a:b", "heading": 9, "metadata": {"location": {"lat": 1,
        "lng": 2, "multi_level_loc_dict": {"city": "c"}}}}]),
    (read_predictions, [{"id": 1, "reply": [{"role": "assistant", "content": [{"text": "a"}]}],
        "ground_truth": {"lat": 1, "lon": 2}, "pred_lat": 1, "pred_lon": 2, "note": "b"}]),
    (plan_requests, {"url": PAGE, "method": "GET", "headers": {"a": "b"}, "body": "", "task": "a"}),
]  # fmt: skip


def test_no_file_gets_worse_than_a_refusal(tmp_path):
    def read(reader, content):
        (path := tmp_path / "file.json").write_text(json.dumps(content))
        rows = list(reader(path))
        msgspec.json.encode(rows, enc_hook=repr)
        for box in filter(None, (getattr(row, "bounds", None) for row in rows)):
            assert -90 <= box.south <= box.north <= 90
        return rows

    assert all(read(*file) for file in FILES)

    @settings(max_examples=500 * SCALE)
    @given(st.sampled_from(FILES), DAMAGE)
    def check(file, damage):
        with contextlib.suppress(InputError):
            read(file[0], damaged(file[1], damage))

    check()


WORDS = [
    *'{}[]":,\\\n °′″NSEW.-', "<tool_call>", "</tool_call>", "<answer>", "</answer>", "<think>",
    "</think>", "search: ", "answer: ", '"action": "', '"city": "', '"country": ', '"lat": ',
    '"lon": ', "纬度", '{"name": "search", "arguments": ', "ROTATE:", "60.17", "24", "\\ud800",
    '{"city": 1, "country": 2, "lat": 0, "lon": ', "NaN", "Infinity", *ODD_TEXTS[:-1],
]  # fmt: skip


def read_every_way(text):
    for read in READERS.values():
        if guess := read(text):
            assert msgspec.json.decode(msgspec.json.encode(guess), type=Guess) == guess
            assert not guess.point or (abs(guess.point.lat) <= 90 and abs(guess.point.lon) <= 180)
    for syntax in SYNTAXES.values():
        with contextlib.suppress(ToolError):
            msgspec.json.encode(syntax.read(text, list(TOOLS.values())))


@settings(max_examples=300 * SCALE)
@given(st.lists(st.sampled_from(WORDS), max_size=30).map("".join))
def test_no_text_breaks_a_reader_of_answers_or_calls(text):
    read_every_way(text)


# A pattern that went back over its text would take hours on these, not a fraction of a second.
LONG = 500_000


@pytest.mark.timeout(120)
@pytest.mark.parametrize("word", ["<think>", "<tool_call>", '"city": "', "lat ", "1", "{", " "])
def test_a_model_that_repeats_itself_does_not_hang_a_reader(word):
    read_every_way(word * (LONG // len(word)) + "think>°")


@pytest.mark.timeout(120)
@pytest.mark.parametrize("word", ["a", "?a", "//", "&key"])
def test_a_long_header_or_body_does_not_hang_the_search_for_secrets(word):
    text = word * (LONG // len(word))
    request = Request(f"https://example.org/?{text}", "GET", {"cookie": text}, text.encode())
    reply = Reply(200, {"location": text, "set-cookie": text}, text.encode())
    assert PROVIDERS["web"].exchange(request, reply, 0).body == reply.body


@settings(max_examples=200 * SCALE)
@given(st.sampled_from([tool for tool in TOOLS.values() if tool.is_standalone]), st.data())
def test_no_arguments_break_a_tool(backend, tool, data):
    arguments = {parameter.name: data.draw(ODD) for parameter in tool.parameters}
    observation = tool.call(ToolContext(backend, tool.datum), arguments)
    assert observation.text or observation.images
    msgspec.json.encode(observation)
