"""Real replies to one request, recorded on different dates."""

import pytest
import yaml

from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request
from replaymap.drift.audit import audit
from replaymap.ingest.importing import import_files
from replaymap.snapshot.store import open_snapshot
from tests.drift.town import Scripted, store

REVERSE = "https://nominatim.openstreetmap.org/reverse?format=jsonv2&addressdetails=1&zoom=18"
URLS = {
    "textsearch_sydney": "https://maps.googleapis.com/maps/api/place/textsearch/json?query=x",
    "reverse_paris": f"{REVERSE}&lat=48.86&lon=2.35",
    "reverse_dc": f"{REVERSE}&lat=38.900206&lon=-77.036991&accept-language=en",
}


@pytest.fixture
def pair(data, tmp_path):
    def load(name, date):
        (path,) = data.glob(f"recordings/*/drift/{name}_{date}*")
        if name in URLS:
            return store(tmp_path / date, (Request(URLS[name]), Reply(200, {}, path.read_bytes())))
        import_files(tmp_path / date, [path])
        return tmp_path / date

    return lambda name, a, b: audit(load(name, a), ReplayBackend(load(name, b), strict=True))


def labels(done, kind):
    return [change.label for change in done.changes if change.kind == kind]


@pytest.mark.parametrize("name", ["autocomplete", "nearby_cafe"])
def test_new_references_overnight_are_no_drift(pair, name):
    done = pair(name, "2017-02-06", "2017-02-07")
    assert (len(done.checked), done.findings, done.unreachable) == (1, [], [])


@pytest.mark.parametrize("name", ["search_2025-08-12_x4.yaml", "search_2025-08-15_x2.yaml"])
def test_new_response_times_are_no_drift(name, data, tmp_path):
    path = data / "recordings/tavily/drift" / name
    import_files(tmp_path, [path])
    (kept,) = open_snapshot(tmp_path).exchanges
    bodies = [
        one["response"]["body"]["string"]
        for one in yaml.safe_load(path.read_text())["interactions"]
    ]
    replies = [Reply(200, {}, body.encode()) for body in bodies if body.encode() != kept.body]
    assert replies
    for reply in replies:
        assert audit(tmp_path, Scripted(lambda _, reply=reply: reply)).rate == 0


def test_suggestions_two_years_on_are_all_others_and_none_is_called_removed(pair):
    done = pair("autocomplete", "2017-02-06", "2019")
    assert list(done.kinds) == ["rank"]
    assert sum(change.after == "not listed" for change in done.changes) == 5


def test_pages_are_walked_again_with_new_tokens(pair):
    done = pair("textsearch_3pages", "2017-02-06", "2017-02-07")
    (finding,) = done.findings
    assert (len(done.checked), len(finding.before.places), len(finding.after.places)) == (1, 60, 60)
    assert finding.kinds == ["rank"]


def test_new_coordinates_alone_are_moves(pair):
    assert list(pair("reverse_madrid", "2013", "2014").kinds) == ["moved"]


def test_business_status_is_closed_and_reordered_types_are_nothing(pair):
    done = pair("textsearch_sydney", "2021", "2022")
    assert len(labels(done, "closed")) == 3
    assert sum(change.after == "not listed" for change in done.changes) == 9
    assert not {"recategorised", "schema", "removed"} & set(done.kinds)


def test_another_cafe_replaces_the_first(pair):
    done = pair("reverse_paris", "2018", "2021")
    assert [(change.kind, change.label, change.after) for change in done.changes] == [
        ("rank", "Bistrot Beaubourg", "not listed"),
        ("rank", "Starbucks", "#1"),
    ]


def test_a_new_place_id_is_the_same_node_in_a_new_category(pair):
    # Its address went from "USA" to "United States".
    assert list(pair("reverse_dc", "2018", "2021").kinds) == ["recategorised", "address"]


@pytest.mark.parametrize("dates", [("2024", "2025-08-12"), ("2025-08-12", "2025-08-15")])
def test_one_of_two_web_results_is_replaced(pair, dates):
    done = pair("search", *dates)
    assert len(labels(done, "rank")) == 2
    assert "schema" not in done.kinds
