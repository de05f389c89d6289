from pathlib import Path

import pytest

from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.core.records import Place
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.geo.point import Point
from replaymap.snapshot.commit import commit

FROZEN = Path(__file__).parents[2] / "eval/runs"
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture
def snapshot(tmp_path):
    places = [Place("amap", "1", SCRIPT, 60.17, 24.94, SCRIPT), Place("amap", "2", "Elm", 10, 20)]
    commit(tmp_path / "snap", places, message=SCRIPT)
    return tmp_path / "snap"


def page_of(cli, snapshot, tasks):
    evaluate(snapshot, Plan(tasks, load_system("minimal")), "baseline", snapshot.parent / "run")
    assert cli("view", snapshot.parent / "run", "--out", snapshot.parent / "run.html").status == 0
    return snapshot.parent / "run.html"


def test_view_writes_one_file_and_never_over_another_kind(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("view", FROZEN / "geoagent", "--json").json == {"page": "geoagent-report.html"}
    assert "data:image/jpeg" in (tmp_path / "geoagent-report.html").read_text()
    assert cli("view", FROZEN / "geoagent", "--out", "results.json").refuses("must end in .html")
    assert cli("view", "absent").refuses("no such folder")


@pytest.mark.live
def test_a_place_named_script_stays_text(cli, browse, snapshot):
    tasks = [
        Task(id=f"{SCRIPT}{n}", clue=clue, point=Point(60.17, 24.94), extra={SCRIPT: clue})
        for n, clue in enumerate(["Elm", SCRIPT] * 3)
    ]
    page = browse(page_of(cli, snapshot, tasks))
    assert "50.00%" in page.inner_text("#results")
    assert page.is_visible("#restricted")
    assert page.locator("#curve polyline").count() == 1
    page.select_option("#order", label="Best first")
    page.click("#list tbody tr")
    assert f"{SCRIPT}: 60.1700, 24.9400" in page.inner_text("#episode")
    assert "simulated" in page.inner_text("#episode .message.user >> nth=1")
    assert page.locator("script").count() == 1


@pytest.mark.live
def test_a_large_run_lists_little_at_first_and_finds_any_episode(cli, browse, snapshot):
    tasks = [Task(id=f"t{n}.", clue="Elm", point=Point(n // 50, n % 50)) for n in range(2500)]
    page = browse(page_of(cli, snapshot, tasks))
    assert page.inner_text("#count") == "2,500 of 2,500"
    assert page.locator("#list tbody tr").count() == 100
    page.eval_on_selector("#list", "list => list.scrollTop = list.scrollHeight")
    page.wait_for_selector("#list tbody tr >> nth=199", state="attached")
    page.fill("#filter", "t2499.")
    page.locator("#map").scroll_into_view_if_needed()
    x, y = page.evaluate("map.pixel(map.markers.at(-1))")
    page.click("#map canvas", position={"x": x, "y": y})
    assert page.inner_text("#episode h2") == "t2499."


@pytest.mark.live
@pytest.mark.parametrize("name", ["geoagent", "thinking-with-map-smolvlm"])
def test_every_episode_of_a_frozen_run_shows_with_its_pictures(cli, browse, tmp_path, name):
    cli("view", FROZEN / name, "--out", tmp_path / "run.html")
    page = browse(tmp_path / "run.html")
    page.wait_for_function("() => document.querySelector('#episode img').naturalWidth > 200")
    for row in page.locator("#list tbody tr").all():
        row.click()
        assert page.locator("#episode .message.assistant").count() >= 1


@pytest.mark.live
def test_a_snapshot_s_page_finds_a_place_named_script(cli, browse, snapshot, tmp_path):
    cli("view", snapshot, "--out", tmp_path / "snap.html")
    page = browse(tmp_path / "snap.html")
    assert "amap 2" in page.inner_text(".stats")
    page.fill("#filter", "<SCRIPT>")
    page.click("#list tr")
    assert (page.inner_text("#count"), page.evaluate("map.picked.title")) == ("1", SCRIPT)
    assert page.locator("script").count() == 1
