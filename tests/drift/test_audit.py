import json
import time

import pytest

from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Lookup, Search
from replaymap.core.records import Exchange
from replaymap.drift.audit import audit
from replaymap.drift.caller import Caller
from replaymap.drift.plan import AuditScope, plan_audit
from replaymap.ingest.plans import Job
from replaymap.ingest.recording import record
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot
from tests.drift.town import METRE, Scripted, Town, found, store


@pytest.fixture
def town(tmp_path):
    town = Town()
    town.snap = town.record(tmp_path / "snap")
    return town


@pytest.fixture
def drift(town, cli, upstream):
    """Runs `drift` against the town. Its `server` can be given another `answer`."""

    def run(*flags):
        return cli("drift", town.snap, "--upstream", f"nominatim={run.server.url}", *flags)

    run.server = upstream(town.over_http)
    return run


@pytest.mark.slow
def test_exit_status_follows_the_rate(town, drift):
    assert drift().status == 0
    town.edit(0, name="Cafe Anew")
    result = drift("--json")
    assert result.status == 1
    assert [result.json[key] for key in ("checked", "drifted", "unreachable")] == [10, 1, 0]
    (change,) = result.json["changes"]
    assert (change["url"], change["kinds"]) == (town.search("Cafe A").url, ["renamed"])
    assert "renamed  Cafe A  now Cafe Anew" in drift().out
    assert [drift("--fail-above", rate).status for rate in ("0.09", "0.1", "10%")] == [1, 0, 0]


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_refusal_is_unreachable_and_outranks_drift(town, drift, status):
    town.edit(0, name="Cafe Anew")
    drift.server.answer = lambda request: (
        town.over_http(request) if "Cafe+A" in request.url else Reply.of_error(status, "No")
    )
    result = drift("--json", "--fail-above", "1")
    assert (result.status, result.json["checked"] + result.json["unreachable"]) == (3, 10)
    assert result.json["drifted"] == result.json["checked"] <= 1


def test_a_server_that_is_down_is_not_asked_for_everything(tmp_path, upstream):
    Town().record(tmp_path, *map(str, range(40)))
    server = upstream(lambda request: None)
    with LiveBackend(LiveOptions({"nominatim": server.url}, attempts=1)) as live:
        done = audit(tmp_path, live)
    assert (done.rate, len(done.unreachable)) == (None, 40)
    assert len(server.requests) < 16


def test_a_failed_lookup_never_makes_a_place_removed_nor_stops_the_audit(town, drift):
    del town.places[:2]
    drift.server.answer = lambda request: (
        Reply.of_error(403, "No") if "/lookup" in request.url else town.over_http(request)
    )
    result = drift("--json")
    assert (result.status, result.json["checked"], result.json["kinds"]) == (3, 10, {"rank": 2})


def test_a_format_that_can_no_longer_be_read_is_schema(town, upstream):
    def renamed_field(request):
        reply = town.over_http(request)
        return Reply(200, reply.headers, reply.body.replace(b"display_name", b"label"))

    with LiveBackend(LiveOptions({"nominatim": upstream(renamed_field).url}, attempts=1)) as live:
        done = audit(town.snap, live)
    assert (done.rate, found(done)) == (1, [("schema", "[].display_name")])


def test_the_cost_is_told_before_and_after(town, drift):
    del town.places[0]
    assert drift("--dry-run", "--json").json["calls"]["planned"] == {"nominatim": 10}
    assert not drift.server.requests
    result = drift()
    assert "takes 10 live calls" in result.err
    assert "Made 12 live calls" in result.out
    assert len(drift.server.requests) == 12


def test_a_public_host_is_asked_at_its_rate_for_scheduled_jobs(town, cli):
    assert cli("drift", town.snap, "--dry-run", "--json").json["least_seconds"] == 150


def test_resuming_pays_only_for_what_is_left(town, drift):
    town.edit(0, name="Cafe Anew")
    first = drift("--budget", 4, "--json")
    assert (first.status, first.json["checked"], first.json["unreachable"]) == (3, 4, 6)
    second = drift("--resume", "--json").json
    assert (second["checked"], second["drifted"], len(drift.server.requests)) == (10, 1, 10)
    assert drift("--resume", "--json").json["calls"]["made"] == {"nominatim": 10}


def test_resuming_asks_again_for_what_was_refused(town, drift):
    drift.server.answer = lambda request: Reply.of_error(400, "Not now")
    assert drift().status == 3
    drift.server.answer = town.over_http
    assert drift("--resume").status == 0


def test_old_replies_are_not_reused_unless_asked(town, drift):
    drift("--budget", 9)
    assert drift("--json").json["calls"]["made"] == {"nominatim": 10}


def test_a_place_is_looked_up_once_however_many_answers_lose_it(tmp_path):
    town = Town()
    town.record(tmp_path, "Cafe", "Cafe A", "afe A")
    del town.places[0]
    done = audit(tmp_path, town)
    assert (len(done.findings), found(done), len(town.asked)) == (3, [("removed", "Cafe A")], 5)


def test_a_place_that_slips_to_the_next_page_is_not_looked_up(tmp_path):
    town = Town("amap")
    first = town.search("Cafe", limit=5)
    second = town.provider.next_page(first, town.send(first))
    store(tmp_path, *((request, town.send(request)) for request in (first, second)))
    town.places[4:6] = town.places[5:3:-1]
    done = audit(tmp_path, town)
    assert (len(done.checked), done.kinds, done.calls) == (1, {"rank": 1}, {"amap": 2})


