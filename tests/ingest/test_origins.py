import pytest

import replaymap

PUBLIC, PRIVATE = "id,name,lat,lon\n1,Library,60,24\n", "id,name,lat,lon\n2,Home,61,25\n"
CC0 = ("--licence", "CC0")


@pytest.fixture
def add(cli, tmp_path):
    def run(name, content, *flags, into="snap"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(content)
        return cli("import", tmp_path / into, path, *flags)

    return run


@pytest.fixture
def shared(tmp_path):
    """The names of the places that an export would keep."""

    def names():
        snapshot = replaymap.open(tmp_path / "snap")
        return {p.name for p in snapshot.places if not snapshot.terms[p.origin].restricted}

    return names


def test_names_that_begin_alike_are_separate_data_sets(add, shared, tmp_path):
    add("poi.helsinki.csv", PUBLIC, *CC0)
    add("poi.tampere.csv", PRIVATE.replace("2,", "1,"))
    keys = {place.key for place in replaymap.open(tmp_path / "snap").places}
    assert keys == {"poi-helsinki:1", "poi-tampere:1"}
    assert shared() == {"Library"}


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("a.csv", PUBLIC, PRIVATE), ("a.jsonl", '{"text": "public"}', '{"text": "private"}')],
)
def test_a_file_of_the_same_name_needs_the_user_s_word(add, name, first, second):
    add(f"public/{name}", first, *CC0)
    assert add(f"private/{name}", second).refuses("add --origin a")
    assert add(f"private/{name}", second, "--origin", "a").status == 0


def test_two_files_of_one_name_are_refused_in_one_import_too(add, cli, tmp_path):
    add("both/a.csv", PUBLIC, into="other")
    add("both/a.tsv", PRIVATE, into="another")
    assert cli("import", tmp_path / "snap", tmp_path / "both").refuses("a.csv has rows")


def test_a_licence_covers_only_the_rows_of_its_file(add, shared):
    add("a.csv", PUBLIC + "2,Home,61,25")
    assert add("a.csv", PUBLIC, *CC0).refuses("other rows")
    assert add("a.csv", PUBLIC, *CC0, "--replace").status == 0
    assert shared() == {"Library"}


def test_a_licence_does_not_reach_another_table_of_the_origin(add):
    add("a.jsonl", '{"text": "private"}')
    assert add("a.csv", PUBLIC, *CC0, "--replace").refuses("other rows")


def test_replacing_rows_does_not_pass_their_licence_on(add, shared):
    add("a.csv", PUBLIC, *CC0)
    add("a.csv", PUBLIC, "--replace")
    assert shared() == {"Library"}
    add("a.csv", PRIVATE, "--replace")
    assert shared() == set()


@pytest.mark.parametrize("out", ["theirs.parquet", "exported"])
def test_someone_s_export_can_not_relicense_an_origin_of_the_same_name(add, cli, tmp_path, out):
    add("a.csv", PUBLIC, *CC0, into="theirs")
    cli("export", tmp_path / "theirs", tmp_path / out)
    add("a.csv", PRIVATE)
    assert cli("import", tmp_path / "snap", tmp_path / out).refuses("of the origin a")


def test_a_file_whose_rows_have_a_known_origin_relicenses_nothing(add, shared):
    add("a.csv", PRIVATE)
    add("a.csv", "fsq_place_id,date_created,name,lat,lon\n1,2020,Open,1,1", *CC0)
    assert shared() == {"Open"}


def test_a_table_that_cites_foursquare_s_ids_is_not_foursquare_s(add, shared):
    add("a.csv", "fsq_place_id,name,lat,lon\n1,Client,1,1")
    assert shared() == set()


def test_a_snapshot_inside_a_folder_is_not_read_as_tables(add, cli, shared, tmp_path):
    add("private.csv", PRIVATE, into="folder/old")
    (tmp_path / "folder/a.csv").write_text(PUBLIC)
    assert "left out 1 snapshots" in cli("import", tmp_path / "snap", tmp_path / "folder", *CC0).err
    assert shared() == {"Library"}


@pytest.mark.parametrize(
    ("licence", "is_restricted"),
    [("CC BY-NC-SA 4.0", True), ("NonCommercial use", True), ("Licence Ouverte", False)],
)
def test_a_non_commercial_licence_is_restricted(cli, tmp_path, licence, is_restricted):
    (tmp_path / "shops.csv").write_text("name,lat,lon\nKahvila,60,24\n")
    cli("import", tmp_path / "s", tmp_path / "shops.csv", "--licence", licence)
    assert (
        cli("info", tmp_path / "s", "--json").json["terms"]["shops"]["restricted"] is is_restricted
    )
