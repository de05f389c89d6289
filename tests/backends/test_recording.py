import shutil
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import replaymap
from replaymap import LiveBackend, LiveOptions, RecordingBackend, ReplayBackend, Reply, Request
from replaymap.backends.live import LiveError
from replaymap.core.queries import Lookup
from replaymap.core.records import Place
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit
from tests.support.faults import kills, with_full_disk


def search(text):
    return Request(f"https://nominatim.openstreetmap.org/search?q={text}&format=json")


def echo(request):
    result = {"osm_type": "node", "osm_id": 1, "lat": "1", "lon": "2"}
    return Reply.of_json([result | {"display_name": request.params["q"]}])


def recorder(snap, url):
    return RecordingBackend(snap, LiveBackend(LiveOptions({"nominatim": url})))


def record_many(snap, url, start):
    with recorder(snap, url) as backend, ThreadPoolExecutor(64) as pool:
        texts = [f"shop{n}" for n in range(start, start + 64)]
        replies = pool.map(backend.send, map(search, texts))
        assert [reply.json()[0]["display_name"] for reply in replies] == texts


def test_a_reply_is_the_same_live_from_the_journal_and_replayed(tmp_path, upstream):
    live = upstream(echo)
    with recorder(tmp_path, live.url) as backend:
        replies = [backend.send(search("a")), backend.send(search("a"))]
    assert replies == [ReplayBackend(tmp_path).send(search("a"))] * 2
    assert (replies[0].source, len(live.requests)) == ("recorded", 1)
    assert replaymap.open(tmp_path).places.get("osm:N1").name == "a"


def test_identical_requests_in_flight_share_one_call(tmp_path, upstream):
    live = upstream(lambda request: time.sleep(0.1) or echo(request))
    with recorder(tmp_path, live.url) as backend, ThreadPoolExecutor(16) as pool:
        list(pool.map(backend.send, [search("a")] * 16))
    assert len(live.requests) == 1


@pytest.mark.slow
def test_8_processes_of_64_threads_lose_nothing_and_pay_once(tmp_path, upstream):
    live = upstream(echo)
    with ProcessPoolExecutor(8) as pool:
        list(pool.map(record_many, [tmp_path] * 8, [live.url] * 8, range(0, 128, 16)))
    assert len(replaymap.open(tmp_path).exchanges) == len(live.requests) == 176


@pytest.mark.slow
def test_after_kill_9_nothing_that_reached_the_caller_is_asked_again(tmp_path, upstream):
    live, snap, delivered = upstream(echo), tmp_path / "snap", tmp_path / "delivered"

    def job():
        with recorder(snap, live.url) as backend:
            backend.send(search("a"))
            delivered.touch()

    def reset():
        shutil.rmtree(snap, ignore_errors=True)
        delivered.unlink(missing_ok=True)

    job()
    outcomes = set()
    for _ in kills(job, reset):
        was_delivered, asked = delivered.exists(), len(live.requests)
        job()
        outcomes.add((was_delivered, len(live.requests) - asked))
        assert len(replaymap.open(snap).exchanges) == 1
    assert (True, 0) in outcomes
    assert (True, 1) not in outcomes


def test_a_full_disk_leaves_no_half_reply(tmp_path, upstream):
    live = upstream(echo)
    assert with_full_disk(lambda: recorder(tmp_path, live.url).send(search("a")), 100) == 2
    with recorder(tmp_path, live.url) as backend:
        assert backend.send(search("a")).json()[0]["display_name"] == "a"


def test_restricted_terms_are_told_once(tmp_path, upstream, caplog):
    live = upstream(lambda request: Reply(200, {}, b"page"))
    for page in "ab":
        with RecordingBackend(tmp_path, LiveBackend(LiveOptions({"web": live.url}))) as backend:
            backend.send(Request(f"https://example.org/{page}1"))
            backend.send(Request(f"https://example.org/{page}2"))
    assert caplog.text.count("other people's work") == 1


def test_a_refusal_is_not_stored(tmp_path, upstream):
    live = upstream(lambda request: Reply(200, {}, b"<html>Access blocked</html>"))
    with recorder(tmp_path, live.url) as backend:
        with pytest.raises(LiveError, match="Access blocked"):
            backend.send(search("a"))
        live.answer = echo
        assert backend.send(search("a")).json()[0]["display_name"] == "a"


def test_refresh_replaces_the_answer(tmp_path, upstream):
    live = upstream(echo)
    with recorder(tmp_path, live.url) as backend:
        backend.send(search("a"))
        backend.commit()
        live.answer = lambda request: Reply.of_json([])
        backend.record(search("a"), refresh=True, recorded_for=["task"])
    snapshot = replaymap.open(tmp_path)
    assert ReplayBackend(snapshot).send(search("a")).body == b"[]"
    assert snapshot.manifest.recorded_for == ("task",)
    assert len(snapshot.places) == 1, "dropping out of a result list removes nothing"


def test_a_failed_lookup_removes_the_providers_own_place_only(tmp_path, upstream):
    town = Place("geonames", "7", "Espoo")
    commit(tmp_path, [Place("osm", "N1", "Gone"), town])
    with recorder(tmp_path, upstream(lambda request: Reply.of_json([])).url) as backend:
        backend.ask(provider_named("nominatim"), Lookup(("osm:N1",)))
        with pytest.raises(LiveError):
            backend.ask(provider_named("nominatim"), Lookup((town.key,)))
    assert list(replaymap.open(tmp_path).places) == [town]


def test_closing_says_what_was_recorded(tmp_path, upstream, caplog):
    caplog.set_level("INFO", "replaymap")
    with recorder(tmp_path, upstream(echo).url) as backend:
        backend.send(search("a"))
    assert caplog.messages == [f"Recorded 1. Version {replaymap.open(tmp_path).version[:12]}"]


def test_an_import_first_commits_the_replies_that_a_killed_recording_left(cli, tmp_path, upstream):
    live = LiveBackend(LiveOptions({"web": upstream(lambda request: Reply(200, {}, b"")).url}))
    with live:
        RecordingBackend(tmp_path / "snap", live).send(Request("https://example.org/"))
    (tmp_path / "places.csv").write_text("name,lat,lon\nOak,60,25\n")
    assert cli("import", tmp_path / "snap", tmp_path / "places.csv").status == 0
    counts = replaymap.open(tmp_path / "snap").counts
    assert (counts["exchanges"], counts["places"]) == (1, 1)
