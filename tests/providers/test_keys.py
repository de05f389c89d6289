from urllib.parse import parse_qsl, quote, urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request
from replaymap.providers.registry import WEB, provider_for
from replaymap.snapshot.commit import commit
from replaymap.snapshot.segment import Segment

GOOGLE, AMAP = "https://maps.googleapis.com/maps/api", "https://restapi.amap.com/v3"


def key(request):
    request = Request(request) if isinstance(request, str) else request
    return provider_for(request.url).key(request)


def post(body):
    return Request("https://api.tavily.com/search", "POST", {}, body)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (f"{AMAP}/x?a=1&b=%E5%A4%A9&key=k&sig=s", f"{AMAP}/x?b=天&Key=other&a=1"),
        (f"{AMAP}/x?location=116.40,39.00|100,0.0", f"{AMAP}/x?location=116.4%2C39%7C100,0"),
        (f"{GOOGLE}/x?input=a+b&sessiontoken=1&channel=c", f"{GOOGLE}/x?input=a%20b&client=z"),
        (f"{GOOGLE}/x?markers=1&size=2&markers=3", f"{GOOGLE}/x?size=2&markers=1&markers=3"),
        (f"{GOOGLE}/x?fields=a,b", "http://maps.google.com/maps/api/x?fields=b,a"),
        (
            post(b'{"query": "\\u00e4", "n": 5.0, "api_key": "k"}'),
            post('{"n":5,"query":"ä"}'.encode()),
        ),
        ("https://example.org/?api_key=4f9a1c77e2b0", "https://example.org/?apiToken=dummy"),
        (
            "https://example.org/a;jsessionid=1?key=a%3Ab",
            "https://example.org/%61;jsessionid=2?key=a:b",
        ),
        (f"{AMAP}/x?key=amenity", f"{AMAP}/x?key=shop"),
        (post(b"b=2&token=k&a=1"), post(b"a=1&b=2")),
    ],
)
def test_equivalent_requests_match(one, other):
    assert key(one) == key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (f"{AMAP}/x?keywords=1.0", f"{AMAP}/x?keywords=1"),
        (f"{AMAP}/x?location=110,30", f"{AMAP}/x?location=11,3"),
        (f"{GOOGLE}/x?markers=1&markers=3", f"{GOOGLE}/x?markers=3&markers=1"),
        (f"{GOOGLE}/x?pagetoken=abcdefghijk1", f"{GOOGLE}/x?pagetoken=abcdefghijk2"),
        (f"{GOOGLE}/x?a=1%26b=2", f"{GOOGLE}/x?a=1&b=2"),
        (f"{GOOGLE}/x?a%3Db=c", f"{GOOGLE}/x?a=b%3Dc"),
        ("https://example.org/tag?key=amenity", "https://example.org/tag?key=opening_hours"),
        ("https://example.org/s?key=%E5%8C%97%E4%BA%AC", "https://example.org/s?key=New+York"),
        ("https://example.org/list?token=2", "https://example.org/list"),
        ("https://example.org/?key=4f9a1c77e2b0", "https://example.org/?key=dummy"),
        ("https://example.org/?token=wJalrXUtnFEMI", "https://example.org/"),
        ("https://example.org/?u=/a?key=4f9a1c77e2b0", "https://example.org/?u=/a?key=77e2b04f9a"),
        ("https://example.org/a%2Fb", "https://example.org/a/b"),
        ("http://example.org/", "https://example.org/"),
        ("https://example.org/", Request("https://example.org/", headers={"accept": "text/csv"})),
        (post(b'{"query": [1, 2]}'), post(b'{"query": [2, 1]}')),
        (post(b"\xff\x00"), post(b"\xff\x01")),
    ],
)
def test_requests_that_can_get_different_answers_do_not(one, other):
    assert key(one) != key(other)


PIECES = [
    "a",
    "b",
    "ä",
    "=",
    "&",
    "%",
    "+",
    " ",
    "_",
    "%25",
    "%26",
    "%3d",
    "%C3%A4",
    "%2B",
    "%0A",
    "%z",
]


@pytest.mark.slow
@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_the_key_holds_the_same_parameters_that_urllib_reads(query):
    pairs = sorted(parse_qsl(query, keep_blank_values=True), key=lambda pair: pair[0])
    assert Request(f"https://example.org/?{query}").params == dict(pairs)
    ours = WEB.key(Request(f"https://example.org/?{query}"))
    assert ours == WEB.key(Request(f"https://example.org/?{urlencode(pairs, quote_via=quote)}"))
    read = parse_qsl(ours.partition("?")[2].replace("+", "%2B"), keep_blank_values=True)
    assert sorted(read) == sorted(pairs)


@pytest.mark.slow
def test_among_20_000_bodies_a_request_is_compared_with_one_at_most(tmp_path, monkeypatch):
    tavily, reply = provider_for(post(b"").url), Reply(200, {}, b"{}")
    commit(
        tmp_path, (tavily.exchange(post(b'{"query":"%d"}' % n), reply, 0) for n in range(20_000))
    )
    backend, read, row = ReplayBackend(tmp_path, strict=True), [], Segment.row
    backend.prepare()
    monkeypatch.setattr(Segment, "row", lambda *where: read.append(where) or row(*where))
    assert backend.send(post(b'{"query": "12345"}')).source == "recorded"
    assert backend.send(post(b"")).source == "miss"
    assert len(read) == 1
