import pytest
from msgspec.structs import replace

from replaymap.core.imagery import Panorama
from replaymap.core.messages import Reply
from replaymap.core.records import Place, Removal
from replaymap.drift.diff import diff
from replaymap.ingest.importing import import_files
from replaymap.snapshot.commit import commit
from tests.drift.town import METRE, Town, found, store


@pytest.fixture
def versions(tmp_path):
    a, b, c, d, e, f, *_ = places = Town().places
    first = commit(tmp_path, places).version
    changes = [
        replace(a, name="Cafe Anew"),
        replace(b, lat=b.lat + 30 * METRE),
        replace(c, lat=c.lat + 20 * METRE, importance=0.5, tags={"phone": "1"}),
        Removal(Place, d.key),
        Removal(Place, e.key),
        replace(e, id="W5", name="CAFÉ E"),
        replace(f, closed=True),
        Place("osm", "N99", "Kiosk", 1, 1, "shop=kiosk"),
    ]
    commit(tmp_path, changes)
    return f"{tmp_path}@{first}", tmp_path


def test_places_are_counted_by_kind(versions, cli):
    result = cli("diff", *versions, "--json")
    assert result.status == 0
    assert result.json["places"] == {
        "added": 1, "removed": 1, "renamed": 2, "moved": 1, "closed": 1, "recategorised": 0,
        "address": 0, "reissued": 1,
    }  # fmt: skip
    assert cli("diff", versions[1], versions[1]).out == "Nothing changed.\n"


@pytest.mark.parametrize("category", ["shop", "shop=kiosk"])
def test_a_category_limits_the_places(versions, category):
    assert found(diff(*versions, categories=[category], named=True)) == [("added", "Kiosk")]


def test_replies_differ_by_meaning_and_not_by_bytes(tmp_path):
    town = Town()
    town.record(tmp_path / "a", "Cafe A", "Cafe B", "Cafe C")
    town.edit(0, name="Cafe Anew")
    town.record(tmp_path / "b", "Cafe A", "Cafe D")
    request = town.search("Cafe B")
    store(tmp_path / "b", (request, Reply(200, {}, b" " + town.send(request).body)))
    counts = diff(tmp_path / "a", tmp_path / "b").counts["exchanges"]
    assert counts == {"added": 1, "removed": 1, "changed": 1}


def test_new_and_rephotographed_panoramas_are_imagery(tmp_path):
    old = Panorama("mapillary", "1", lat=1, lon=1, date="2019")
    commit(tmp_path / "a", [old])
    commit(tmp_path / "b", [replace(old, date="2024"), replace(old, id="2")])
    changes = found(diff(tmp_path / "a", tmp_path / "b"))
    assert changes == [("imagery", "Panorama 1"), ("imagery", "Panorama 2")]


@pytest.mark.slow
def test_monaco_agrees_with_a_count_by_id(data, tmp_path):
    for year in ("2021", "2026-03"):
        import_files(tmp_path / year, [data / "osm" / f"monaco-{year}.osm.pbf"])
    keys = "amenity shop tourism leisure office craft historic healthcare"
    done = diff(tmp_path / "2021", tmp_path / "2026-03", categories=keys.split(), named=True)
    places = done.counts["places"]
    # By id: 295 added, 34 removed of which 8 came back, 49 renamed and 9 moved.
    assert (places["renamed"], places["reissued"]) == (49, 8)
    assert places["added"] == pytest.approx(295 - 8, abs=10)
    assert places["removed"] == pytest.approx(34 - 8, abs=3)
    assert places["moved"] == pytest.approx(9, abs=3)
