"""Everything that goes live, against a server that hangs, resets or sends garbage."""

import functools
import gzip
import itertools
import shutil
import threading

import pytest
from PIL import Image

import replaymap
from replaymap.backends import http_client, live
from replaymap.core.messages import Reply, Request
from replaymap.errors import ProviderError
from replaymap.models.chat import Message, Prompt
from replaymap.models.openai import OpenAIChat
from tests.faults.conftest import SEARCH, found
from tests.support.scenery import encoded
from tests.support.upstream import RESET

OK = b"HTTP/1.1 200 OK\r\n"


def slowly(start, pause_s):
    yield start
    while not threading.Event().wait(pause_s):
        yield b" "


FAULTS = {
    "hangs": lambda: slowly(b"", 5),
    "trickles": lambda: slowly(OK + b"\r\n", 0.01),
    "trickles its headers": lambda: slowly(OK + b"X-A: ", 0.01),
    "hangs up": lambda: None,
    "resets": lambda: [OK + b"\r\n[]", RESET],
    "stops short": lambda: OK + b"Content-Length: 99\r\n\r\n[]",
    "is not HTTP": lambda: bytes(range(256)),
    "sends noise": lambda: Reply(200, {}, bytes(range(256))),
    "sends other JSON": lambda: Reply.of_json({"choices": 1, "features": [1]}),
    "nests": lambda: Reply(200, {}, b"[" * 100_000),
    "never ends": lambda: itertools.chain([OK + b"\r\n"], itertools.repeat(bytes(2**16))),
    "sends a bomb": lambda: Reply(200, {"content-encoding": "gzip"}, gzip.compress(bytes(2**21))),
    "sends no date": lambda: Reply(429, {"retry-after": f"1 Jan {10**20} 00:00 GMT"}, b""),
}


@pytest.fixture(params=FAULTS)
def faulty(request, upstream, no_sleep, monkeypatch):
    monkeypatch.setattr(http_client, "MAX_REPLY_BYTES", 2**20)
    impatient = functools.partialmethod(live.LiveOptions.__init__, timeout_s=0.05)
    monkeypatch.setattr(live.LiveOptions, "__init__", impatient)
    return upstream(lambda _: FAULTS[request.param]())


@pytest.mark.parametrize(
    "command",
    ["record {snap} --requests {urls}", "drift {snap}", "fidelity {snap} --requests {urls}"],
)
def test_a_command_ends_with_status_3_and_keeps_nothing(cli, town, faulty, tmp_path, command):
    snap = shutil.copytree(town.snap, tmp_path / "snap")
    (urls := tmp_path / "urls.txt").write_text(f"{SEARCH}birch")
    arguments = command.format(snap=snap, urls=urls).split()
    result = cli(*arguments, "--upstream", f"nominatim={faulty.url}")
    assert (result.status, "nominatim /search" in result.err) == (3, True), result.err
    assert replaymap.open(snap).version == replaymap.open(town.snap).version
    assert not list(snap.glob("journal/*.reply"))


def test_a_recording_server_reports_it_and_carries_on(faulty, tmp_path, served):
    backend = replaymap.RecordingBackend(
        tmp_path, live.LiveBackend(live.LiveOptions({"nominatim": faulty.url}))
    )
    with backend:
        ask = functools.partial(served(backend), "/nominatim/search?q=a&format=json")
        assert ask().headers["x-replaymap-source"] == "live"
        faulty.answer = lambda request: found("Oak")
        # A client would ask again too: the short timeout holds for good replies as well.
        replies = (ask() for _ in range(50))
        assert next(reply for reply in replies if reply.is_success).content == found("Oak").body
    assert len(replaymap.open(tmp_path).exchanges) == 1


def test_a_model_s_endpoint_is_given_up_on(faulty):
    model = OpenAIChat("model", faulty.url, attempts=2, timeout_s=0.05)
    with pytest.raises(ProviderError, match="could not be asked"):
        model.complete([Prompt((Message("user", ("Where?",)),))])


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_picture_that_is_cut_short_is_asked_for_again(upstream, no_sleep, kind):
    whole = encoded(Image.effect_noise((256, 256), 50), kind)
    bodies = iter([whole[:-999], whole])
    server = upstream(lambda request: Reply(200, {}, next(bodies)))
    with live.LiveBackend(live.LiveOptions({"osm-tiles": server.url})) as backend:
        assert backend.send(Request("https://tile.openstreetmap.org/1/0/0.png")).body == whole


def test_a_redirect_to_no_url_is_kept_as_it_came(upstream):
    server = upstream(
        lambda request: Reply(302, {"location": "http://[?api_key=planted-secret"}, b"")
    )
    with live.LiveBackend(live.LiveOptions({"web": server.url})) as backend:
        reply = backend.send(Request("https://example.org/"))
    assert reply.headers == {"location": "http://[?api_key=REDACTED"}