def test_limits_choose_what_is_checked(town, drift):
    amap, request = Town("amap"), town.search("Cafe")
    amap.record(town.snap, "Cafe")
    store(town.snap, (request, town.send(request)), recorded_at=time.time())

    def planned(*flags):
        return drift("--dry-run", "--json", *flags).json["calls"]["planned"]

    assert planned() == {"amap": 1, "nominatim": 11}
    assert planned("--provider", "amap") == {"amap": 1}
    assert planned("--older-than", 1) == {"amap": 1, "nominatim": 10}
    box = f"116,39,117,{39.9 + 400 * METRE}"
    assert planned("--area", box, "--provider", "nominatim") == {"nominatim": 3}
    sampled = drift("--sample", 4, "--provider", "nominatim", "--json").json
    assert (sampled["checked"], sampled["population"], sampled["rate"]) == (4, 11, 0)
    assert sampled["interval"][1] > 0.3


@pytest.mark.slow
def test_a_sample_of_a_large_snapshot_reads_few_replies_and_keeps_its_shares(town, monkeypatch):
    nominatim, reads = town.provider, []
    searches = [town.search(f"Cafe {number}") for number in range(3000)]
    lookups = [nominatim.write_request(Lookup((f"osm:N{number}",))) for number in range(990)]
    empty = Reply.of_json([])
    commit(town.snap, [nominatim.exchange(one, empty, None) for one in searches + lookups])
    monkeypatch.setattr(type(nominatim), "read_reply", lambda *arguments: reads.append(1))
    plan = plan_audit(open_snapshot(town.snap), AuditScope(sample=400))
    assert (plan.population, len(set(plan.requests)), len(reads)) == (4000, 400, 2000)
    assert sum(audited.endpoint.endswith("lookup") for audited in plan.requests) == 99


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--provider", "google"), "nothing to audit"),
        (("--provider", "bing"), "no provider is called"),
        (("--fail-above", "5"), "from 0 to 1"),
        (("--fail-above", "nan"), "from 0 to 1"),
        (("--save", "a b"), "can't be a tag"),
        (("--run", "nowhere"), "not a run"),
        (("--report", "tasks.jsonl"), "must end in .html"),
        (("--geojson", "snapshot.json"), "must end in .geojson"),
    ],
)
def test_bad_input_is_refused_before_any_call(drift, flags, cause):
    assert drift(*flags).refuses(cause)
    assert not drift.server.requests


def test_saving_tags_what_live_said_and_leaves_the_default(town, drift, cli):
    before = open_snapshot(town.snap).version
    town.edit(0, name="Cafe Anew")
    town.edit(1, id="W7")
    del town.places[2]
    drift("--save", "today")
    assert open_snapshot(town.snap).version == before
    saved = f"{town.snap}@today"
    assert {one.key for one in open_snapshot(saved).places} == {one.key for one in town.places}
    assert not audit(saved, town).findings
    places = cli("diff", town.snap, saved, "--json").json["places"]
    assert [places[key] for key in ("added", "removed", "renamed", "reissued")] == [0, 1, 1, 1]


def test_a_refusal_does_not_replace_a_recording(town):
    def answer(request):
        return Reply.of_error(400, "No") if "Cafe+A" in request.url else town.send(request)

    done = audit(town.snap, Scripted(answer), save="today")
    assert (len(done.unreachable), done.saved) == (1, open_snapshot(town.snap).version)


def test_geojson_has_points_and_a_line_for_a_move(town, drift, tmp_path):
    town.edit(0, lat=39.901)
    town.edit(1, name="Cafe Both")
    drift("--geojson", tmp_path / "new" / "changes.geojson")
    moved, renamed = json.loads((tmp_path / "new" / "changes.geojson").read_text())["features"]
    assert moved["geometry"]["coordinates"] == [[116.4, 39.9], [116.4, 39.901]]
    assert (renamed["geometry"]["type"], renamed["properties"]["after"]) == ("Point", "Cafe Both")


def test_a_missing_key_is_unreachable_and_costs_nothing(tmp_path, cli):
    result = cli("drift", Town("amap").record(tmp_path), "--json")
    assert (result.status, result.json["unreachable"], result.json["calls"]["made"]) == (3, 10, {})
    assert "AMAP" in result.err


def test_a_stranger_s_rows_are_not_sent_as_writes_nor_under_a_provider_s_name(town):
    rows = [("web", "DELETE"), ("nominatim", "GET"), ("unheard-of", "GET")]
    url = "https://example.org/a"
    commit(town.snap, [Exchange(name, "a", url=url, method=how, status=200) for name, how in rows])
    assert len(audit(town.snap, town).checked) == len(town.asked) == 10


def test_no_key_reaches_the_checkpoint(tmp_path):
    request = Request("https://example.org/?key=secret-secret")
    live = Scripted(lambda _: Reply(200, {}, b"you sent secret-secret"))
    Caller(live, checkpoint=tmp_path).walk(request)
    (kept,) = tmp_path.rglob("*.reply")
    assert b"secret-secret" not in kept.read_bytes()


@pytest.mark.live
def test_real_nominatim_shows_five_years_of_change_and_none_in_a_moment(data, nominatim, tmp_path):
    old, new = (
        LiveOptions({"nominatim": nominatim(data / "osm" / f"monaco-{year}.osm.pbf")})
        for year in ("2021", "2026-03")
    )
    names = ("Starbuck", "Sweet Therapy", "Les Perles de Monte-Carlo", "casino", "pharmacie")
    record(tmp_path, [Job(Town().provider.write_request(Search(name))) for name in names], old)
    with LiveBackend(old) as same, LiveBackend(new) as later:
        assert audit(tmp_path, same).rate == 0
        changes = found(audit(tmp_path, later))
    assert {("renamed", "Starbuck"), ("removed", "Sweet Therapy")} <= set(changes)
    assert ("removed", "Les Perles de Monte-Carlo") not in changes  # It has a new id.
