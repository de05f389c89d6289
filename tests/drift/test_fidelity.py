import pytest

from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer
from replaymap.drift.fidelity import Trial, fidelity
from tests.drift.town import Town


@pytest.fixture
def compare(tmp_path, cli, upstream):
    def run(*texts):
        (tmp_path / "asked").write_text("\n".join(run.town.search(text).url for text in texts))
        flags = "--requests", tmp_path / "asked", "--upstream", f"nominatim={run.server.url}"
        return cli("fidelity", tmp_path / "snap", *flags, "--json")

    run.town = Town()
    run.town.record(tmp_path / "snap", "Cafe")
    run.server = upstream(run.town.over_http)
    return run


def test_silence_agrees_but_earns_nothing_among_the_answered(compare):
    compare.town.add(20, "Kiosk", north_m=50)
    result = compare("Cafe", "Cafe B", "Kiosk", "nothing", "nowhere").json
    assert [result[key] for key in ("n", "agreement", "recorded")] == [4, 0.75, 1]
    assert (result["answered"], result["agreement_answered"]) == (2, 0.5)
    assert result["endpoints"]["nominatim /search"]["agreement"] == 0.75
    (worst,) = result["worst"]
    assert (worst["simulated"], worst["live"]) == (None, "Kiosk (osm:N1020)")


def test_a_refusal_is_no_agreement(compare):
    compare.server.answer = lambda request: Reply.of_error(400, "No")
    result = compare("nothing")
    assert (result.status, result.json["agreement"], result.json["unreachable"]) == (3, None, 1)


def test_no_call_is_paid_for_what_is_never_simulated(compare, tmp_path):
    requests = [Request("https://example.org/"), compare.town.search("Cafe B")]
    done = fidelity(tmp_path / "snap", compare.town, requests)
    assert (done.other, done.calls, done.overall.agreement) == (1, {"nominatim": 1}, 1)


def test_recorded_requests_alone_are_refused(compare):
    assert compare("Cafe").refuses("is recorded")


def test_another_origins_id_for_the_place_agrees_but_a_namesake_does_not():
    town, amap = Town(), Town("amap")
    town.add(20, "Cafe A", north_m=10)
    request, ours = town.search("Cafe A"), Answer((town.places[0],))
    assert Trial(request, ours, Answer((amap.places[0],))).agrees
    assert not Trial(request, ours, Answer((town.places[-1],))).agrees
