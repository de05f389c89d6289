"""A later page is a request that the provider accepts."""

import base64
import hashlib
import hmac

import pytest

from replaymap.core.messages import Reply, Request
from replaymap.providers.base import Verdict
from replaymap.providers.registry import provider_named
from tests.support.captures import KEY

AMAP, GOOGLE, SERPER = map(provider_named, ("amap", "google", "serper"))


def test_amaps_second_page_is_signed_afresh(monkeypatch):
    params = {"keywords": "天安门", "offset": 1, "key": KEY, "sig": "of-page-one"}
    first = Request.get(AMAP.url_for("/v3/place/text"), params)
    second = AMAP.next_page(
        first, Reply.of_json({"status": "1", "count": "9", "pois": [{"id": "B1", "name": "a"}]})
    )
    assert "sig" not in AMAP.authorize(second).params

    monkeypatch.setenv("AMAP_SIGNING_SECRET", "private")
    signed = f"key={KEY}&keywords=天安门&offset=1&page=2private".encode()
    assert AMAP.authorize(second).params["sig"] == hashlib.md5(signed).hexdigest()
    assert AMAP.authorize(first) == first


@pytest.mark.parametrize(
    "target",
    [
        "/maps/api/place/textsearch/json?client=gme-test&pagetoken=t",
        f"/maps/api/staticmap?markers=1%2C2&markers=3%2C4&key={KEY}",
    ],
)
def test_googles_requests_are_signed_with_the_environments_secret(monkeypatch, target):
    monkeypatch.setenv("GOOGLE_MAPS_SIGNING_SECRET", base64.urlsafe_b64encode(b"private").decode())
    signature = base64.urlsafe_b64encode(hmac.digest(b"private", target.encode(), "sha1")).decode()
    signed = GOOGLE.authorize(Request(GOOGLE.url_for(target)))
    assert signed.url == GOOGLE.url_for(f"{target}&signature={signature}")


def test_googles_second_page_drops_the_signature_and_fails_alone():
    first = Request(GOOGLE.url_for("/maps/api/place/textsearch/json?query=a&signature=s"))
    second = GOOGLE.next_page(first, Reply.of_json({"next_page_token": "t"}))
    assert second.params == {"query": "a", "pagetoken": "t"}
    refusal = Reply(403, {}, b"Missing the 'signature' parameter.")
    assert [GOOGLE.judge(one, refusal) for one in (first, second)] == [Verdict.STOP, Verdict.SKIP]


def test_serpers_second_page_of_maps_has_the_first_pages_position():
    reply = Reply.of_json({"ll": "@60,25,14z", "places": [{"title": "a"}] * 20})
    for asked, ll in (({}, "@60,25,14z"), ({"ll": "@1,2,9z"}, "@1,2,9z")):
        first = Request.post(SERPER.url_for("/maps"), {"q": "cafe"} | asked)
        assert SERPER.next_page(first, reply).json() == {"q": "cafe", "page": 2, "ll": ll}
