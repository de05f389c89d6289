import pytest

from replaymap.backends.live import LiveBackend, LiveError, LiveOptions
from replaymap.backends.recording import RecordingBackend
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Lookup, Search
from replaymap.providers.base import MissingKeyError, Verdict
from replaymap.providers.registry import PROVIDERS, provider_for

ANSWER, RETRY, SKIP, STOP = Verdict

AMAP = Request("https://restapi.amap.com/v3/place/text?keywords=x")
AMAP_MAP = Request("https://restapi.amap.com/v3/staticmap?location=1,1&zoom=9")
GOOGLE = Request("https://maps.googleapis.com/maps/api/geocode/json?address=x")
GOOGLE_XML = Request("https://maps.googleapis.com/maps/api/geocode/xml?address=x")
PAGE_TWO = Request("https://maps.googleapis.com/maps/api/place/textsearch/json?pagetoken=abc")
PHOTO = Request("https://maps.googleapis.com/maps/api/place/photo?photo_reference=x")
NEW = PROVIDERS["google"].write_request(Search("x"))
SERPER = Request.post("https://google.serper.dev/search", {"q": "x"})
TAVILY = Request.post("https://api.tavily.com/search", {"query": "x"})
MAPILLARY = Request("https://graph.mapillary.com/1")
TILE = Request("https://tile.openstreetmap.org/1/0/0.png")
JSON_APIS = [AMAP, GOOGLE, NEW, SERPER, TAVILY, MAPILLARY]


def amap(code):
    return Reply.of_json({"status": "0", "info": "NO", "infocode": str(code)})


def error(status, /, **fields):
    return Reply.of_json({"error": fields}, status)


def judge(request, reply):
    return provider_for(request.url).judge(request, reply)


@pytest.mark.parametrize(
    ("request_", "reply", "verdict"),
    [
        (AMAP, amap(10003), STOP),
        (AMAP, amap(10044), STOP),
        (AMAP, amap(10021), RETRY),
        (AMAP, amap(30001), SKIP),
        (Request("https://restapi.amap.com/v3/geocode/geo?address=x"), amap(30001), ANSWER),
        (AMAP, amap(20011), SKIP),
        (AMAP, amap(10045), SKIP),
        (AMAP, amap(20803), ANSWER),
        (AMAP, Reply.of_json({"errcode": 20800}), ANSWER),
        (AMAP, Reply.of_json({"errcode": 10003}), STOP),
        (AMAP, Reply.of_json({"errcode": 0, "data": {}}), ANSWER),
        (AMAP, amap(10007), STOP),
        (AMAP.with_params(page=2), amap(10007), SKIP),
        (AMAP, amap(20000), ANSWER),
        (AMAP, Reply(200, {}, b'f({"status":"0","infocode":"10003"})'), STOP),
        (AMAP, Reply(200, {}, b"<response><infocode>10004</infocode></response>"), RETRY),
        (AMAP, Reply(200, {}, b'{"status":"1","infocode":"10000","pois":[{"na'), RETRY),
        (AMAP_MAP, amap(10003), STOP),
        (GOOGLE, Reply.of_json({"status": "OVER_DAILY_LIMIT"}), STOP),
        (GOOGLE, Reply.of_json({"status": "UNKNOWN_ERROR"}), RETRY),
        (
            GOOGLE,
            Reply.of_json({"status": "OVER_QUERY_LIMIT", "error_message": "daily quota"}),
            STOP,
        ),
        (GOOGLE_XML, Reply(200, {}, b"<r><status>REQUEST_DENIED</status></r>"), STOP),
        (GOOGLE_XML, Reply(200, {}, b"<r><status>OK</status></r>"), ANSWER),
        (NEW, error(400, message="API key not valid.", status="INVALID_ARGUMENT"), STOP),
        (NEW, error(400, message="Empty text_query.", status="INVALID_ARGUMENT"), ANSWER),
        (NEW, error(429, message="Quota exceeded: requests per minute"), RETRY),
        (NEW, error(429, message="Quota exceeded: requests per day"), STOP),
        (NEW, error(200, code=429, status="RESOURCE_EXHAUSTED"), RETRY),
        (NEW, Reply.of_json({}), ANSWER),
        (SERPER, Reply.of_json({"message": "Not enough credits", "statusCode": 400}, 400), STOP),
        (SERPER, Reply.of_json({"message": "Not enough credits", "statusCode": 400}), STOP),
        (SERPER, Reply.of_json({"message": "Query not allowed", "statusCode": 400}, 400), SKIP),
        (TAVILY, Reply.of_json({"detail": {"error": "Over the plan"}}, 432), STOP),
        (TAVILY, Reply.of_json({"detail": {"error": "Invalid API key"}}, 400), STOP),
        (TAVILY, Reply.of_json({"detail": {"error": "Slow down"}}, 429), RETRY),
        (MAPILLARY, error(400, code=190, type="OAuthException"), STOP),
        (MAPILLARY, error(400, code=100, type="OAuthException"), SKIP),
        (MAPILLARY, error(500, code=2, type="OAuthException"), RETRY),
        (MAPILLARY, error(403, code=4, type="OAuthException"), RETRY),
        (MAPILLARY, error(400, code=100, error_subcode=33), ANSWER),
        (TILE, Reply(200, {"x-blocked": "Access denied"}, b"\x89PNG"), STOP),
        (TILE, Reply(418, {}, b""), STOP),
    ],
)
def test_documented_replies_are_judged(request_, reply, verdict):
    assert judge(request_, reply) is verdict


