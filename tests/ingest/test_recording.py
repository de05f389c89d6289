import itertools
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

import replaymap
from replaymap.backends.live import LiveOptions
from replaymap.backends.misses import MissLog
from replaymap.core.messages import Reply, Request, Source
from replaymap.ingest.plans import Job
from replaymap.ingest.recording import record
from tests.support.captures import GEOCODE, KEY, stored_bytes

NOTHING = Reply.of_json([])


def search(text):
    return f"https://nominatim.openstreetmap.org/search?format=jsonv2&q={text}"


def asked(server):
    return [request.params["q"] for request in server.requests]


@pytest.fixture
def command(tmp_path):
    """The arguments that record a file of these lines, or of so many searches, from a server."""

    def arguments(server, lines, *flags, provider="nominatim"):
        if lines is not None:
            lines = map(search, range(lines)) if isinstance(lines, int) else lines
            (tmp_path / "urls.txt").write_text("\n".join(lines))
        source = ("--requests", tmp_path / "urls.txt", "--upstream", f"{provider}={server.url}")
        return ["record", tmp_path / "snap", *source, "--json", *flags]

    return arguments


def test_each_request_is_paid_for_once(cli, upstream, command):
    server = upstream(lambda request: NOTHING)
    lines = ["# shops", search("a"), "", f'"{search("b,c")}"', search("a") + "&email=me"]
    first, second = (cli(*command(server, lines)).json for _ in range(2))
    assert (first["recorded"], first["failed"], second["recorded"], second["known"]) == (2, 0, 0, 2)
    assert first["version"] == second["version"]
    assert sorted(asked(server)) == ["a", "b,c"]


def test_a_miss_log_goes_most_frequent_first_and_marks_its_tasks(cli, upstream, command, tmp_path):
    server, misses = upstream(lambda request: NOTHING), MissLog(tmp_path / "urls.txt")
    for text, task in [("rare", "t0"), ("some", ""), *[("most", "t1")] * 3, ("some", "t2")]:
        misses.add(Request(search(text)), Source.MISS, task)
    result = cli(*command(server, None, "--budget", 2, "--concurrency", 1))
    assert (result.status, result.json["left"], asked(server)) == (0, 1, ["most", "some"])
    backend = replaymap.ReplayBackend(tmp_path / "snap", strict=True)
    assert backend.send(Request(search("most"))).source == "recorded"
    assert backend.snapshot.manifest.recorded_for == ("t1", "t2")


def test_a_dry_run_counts_and_says_what_could_be_shared(cli, upstream, command, tmp_path):
    server = upstream(lambda request: NOTHING)
    arguments = command(server, [search("a"), search("b"), GEOCODE], "--dry-run")
    arguments += ["--upstream", f"google={server.url}"]
    result = cli(*arguments).json
    assert (result["calls"], result["by_provider"]) == (3, {"nominatim": 2, "google": 1})
    assert result["restricted"] == ["google"]
    arguments.remove("--json")
    assert "could be shared" in cli(*arguments).out
    assert not server.requests
    assert not (tmp_path / "snap").exists()


@pytest.mark.slow
def test_a_refresh_asks_again_and_resumes_too(cli, upstream, command):
    replies = (Reply(200, {}, b"[" + b" " * n + b"]") for n in itertools.count())
    lock = threading.Lock()

    def answer(request):
        with lock:
            return next(replies)

    server = upstream(answer)
    old = cli(*command(server, 5)).json
    cli(*command(server, 5, "--refresh", "--budget", 2))
    new = cli(*command(server, 5, "--refresh")).json
    assert new["recorded"] == 3
    assert new["version"] != old["version"]
    assert set(Counter(asked(server)).values()) == {2}
    assert cli(*command(server, 5, "--refresh")).json["recorded"] == 5


@pytest.mark.slow
def test_a_spent_quota_stops_with_status_3_and_resumes(cli, upstream, command, tmp_path):
    quota, paid = threading.Semaphore(20), []

    def answer(request):
        if not quota.acquire(blocking=False):
            return Reply.of_json({"status": "0", "info": f"OVER_LIMIT {KEY}", "infocode": "10003"})
        paid.append(request.params["keywords"])
        return Reply.of_json({"status": "1", "infocode": "10000", "count": "0", "pois": []})

    server = upstream(answer)
    urls = [f"https://restapi.amap.com/v3/place/text?keywords={n}&key={KEY}" for n in range(60)]
    stopped = cli(*command(server, urls, provider="amap"))
    assert (stopped.status, stopped.json["recorded"]) == (3, 20)
    assert "10003" in stopped.err
    assert len(server.requests) <= 20 + 8
    assert len(replaymap.open(tmp_path / "snap").exchanges) == 20
    quota.release(100)
    assert cli(*command(server, urls, provider="amap")).status == 0
    assert sorted(map(int, paid)) == list(range(60))
    assert KEY.encode() not in stored_bytes(tmp_path / "snap") + repr(stopped).encode()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_run_resumes_without_paying_again(cli, upstream, command, stop):
    reached, released = threading.Event(), threading.Event()

    def answer(request):
        if request.params["q"] == "10":
            reached.set()
            released.wait()
        return NOTHING

    server = upstream(answer)
    arguments = command(server, 30, "--concurrency", 1)
    with subprocess.Popen([sys.executable, "-m", "replaymap", *map(str, arguments)]) as process:
        assert reached.wait(60)
        process.send_signal(stop)
        if stop == signal.SIGKILL:
            process.wait()
        released.set()
    assert process.returncode != 0
    result = cli(*arguments).json
    assert result["recorded"] + result["known"] == 30
    twice = [text for text, count in Counter(asked(server)).items() if count > 1]
    assert twice == (["10"] if stop == signal.SIGKILL else [])


