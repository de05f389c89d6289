"""Google's APIs on hosts of their own, which are recorded and replayed but not simulated."""

import pytest

from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Exchange
from replaymap.providers.registry import provider_for
from replaymap.snapshot.commit import commit


@pytest.mark.parametrize(
    "url",
    [
        "https://tile.googleapis.com/v1/2dtiles/3/1/2?session=s",
        "https://tile.googleapis.com/v1/createSession",
        "https://geocode.googleapis.com/v4/geocode/address/Paris",
        "https://routes.googleapis.com/directions/v2:computeRoutes",
        "https://places.googleapis.com/v1/places:searchText",
    ],
)
def test_googles_newer_hosts_have_its_terms_and_its_key(url, monkeypatch):
    monkeypatch.setenv("GOOGLE_MAPS_API_KEY", "from-the-environment")
    google = provider_for(url)
    assert google.name == "google"
    assert google.url_for("/" + url.split("/", 3)[3]) == url
    assert google.authorize(Request(url)).params["key"] == "from-the-environment"


def test_a_tile_session_is_stored_and_matched_on_as_it_stands_for_the_map_type():
    start = Request.post("https://tile.googleapis.com/v1/createSession", {"mapType": "satellite"})
    google, session = provider_for(start.url), "IgAAAHGU9jnAU4KOAfwY3Bcd6eH_WxQsyocSBAdUnAr9"
    stored = google.exchange(start, Reply.of_json({"session": session}), 0)
    assert session.encode() in stored.body
    tile = Request("https://tile.googleapis.com/v1/2dtiles/3/1/2")
    assert google.key(tile.with_params(session=session)) != google.key(
        tile.with_params(session=session[::-1])
    )


def test_what_the_first_release_stored_as_a_web_page_still_replays(tmp_path):
    address = "tile.googleapis.com/v1/2dtiles/3/1/2?session=s"
    stored = Exchange("web", f"GET {address}", url=f"https://{address}", status=200, body=b"tile")
    commit(tmp_path / "s", [stored])
    assert ReplayBackend(tmp_path / "s").send(Request(f"{stored.url}&key=dummy")).body == b"tile"
