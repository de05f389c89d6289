import pickle
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import replaymap
from replaymap.core.records import Exchange, Place, Removal
from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.geo.point import Box
from replaymap.snapshot import edit
from replaymap.snapshot.commit import commit, commit_as_tag, set_tag
from replaymap.snapshot.sql import run_sql
from replaymap.snapshot.verify import verify

CAFE = Place("osm", "N1", "Café", 60.17, 24.94, names={"name:sv": "Kafé"}, tags={"phone": "1"})
BAR = Place("osm", "N2", "Bar", 0, 0, extent=Box(-1, 179, 1, -179))


def exchange(body, **fields):
    return Exchange("nominatim", "GET /search?q=a", status=200, body=body, **{"url": "u"} | fields)


def test_rows_come_back_as_they_went_in(tmp_path):
    commit(tmp_path, [CAFE, BAR, exchange(b"\xff\x00")])
    snapshot = replaymap.open(tmp_path)
    assert sorted(snapshot.places, key=lambda place: place.id) == [CAFE, BAR]
    assert snapshot.exchanges.get("nominatim:GET /search?q=a").body == b"\xff\x00"
    assert snapshot.terms["osm"].licence == "ODbL 1.0"
    assert verify(tmp_path) == []


def test_the_id_of_given_rows_never_changes(tmp_path):
    assert (
        commit(tmp_path, [CAFE, BAR, exchange(b"[]")]).version == "adbd8ee024aaa312d98c02a37cb2ff39"
    )


def test_the_id_ignores_history_times_and_spelling(tmp_path):
    commit(tmp_path / "a", [BAR, exchange(b"old"), Place("osm", "N3", "Gone")])
    commit(tmp_path / "a", [CAFE, Removal(Place, "osm:N3")])
    stepwise = commit(tmp_path / "a", [exchange(b"new", recorded_at=1.0, url="v")])
    assert stepwise.version == commit(tmp_path / "b", [exchange(b"new"), CAFE, BAR]).version


def test_the_id_covers_the_order_of_an_address(tmp_path):
    parts = [("road", "Main St"), ("city", "Ely")]
    one, other = (Place("osm", "N1", address=dict(order)) for order in (parts, parts[::-1]))
    assert commit(tmp_path / "a", [one]).version != commit(tmp_path / "b", [other]).version


def test_a_commit_that_changes_nothing_makes_no_version_and_no_file(tmp_path):
    first = commit(tmp_path, [CAFE, exchange(b"[]", recorded_at=1.0)])
    files = set(tmp_path.rglob("*"))
    again = commit(tmp_path, [CAFE, exchange(b"[]", recorded_at=2.0), Removal(Place, "osm:N9")])
    assert (again.version, again.changed) == (first.version, False)
    assert set(tmp_path.rglob("*")) == files


def test_terms_can_be_given_later_for_the_same_rows(tmp_path):
    shop, terms = Place("shops", "1", "Kiosk"), Terms("A city", "CC0")
    first = commit(tmp_path, [shop])
    assert replaymap.open(tmp_path).terms["shops"].restricted
    assert commit(tmp_path, [shop], terms={"shops": terms}).version == first.version
    commit(tmp_path, [CAFE])
    assert replaymap.open(tmp_path).terms["shops"] == terms


def test_a_new_version_writes_only_what_is_new(tmp_path):
    commit(tmp_path, [CAFE])
    commit(tmp_path, [CAFE, BAR])
    assert [file.rows for file in replaymap.open(tmp_path).manifest.tables["places"].files] == [
        1,
        1,
    ]


def test_the_latest_place_wins_and_keeps_the_fields_that_it_lacks(tmp_path):
    commit(tmp_path, [CAFE])
    commit(tmp_path, [Place("osm", "N1", "Kahvila", lon=0.0, lat=0.0, tags={"website": "w"})])
    assert replaymap.open(tmp_path).places.get("osm:N1") == Place(
        "osm", "N1", "Kahvila", 0.0, 0.0, names=CAFE.names, tags={"phone": "1", "website": "w"}
    )


def test_a_brief_reply_keeps_an_address_and_a_move_leaves_the_outline(tmp_path):
    where = {"address": {"road": "Main St", "city": "Ely"}, "address_line": "Main St, Ely, UK"}
    full = Place("google", "a", "Mall", 0, 0, extent=Box(-1, -1, 1, 1), geometry=b"wkb", **where)

    def after(**fields):
        commit(tmp_path, [full, Place("google", "a", **fields)])
        return replaymap.open(tmp_path).places.get("google:a")

    assert after(address={"city": "Ely"}, address_line="Main St, Ely") == full
    moved = after(lat=5, lon=5, address={"road": "High St"}, address_line="High St")
    assert (moved.address, moved.address_line) == ({"road": "High St"}, "High St")
    assert (moved.bounds, moved.geometry) == (Box(5, 5, 5, 5), b"")