def run(snapshot, server, count, **options):
    live = LiveOptions({"nominatim": server.url}, attempts=1, rate=options.pop("rate", None))
    return record(snapshot, [Job(Request(search(n))) for n in range(count)], live, **options)


@pytest.mark.parametrize("reply", [None, Reply(503, {}, b"down")], ids=["hangs up", "503"])
def test_a_dead_upstream_is_not_asked_for_every_line(upstream, tmp_path, reply):
    server = upstream(lambda request: reply)
    result = run(tmp_path / "snap", server, 500)
    assert list(result.stopped) == ["nominatim"]
    assert (result.failed + result.left, result.version) == (500, None)
    assert len(server.requests) <= 9


def test_a_missing_key_names_its_variable_and_the_others_go_on(cli, upstream, command):
    server = upstream(lambda request: NOTHING)
    result = cli(*command(server, [GEOCODE, search("a")]))
    assert (result.status, result.json["recorded"]) == (3, 1)
    assert "set GOOGLE_MAPS_API_KEY" in result.err


def test_requests_that_always_fail_do_not_block_the_others(upstream, tmp_path):
    server = upstream(lambda request: NOTHING if len(request.params["q"]) > 1 else None)
    result = run(tmp_path / "snap", server, 40)
    assert (result.recorded, result.failed, result.stopped) == (30, 10, {})


def test_requests_overlap_up_to_the_concurrency(upstream, tmp_path):
    together = threading.Barrier(4, timeout=60)
    server = upstream(lambda request: (together.wait(), NOTHING)[1])
    assert run(tmp_path / "snap", server, 12, concurrency=4).recorded == 12


def test_pages_are_followed_when_asked(cli, upstream, command):
    def answer(request):
        page = int(request.params.get("pagetoken", 0)) + 1
        return Reply.of_json({"status": "OK", "results": [], "next_page_token": str(page)})

    server = upstream(answer)
    url = f"https://maps.googleapis.com/maps/api/place/textsearch/json?query=x&key={KEY}"
    assert cli(*command(server, [url], provider="google")).json["recorded"] == 1
    assert cli(*command(server, [url], "--pages", 3, provider="google")).json["recorded"] == 2
    assert [request.params.get("pagetoken") for request in server.requests] == [None, "1", "2"]
    assert {request.params["key"] for request in server.requests} == {KEY}


def test_a_page_token_that_expired_between_runs_is_renewed(cli, upstream, command, no_sleep):
    today = "monday"

    def answer(request):
        if (token := request.params.get("pagetoken")) is None:
            return Reply.of_json({"status": "OK", "results": [], "next_page_token": today})
        return Reply.of_json(
            {"status": "OK" if token == today else "INVALID_REQUEST", "results": []}
        )

    url = f"https://maps.googleapis.com/maps/api/place/textsearch/json?query=x&key={KEY}"
    arguments = command(server := upstream(answer), [url], "--pages", 2, provider="google")
    assert cli(*arguments, "--budget", 1).json["left"] == 1
    today = "tuesday"
    result = cli(*arguments)
    assert (result.status, result.json["recorded"], result.json["known"]) == (0, 2, 0)
    assert server.requests[-1].params["pagetoken"] == "tuesday"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "is empty"),
        ([search("a"), f"restapi.amap.com/v3?key={KEY}"], "line 2: expected a URL"),
        ([search("a"), '{"url": "https://exa'], "line 2: not a line of a miss log"),
    ],
)
def test_a_bad_list_is_refused_before_anything_is_paid(cli, upstream, command, lines, cause):
    server = upstream(lambda request: NOTHING)
    result = cli(*command(server, lines))
    assert result.refuses(cause)
    assert KEY not in result.err
    assert not server.requests


@pytest.mark.live
def test_a_real_nominatim_is_recorded(cli, data, nominatim, tmp_path):
    url = nominatim(data / "osm/helsinki-2019.osm.pbf")
    (tmp_path / "urls.txt").write_text(search("Kiasma") + "\n" + search("Espresso House&limit=2"))
    flags = ("--requests", tmp_path / "urls.txt", "--upstream", f"nominatim={url}", "--pages", 2)
    assert cli("record", tmp_path / "snap", *flags, "--json").json["recorded"] == 3
    names = Counter(place.name for place in replaymap.open(tmp_path / "snap").places)
    assert (names["Kiasma"], names["Espresso House"]) == (1, 4)


def test_urls_that_differ_only_in_a_token_are_each_recorded(cli, upstream, command):
    urls = [f"https://example.org/?token={token}" for token in ("a1b2c3d4e5", "z9y8x7w6v5")]
    server = upstream(lambda request: NOTHING)
    assert cli(*command(server, urls, provider="web")).json["recorded"] == 2