@pytest.mark.parametrize(
    ("request_", "name", "status", "verdict"),
    [
        (AMAP, "amap/bodies/error_invalid_key.json", 200, STOP),
        (AMAP, "amap/bodies/geo_no_results.json", 200, ANSWER),
        (GOOGLE, "google/bodies/error_geocode_bad_key.json", 200, STOP),
        (GOOGLE, "google/bodies/error_over_query_limit.json", 200, RETRY),
        (GOOGLE, "google/bodies/error_bad_signature_echo.txt", 403, STOP),
        (GOOGLE, "google/bodies/geocode_zero_results.json", 200, ANSWER),
        (GOOGLE, "google/bodies/geocode_invalid_request.json", 400, ANSWER),
        (PAGE_TWO, "google/bodies/places_textsearch_pagetoken.json", 200, RETRY),
        (PHOTO, "google/bodies/photo_bad_key.png", 403, STOP),
    ],
)
def test_real_replies_are_judged(recording, request_, name, status, verdict):
    assert judge(request_, recording(name, status)) is verdict


def test_a_real_refusal_by_tavily_stops(cassette):
    assert judge(*cassette("tavily/vcrpy/error_401_2025.yaml")[0]) is STOP


@pytest.mark.parametrize("request_", [*JSON_APIS, AMAP_MAP, TILE])
@pytest.mark.parametrize("body", [b"", b"<html>Sign in to the network</html>", b'{"results": ['])
def test_a_gateways_page_is_no_answer(request_, body):
    assert judge(request_, Reply(200, {}, body)) is not ANSWER


@pytest.mark.parametrize("request_", JSON_APIS)
def test_a_404_from_something_else_is_no_answer(request_):
    assert judge(request_, Reply.of_error(404, "no such route")) is not ANSWER


def test_lives_no_to_a_simulated_id_is_not_kept():
    provider = PROVIDERS["amap"]
    nothing = Reply.of_json({"status": "1", "infocode": "10000", "count": "0", "pois": []})
    assert provider.judge(provider.write_request(Lookup(("osm:N1",))), nothing) is SKIP
    assert provider.judge(provider.write_request(Lookup(("amap:B1",))), nothing) is ANSWER


def test_a_quota_error_with_status_200_is_not_served_afterwards(upstream, tmp_path, no_sleep):
    statuses = ["OVER_QUERY_LIMIT"] * 4 + ["ZERO_RESULTS"]
    server = upstream(lambda _: Reply.of_json({"status": statuses.pop(0), "results": []}))
    live = LiveBackend(LiveOptions({"google": server.url}))
    with RecordingBackend(tmp_path / "s", live) as recorder:
        with pytest.raises(LiveError, match="OVER_QUERY_LIMIT"):
            recorder.send(GOOGLE)
        assert recorder.send(GOOGLE).json()["status"] == "ZERO_RESULTS"


@pytest.mark.parametrize("request_", JSON_APIS)
def test_the_key_comes_from_the_environment_and_changes_no_request_key(request_, monkeypatch):
    provider = provider_for(request_.url)
    with pytest.raises(MissingKeyError, match=provider.key_variable):
        provider.authorize(request_)
    monkeypatch.setenv(provider.key_variable, "first|key1\n")
    keyed = provider.authorize(request_)
    assert "first|key1" in provider.scrub(keyed)[1]
    assert provider.key(keyed) == provider.key(request_)


@pytest.mark.parametrize(
    "carrying",
    [
        lambda key: AMAP.with_params(key=key),
        lambda key: GOOGLE.with_params(key=key),
        lambda key: Request(NEW.url, "POST", NEW.headers | {"x-goog-api-key": key}, NEW.body),
        lambda key: Request.post(SERPER.url, {"q": "x"}, {"x-api-key": key}),
        lambda key: Request.post(TAVILY.url, {"query": "x"}, {"authorization": f"Bearer {key}"}),
        lambda key: Request.post(TAVILY.url, {"query": "x", "api_key": key}),
        lambda key: Request(MAPILLARY.url, headers={"authorization": f"OAuth {key}"}),
    ],
)
def test_the_environments_key_replaces_a_dummy_but_not_a_real_one(carrying, monkeypatch):
    real = carrying("0123456789abcdef" * 2)
    provider = provider_for(real.url)
    assert provider.authorize(carrying("test")) == carrying("test")
    monkeypatch.setenv(provider.key_variable, "owners-key")
    assert provider.authorize(real) == real
    for dummy in ("test", "AIzaDummy", "YOUR_GOOGLE_MAPS_API_KEY_HERE"):
        sent = provider.authorize(carrying(dummy))
        assert set(provider.scrub(sent)[1]) - {""} == {"owners-key"}
        assert provider.key(sent) == provider.key(real)


def test_the_owners_key_goes_only_to_the_api_and_only_encrypted(monkeypatch):
    monkeypatch.setenv("GOOGLE_MAPS_API_KEY", "AIzaPlanted")
    google, page = PROVIDERS["google"], Request("https://maps.google.com/?cid=1")
    assert google.authorize(page) == page
    old = Request("http://maps.google.com/maps/api/geocode/json?address=x&key=REDACTED")
    assert google.authorize(old).url == (
        "https://maps.google.com/maps/api/geocode/json?address=x&key=AIzaPlanted"
    )


def test_amaps_limit_for_a_minute_asks_for_a_minutes_wait():
    assert [PROVIDERS["amap"].wait_s(amap(code)) for code in (10004, 10021)] == [60, 0]
