import base64
import json
from unittest.mock import Mock

import pytest

import replaymap
from replaymap.core.messages import Request
from replaymap.providers.nominatim import provider as nominatim
from tests.support.captures import KEY, stored_bytes


def entry(url, content, status=200, request=None, **response):
    return {
        "startedDateTime": "2024-02-11T10:00:00.000Z",
        "request": {"method": "GET", "url": url, **(request or {})},
        "response": {"status": status, "content": content, **response},
    }


@pytest.fixture
def imported(cli, tmp_path):
    def run(*entries, name="a.har"):
        (tmp_path / name).write_text(json.dumps({"log": {"entries": entries}}))
        return cli("import", tmp_path / "snap", tmp_path / name)

    return run


def test_text_binary_and_redirects_replay_as_they_were_sent(imported, tmp_path):
    png = b"\x89PNG\x00\xff"
    result = imported(
        entry(
            "https://a.example/png", {"text": base64.b64encode(png).decode(), "encoding": "base64"}
        ),
        entry("https://a.example/gbk", {"text": "北京", "mimeType": "text/html; charset=GBK"}),
        entry("https://a.example/empty", {"text": "", "size": 0}),
        entry("https://a.example/old", {"size": 0}, 302, redirectURL="https://a.example/png"),
        name="saved-as.json",
    )
    assert result.status == 0
    backend = replaymap.ReplayBackend(tmp_path / "snap", strict=True)
    replies = [
        backend.send(Request(f"https://a.example/{path}"))
        for path in ("png", "gbk", "empty", "old")
    ]
    assert [reply.body for reply in replies] == [png, "北京".encode("gbk"), b"", b""]
    assert (replies[3].status, replies[3].headers) == (302, {"location": "https://a.example/png"})
    assert {row.recorded_at for row in backend.snapshot.exchanges} == {1707645600}


def test_a_reply_is_parsed_once_though_it_is_judged_before_it_is_scrubbed(imported, monkeypatch):
    parsed = Mock(wraps=nominatim.read_place)
    monkeypatch.setattr(nominatim, "read_place", parsed)
    place = {"osm_type": "node", "osm_id": 7, "lat": "1", "lon": "2", "display_name": "Once"}
    url = "https://nominatim.openstreetmap.org/search?q=once&email=me@a.example"
    assert "1 place" in imported(entry(url, {"text": json.dumps([place])})).out
    assert parsed.call_count == 1


def test_what_the_browser_did_not_keep_is_not_stored_as_empty(imported, tmp_path):
    result = imported(
        entry("https://a.example/evicted", {"size": 900}),
        entry("https://a.example/attached", {"size": 900, "_file": "../secret.txt"}),
        entry("https://a.example/blocked", {"text": ""}, 0),
        entry("https://a.example/cached", {"size": 0}, 304),
        entry("data:text/plain,x", {"text": "x"}),
    )
    assert "4 without a saved HTTP reply" in result.err
    assert len(replaymap.open(tmp_path / "snap").exchanges) == 0


def test_a_post_replays_without_its_key(imported, tmp_path):
    url = "https://google.serper.dev/search"
    post = {
        "method": "POST",
        "headers": [{"name": "X-API-KEY", "value": KEY}, {"name": ":authority", "value": "x"}],
        "postData": {"mimeType": "application/json", "text": '{"q": "Kiasma"}'},
    }
    imported(entry(url, {"text": json.dumps({"organic": [], "echo": KEY})}, request=post))
    reply = replaymap.ReplayBackend(tmp_path / "snap").send(Request.post(url, {"q": "Kiasma"}))
    assert (reply.source, reply.json()["echo"]) == ("recorded", "REDACTED")
    assert KEY.encode() not in stored_bytes(tmp_path / "snap")


def test_a_bad_archive_is_refused_in_one_line(imported):
    assert imported({"request": {}}).refuses("is not a HAR file")
    damaged = entry("https://a.example/", {"text": "%%%", "encoding": "base64"})
    assert imported(damaged).refuses("entry 1: its base64 content is damaged")


def test_a_form_may_be_saved_as_params_but_not_be_missing(imported, tmp_path):
    url, form = "https://restapi.amap.com/v3/geocode/geo", "application/x-www-form-urlencoded"

    def posted(address, **request):
        reply = {
            "text": json.dumps(
                {"infocode": "10000", "status": "1", "geocodes": [], "asked": address}
            )
        }
        return entry(url, reply, request={"method": "POST", **request})

    forms = [
        posted(text, postData={"mimeType": form, "params": [{"name": "address", "value": text}]})
        for text in ("a b", "c")
    ]
    assert "left out requests: 1" in imported(*forms, posted("d", bodySize=9)).err
    backend = replaymap.ReplayBackend(tmp_path / "snap", strict=True)
    assert len(backend.snapshot.exchanges) == 2
    reply = backend.send(Request(url, "POST", {"content-type": form}, b"address=a+b"))
    assert json.loads(reply.body)["asked"] == "a b"
