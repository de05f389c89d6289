import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor

import msgspec
import pytest

import replaymap
from replaymap import Box, Reply, Request
from replaymap.backends.recording import commit_recordings, storable_rows
from replaymap.core.records import Place
from replaymap.errors import SnapshotError
from replaymap.providers.registry import provider_named
from replaymap.snapshot.batches import batch_of
from replaymap.snapshot.commit import commit, commit_journal, set_tag
from replaymap.snapshot.journal import Journal, JournalEntry
from replaymap.snapshot.manifest import Folder
from replaymap.snapshot.shards import encode_shard
from replaymap.snapshot.verify import verify
from tests.support.faults import kills, with_full_disk

WORLD = Box(-90, -180, 90, 180)
PLACES = [Place("osm", f"N{n:03}", f"Shop {n}", n / 10, n / 5) for n in range(300)]
PAID = provider_named("nominatim").exchange(
    Request("https://nominatim.openstreetmap.org/search?q=a"), Reply.of_json([]), 0.0
)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def snap(tmp_path, cache):
    commit(tmp_path / "snap", PLACES[:200])
    return tmp_path / "snap"


def everything(snap):
    return replaymap.open(snap).places.intersecting(WORLD)


def leave(snap, *exchanges):
    journal = Journal(Folder(snap))
    journal.prepare()
    for exchange in exchanges:
        journal.add(JournalEntry(exchange))


def search(text, **fields):
    result = {"osm_type": "node", "osm_id": 1, "display_name": "x", "lat": "1", "lon": "2"}
    request = Request(f"https://nominatim.openstreetmap.org/search?q={text}")
    return provider_named("nominatim").exchange(request, Reply.of_json([result | fields]), 0.0)


def commit_after_journal(snap, rows):
    """As an import does."""
    commit_journal(snap, storable_rows)
    return commit(snap, rows)


@pytest.mark.slow
def test_kill_9_while_the_journal_is_cleared_does_not_bring_earlier_news_back(tmp_path, cache):
    snap = tmp_path / "new"

    def restore():
        shutil.rmtree(snap, ignore_errors=True)
        leave(snap, *(search(n, name=f"Name {n}") for n in range(5)))

    restore()
    final = commit_recordings(snap).version
    for _ in kills(lambda: commit_recordings(snap), restore):
        assert commit_recordings(snap).version == final


@pytest.mark.parametrize("odd", [{"name": 7}, {"place_rank": 2**63}])
def test_an_odd_value_in_one_reply_does_not_block_the_journal(snap, odd):
    leave(snap, search("odd", **odd), PAID)
    commit_recordings(snap)
    assert replaymap.open(snap).counts["exchanges"] == 2


def test_a_first_recording_that_was_killed_is_not_called_worthless(tmp_path, cli):
    leave(tmp_path, PAID)
    assert cli("info", tmp_path).refuses("replies that wait")


def test_a_reply_that_is_refreshed_during_a_commit_waits_for_the_next(snap):
    leave(snap, search("a", name="Old"))
    batch = Journal(Folder(snap)).waiting()
    leave(snap, search("a", name="New"))
    batch.clear()
    commit_recordings(snap)
    assert replaymap.open(snap).places.get("osm:N1").name == "New"


@pytest.mark.slow
def test_kill_9_at_any_step_of_a_commit_leaves_a_whole_version_and_loses_no_reply(snap, tmp_path):
    leave(snap, PAID)
    copy = tmp_path / "copy"

    def restore():
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(snap, copy)

    restore()
    final = commit_after_journal(copy, PLACES[200:]).version
    seen = set()
    for _ in kills(lambda: commit_after_journal(copy, PLACES[200:]), restore):
        assert verify(copy) == []
        counts = replaymap.open(copy).counts
        seen.add((counts["exchanges"], counts["places"]))
        assert commit_after_journal(copy, PLACES[200:]).version == final
        assert not list(copy.rglob("*.partial"))
    assert seen == {(0, 200), (1, 200), (1, 300)}


@pytest.mark.slow
def test_kill_9_during_a_first_commit_or_a_tag_leaves_a_folder_that_works(tmp_path, cache):
    snap = tmp_path / "new"

    def write():
        commit(snap, PLACES[:5])
        set_tag(snap, "v1")

    for _ in kills(write, lambda: shutil.rmtree(snap, ignore_errors=True)):
        write()
        assert everything(f"{snap}@v1") == PLACES[:5]


@pytest.mark.slow
def test_kill_9_while_an_index_is_built_leaves_none_that_is_half_built(snap, cache):
    everything(snap)
    steps = 0
    for _ in kills(lambda: everything(snap), lambda: shutil.rmtree(cache)):
        assert everything(snap) == PLACES[:200]
        steps += 1
    assert steps > 10


@pytest.mark.parametrize("room_bytes", [0, 500, 2_000, 9_000, 17_000])
def test_a_full_disk_fails_cleanly_and_changes_nothing(snap, cache, room_bytes):
    def write_and_read():
        commit(snap, PLACES[200:])
        assert everything(snap) == PLACES

    assert with_full_disk(write_and_read, room_bytes) == 2
    assert everything(snap) in (PLACES[:200], PLACES)
    assert verify(snap) == []
    write_and_read()