def test_replace_drops_what_the_origin_no_longer_has_and_spares_other_origins(tmp_path):
    town, bare = Place("geonames", "1", "Espoo"), Place("osm", "N1", "Café")
    commit(tmp_path, [CAFE, BAR, town])
    commit(tmp_path, [bare], replace=True)
    assert sorted(replaymap.open(tmp_path).places, key=lambda place: place.key) == [town, bare]


def test_an_open_snapshot_stays_on_its_version_also_in_another_process(tmp_path):
    commit(tmp_path, [CAFE])
    snapshot = replaymap.open(tmp_path)
    commit(tmp_path, [BAR])
    assert list(snapshot.places) == list(pickle.loads(pickle.dumps(snapshot)).places) == [CAFE]


def test_tags_and_id_prefixes_open_old_versions(tmp_path):
    first = commit(tmp_path, [CAFE]).version
    set_tag(tmp_path, "v1")
    second = commit(tmp_path, [BAR]).version
    assert replaymap.open(f"{tmp_path}@v1").version == first
    assert replaymap.open(f"{tmp_path}@{first[:8]}").version == first
    with pytest.raises(InputError, match="already names"):
        set_tag(tmp_path, "v1")
    assert set_tag(tmp_path, "v1", move=True) == second


def test_a_tagged_commit_leaves_the_default_version_alone(tmp_path):
    head = commit(tmp_path, [CAFE, BAR]).version
    commit_as_tag(tmp_path, [Removal(Place, BAR.key)], tag="live", message="Audit")
    assert replaymap.open(tmp_path).version == head
    assert list(replaymap.open(f"{tmp_path}@live").places) == [CAFE]


def test_going_back_to_earlier_rows_goes_back_to_the_earlier_version(tmp_path):
    first = commit(tmp_path, [CAFE]).version
    commit(tmp_path, [BAR])
    assert commit(tmp_path, [Removal(Place, BAR.key)]).version == first
    assert replaymap.open(tmp_path).version == first


def test_a_failed_import_changes_nothing(tmp_path):
    def broken():
        yield BAR
        raise InputError("line 2 is bad")

    head = commit(tmp_path, [CAFE]).version
    with pytest.raises(InputError):
        commit(tmp_path, broken())
    assert replaymap.open(tmp_path).version == head


@pytest.mark.parametrize(("name", "cause"), [("demo", "embedded"), ("x@v1", "never change")])
def test_what_can_not_be_written_to_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        commit(name, [CAFE])


def test_a_folder_of_other_things_is_not_made_a_snapshot(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="neither a snapshot nor empty"):
        commit(tmp_path, [CAFE])


@pytest.mark.slow
def test_writers_at_once_lose_nothing(tmp_path):
    places = [Place("osm", f"N{n}", f"Shop {n}") for n in range(12)]
    with ProcessPoolExecutor(4) as pool:
        list(pool.map(commit, [tmp_path] * 12, [[place] for place in places]))
    assert {place.name for place in replaymap.open(tmp_path).places} == {p.name for p in places}
    assert verify(tmp_path) == []


def test_plain_duckdb_reads_the_files(tmp_path):
    commit(tmp_path, [CAFE])
    query = f"select name, names['name:sv'] from '{tmp_path}/tables/places/*.parquet'"
    assert duckdb.connect().sql(query).fetchall() == [("Café", "Kafé")]


changes = st.lists(st.tuples(st.integers(0, 7), st.sampled_from(["a", "b", None])), max_size=8)


@settings(max_examples=25)
@given(st.lists(changes, min_size=1, max_size=5))
@pytest.mark.slow
def test_any_history_reads_like_a_dict_through_indexes_and_sql(history):
    expected = {}
    with tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as patch:
        patch.setattr(edit, "FILE_ROWS", 3)
        for batch in history:
            rows = [
                Place("osm", str(n), name, float(n), 0.0) if name else Removal(Place, f"osm:{n}")
                for n, name in batch
            ]
            expected |= {row.key: row for row in rows}
            version = commit(Path(root, "a"), rows).version
        kept = [row for _, row in sorted(expected.items()) if isinstance(row, Place)]
        snapshot = replaymap.open(Path(root, "a"))
        assert commit(Path(root, "b"), kept).version == version
        assert list(snapshot.places) == list(replaymap.open(Path(root, "b")).places)
        assert snapshot.places.intersecting(Box(-90, -180, 90, 180)) == kept
        assert len(snapshot.places) == len(kept)
        in_sql = run_sql(snapshot, "select key, name from places order by key")[1]
        assert in_sql == [(row.key, row.name) for row in kept]


def test_a_commits_files_share_one_index_which_a_small_commit_leaves_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("replaymap.snapshot.edit.FILE_ROWS", 10)
    commit(tmp_path, [Place("shops", str(number), "Kiosk") for number in range(91)])
    (whole,) = replaymap.open(tmp_path).places.segments
    commit(tmp_path, [CAFE])
    small, large = replaymap.open(tmp_path).places.segments
    assert (len(small.hashes), len(large.hashes), large.name) == (1, 91, whole.name)
