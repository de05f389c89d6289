import pytest

from replaymap.core.records import Place
from replaymap.snapshot.commit import commit


@pytest.fixture
def snap(tmp_path):
    folder = tmp_path / "it's [a]=snap*"
    commit(folder, [Place("osm", "N1", "Café\x1b[2J", 60.0, 25.0)], message="First")
    commit(folder, [Place("shops", "1", "Kiosk")], message="Second")
    return folder


def test_info_gives_counts_and_terms(cli, snap):
    info = cli("info", snap, "--json").json
    assert (info["counts"]["places"], info["counts"]["exchanges"]) == (2, 0)
    assert [terms["restricted"] for terms in info["terms"].values()] == [False, True]
    assert "OpenStreetMap contributors" in cli("info", snap).out


def test_log_shows_versions_and_tags_newest_first(cli, snap):
    first = cli("log", snap, "--json").json["versions"][1]["version"]
    assert cli("tag", f"{snap}@{first[:8]}", "paper").status == 0
    second_line, first_line = cli("log", snap).out.splitlines()
    assert (second_line[0], second_line[-6:], first_line[-13:]) == ("*", "Second", "[paper] First")
    assert cli("info", f"{snap}@paper", "--json").json["counts"]["places"] == 1


def test_sql_sees_the_rows_in_force_and_prints_them_harmlessly(cli, snap):
    result = cli("sql", snap, "select origin, lat from places order by key", "--json").json
    assert result == {"columns": ["origin", "lat"], "rows": [["osm", 60.0], ["shops", None]]}
    assert "Café\ufffd[2J" in cli("sql", snap, "select name from places").out
    assert cli("sql", snap, "select count(*) from exchanges", "--json").json["rows"] == [[0]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("selec 1", "syntax error"),
        ("", "one SELECT"),
        (f"from read_text('{__file__}')", "Permission"),
        ("install spatial", "one SELECT"),
    ],
)
def test_sql_refuses_what_is_wrong_or_outside_the_snapshot(cli, snap, query, cause):
    assert cli("sql", snap, query).refuses(cause)


def test_sql_can_not_overwrite_the_snapshot(cli, snap):
    path = str(next(snap.rglob("*.parquet"))).replace("'", "''")
    assert cli("sql", snap, f"copy (select 1) to '{path}' (use_tmp_file false)").status == 2
    assert cli("verify", snap).status == 0


@pytest.mark.parametrize("command", [["info"], ["log"], ["tag", "v1"], ["verify"], ["sql", "1"]])
def test_a_missing_or_empty_folder_gets_one_line(cli, tmp_path, command):
    assert cli(command[0], tmp_path / "typo", *command[1:]).refuses("no such folder")
    assert cli(command[0], tmp_path, *command[1:]).refuses("has no snapshot.json")
    assert not list(tmp_path.iterdir())


def test_a_corrupt_catalogue_or_unknown_tag_gets_one_line(cli, snap):
    assert cli("info", f"{snap}@v9").refuses("'v9' is no tag or version")
    assert cli("tag", snap, "a/b").refuses("can't be a tag")
    (snap / "snapshot.json").write_text("")
    assert cli("info", snap).refuses("snapshot.json is damaged")