@pytest.mark.parametrize("damage", [b"", b"\xff" * 64, None], ids=["cut", "overwritten", "gone"])
def test_a_damaged_index_is_built_again(snap, cache, damage):
    everything(snap)
    for name in [path.relative_to(cache) for path in cache.glob("indexes/*/*")]:
        if damage is None:
            (cache / name).unlink()
        else:
            with (cache / name).open("r+b" if damage else "wb") as file:
                file.write(damage)
        assert everything(snap) == PLACES[:200], name


def test_building_an_index_drops_those_unused_for_a_month(snap, cache, tmp_path):
    commit(tmp_path / "forgotten", PLACES[200:])
    everything(snap)
    used = set(cache.glob("indexes/*"))
    everything(tmp_path / "forgotten")
    before = set(cache.glob("indexes/*"))
    for path in before:
        os.utime(path, (0, time.time() - 31 * 86_400))
    everything(snap)
    commit(tmp_path / "new", PLACES[:1])
    everything(tmp_path / "new")
    assert before & set(cache.glob("indexes/*")) == used != before
    assert everything(tmp_path / "forgotten") == PLACES[200:]


def test_eight_processes_open_a_cold_snapshot_at_once(snap):
    with ProcessPoolExecutor(8) as pool:
        assert list(pool.map(everything, [snap] * 8)) == [PLACES[:200]] * 8


def test_verify_names_any_file_with_one_flipped_bit(snap, cli):
    commit(snap, [PAID, *PLACES[200:]])
    set_tag(snap, "v1")
    leave(snap, PAID)
    files = [*snap.rglob("*.json"), *snap.rglob("*.parquet"), *snap.rglob("*.reply")]
    assert len(files) == 7
    for path in files:
        whole = path.read_bytes()
        for at in {*range(0, len(whole), len(whole) // 25), len(whole) - 1}:
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
            (problem,) = verify(snap)
            assert str(path) in problem
        result = cli("verify", snap)
        assert (result.status, path.name in result.out) == (1, True)
        path.write_bytes(whole)
    assert cli("verify", snap).status == 0


def test_verify_notices_rows_swapped_under_a_versions_id(snap):
    folder = Folder(snap)
    manifest = replaymap.open(snap).manifest
    forged = folder.add_data(encode_shard(Place, batch_of(Place, PLACES[1:201])))
    places = msgspec.structs.replace(manifest.tables["places"], files=(forged,))
    folder.save(msgspec.structs.replace(manifest, tables={"places": places}))
    assert "does not match the rows of places" in verify(snap)[0]


def test_a_damaged_or_missing_table_is_never_read_as_data(snap, cli):
    (path,) = snap.rglob("*.parquet")
    path.write_bytes(path.read_bytes()[:-1] + b"2")
    with pytest.raises(SnapshotError, match="is damaged"):
        everything(snap)
    assert cli("sql", snap, "from places").refuses("is damaged")
    path.unlink()
    assert cli("sql", snap, "from places").refuses("No such file")


def test_a_snapshot_reads_nothing_outside_itself(snap, tmp_path):
    (path,) = snap.rglob("*.parquet")
    path.symlink_to(path.rename(tmp_path / "outside.parquet"))
    with pytest.raises(SnapshotError, match="leads out of the snapshot"):
        everything(snap)


@pytest.mark.parametrize("name", ["journal", "versions", "tables", "tables/exchanges"])
def test_a_commit_touches_nothing_outside_the_snapshot(snap, tmp_path, name):
    leave(other := tmp_path / "other", PAID)
    (outside := other / "journal").joinpath(".a.partial").touch()
    before = set(outside.iterdir())
    shutil.rmtree(snap / name, ignore_errors=True)
    (snap / name).symlink_to(outside)
    with pytest.raises(SnapshotError, match="leads out of the snapshot"):
        commit_after_journal(snap, [PAID])
    assert set(outside.iterdir()) == before


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to(path)])
def test_a_pipe_or_a_loop_in_a_snapshot_is_refused(snap, make):
    (path,) = snap.rglob("*.parquet")
    path.unlink()
    make(path)
    assert str(path) in verify(snap)[0]


def test_a_later_format_asks_for_an_upgrade(snap):
    folder = Folder(snap)
    folder.save(msgspec.structs.replace(folder.catalogue(), format=99))
    with pytest.raises(SnapshotError, match="format 99: upgrade"):
        replaymap.open(snap)


def test_a_read_only_snapshot_and_cache_work_for_another_user(snap, cache, tmp_path):
    everything(snap)
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o555 if path.is_dir() else 0o444)

    def read_as_nobody():
        if os.geteuid() == 0:  # Who would otherwise ignore the modes.
            os.chroot(tmp_path)
            os.chdir("/")
            os.setuid(65534)
            os.environ["REPLAYMAP_CACHE"] = "/cache"
        assert everything("/snap" if os.getuid() == 65534 else snap) == PLACES[:200]

    assert with_full_disk(read_as_nobody, 0) == 0
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o755)
