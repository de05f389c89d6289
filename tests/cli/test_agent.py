import PIL.Image
import pytest


def test_call_prints_the_text_and_its_source(cli):
    found = cli("call", "demo", "amap_keyword_search", "query=Ateneum", "--json").json
    assert (" name: Ateneum" in found["text"], found["source"]) == (True, "simulated")
    assert cli("call", "demo", "search_web", "query=qzxv", "--json").json["source"] == "miss"


def test_call_saves_a_picture(cli, tmp_path):
    position = ("latitude=60.17", "longitude=24.94")
    assert (
        cli("call", "demo", "google_static_map", *position, "--out", tmp_path / "a.png").status == 0
    )
    with PIL.Image.open(tmp_path / "a.png") as picture:
        assert picture.size == (500, 500)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["teleport"], "no tool is called"),
        (["search"], "needs the argument query"),
        (["search", "Ateneum"], "NAME=VALUE"),
        (["search", "q=Ateneum"], "no argument q"),
        (["amap_static_map", "latitude=100", "longitude=0"], "±90"),
        (["search", "query=Ateneum", "--out", "notes.txt"], "must end in .png"),
        (["MOVE_FORWARD"], "not on its own"),
        (["search", "query=Hotel", "Kämp"], "not 'Kämp': quote a value that has spaces"),
    ],
)
def test_call_refuses_bad_input(cli, arguments, cause):
    assert cli("call", "demo", *arguments).refuses(cause)


def test_tasks_makes_converts_and_never_overwrites(cli, tmp_path):
    make = ("tasks", "demo", "--make", "shops", "--train", 3, "--test", 2, "--out", tmp_path)
    train, test = cli(*make, "--json").json["sets"]
    assert (train["n"], test["n"]) == (3, 2)
    assert cli(*make).refuses("exists")
    convert = ("tasks", test["path"], "--out", tmp_path / "copy/tasks.jsonl")
    assert cli(*convert, "--json").json["sets"][0]["hash"] == test["hash"]
    assert cli(*convert).refuses("exists")


def test_tasks_refuses_more_than_the_snapshot_has_before_it_draws(cli, tmp_path):
    assert cli("tasks", "demo", "--make", "shops", "--test", 10**6, "--out", tmp_path).refuses(
        "only"
    )
    assert not list(tmp_path.iterdir())
    assert cli("tasks", "demo", "--make", "moons", "--out", tmp_path).refuses("towns")


@pytest.mark.slow
def test_a_failed_make_leaves_no_images_and_keeps_earlier_ones(cli, tmp_path):
    make = ("tasks", "demo", "--make", "shops", "--out", tmp_path / "new/out")
    assert cli(*make, "--train", 2, "--test", 10**6).refuses("only")
    assert not list(tmp_path.iterdir())
    assert cli(*make, "--all", 1).status == 0
    before = set(tmp_path.rglob("*"))
    assert cli(*make, "--train", 2, "--test", 10**6).refuses("only")
    assert set(tmp_path.rglob("*")) == before


def test_an_image_is_saved_in_the_format_that_its_name_says(cli, tmp_path):
    position = ("latitude=60.17", "longitude=24.94")
    cli("call", "demo", "google_static_map", *position, "--out", tmp_path / "a.jpg")
    with PIL.Image.open(tmp_path / "a.jpg") as image:
        assert image.format == "JPEG"
