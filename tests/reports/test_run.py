from pathlib import Path

import pytest

from replaymap.agent.policy import ScriptedPolicy
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.core.records import Place
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.runs import open_run
from replaymap.geo.point import Point
from replaymap.reports.run import comparison_page, run_page
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot
from tests.reports.pages import MARKUP, click_map, is_in_view, labels, selection, titles

FROZEN = Path(__file__).parents[2] / "eval/runs"
TOWNS = {
    "Lisbon": Point(38.72, -9.14),
    "Tromsø": Point(69.65, 18.96),
    "São Paulo": Point(-23.55, -46.63),
    MARKUP: Point(-1.29, 36.82),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two worldwide runs. In `a`, a search finds each town but Lisbon. `b` always says Lisbon."""
    folder = tmp_path_factory.mktemp("runs")
    found = list(TOWNS.items())[1:]
    commit(folder / "snap", [Place("amap", name, name, p.lat, p.lon, name) for name, p in found])
    tasks = [
        Task(id=f"{name} 1", clue=name, point=point, city=name, extra={MARKUP: name})
        for name, point in TOWNS.items()
    ]
    plan = Plan(tasks, load_system("minimal"))
    evaluate(folder / "snap", plan, "baseline", folder / "a")
    lisbon = ScriptedPolicy(MARKUP, lambda prompt: f"{MARKUP}\nanswer: 38.72, -9.14")
    evaluate(folder / "snap", plan, lisbon, folder / "b")
    a, b, snapshot = open_run(folder / "a"), open_run(folder / "b"), open_snapshot(folder / "snap")
    (folder / "a.html").write_bytes(run_page(a, snapshot))
    (folder / "both.html").write_bytes(comparison_page(a, b, snapshot))
    for name in ("geoagent", "thinking-with-map-smolvlm"):
        (folder / f"{name}.html").write_bytes(run_page(open_run(FROZEN / name)))
    return folder


def test_view_writes_one_file_and_never_over_another_kind(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("view", FROZEN / "geoagent", "--json").json == {"page": "geoagent-report.html"}
    assert "data:image/jpeg" in (tmp_path / "geoagent-report.html").read_text()
    assert cli("view", FROZEN / "geoagent", "--out", "results.json").refuses("must end in .html")
    assert cli("view", "absent").refuses("no such folder")


def test_view_compares_only_runs_with_tasks_in_common(cli, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("view", folder / "a", folder / "b", "--json").json == {"page": "a-and-b-report.html"}
    assert cli("view", folder / "a", FROZEN / "geoagent").refuses("no task id in common")
    assert cli("view", folder / "snap", folder / "a").refuses("is not a run")


def test_without_its_snapshot_a_page_says_what_its_map_lacks(cli, folder, tmp_path):
    cli("view", folder / "a", "--out", tmp_path / "a.html")
    assert "add --snapshot" in (tmp_path / "a.html").read_text()
    assert 'id="unlocated"' not in (folder / "a.html").read_text()


@pytest.mark.live
def test_the_list_the_map_and_the_episode_stay_in_step(browse, folder):
    page = browse(folder / "a.html")
    assert titles(page) == list(TOWNS)
    assert "Algeria" in labels(page, "country")
    click_map(page, -23.55, -46.63)
    assert selection(page) == "São Paulo"
    assert {"São Paulo", "Santos"} & set(labels(page, "town"))
    assert not is_in_view(page, 38.72, -9.14)

    page.select_option("#order", "worst")
    assert selection(page) == "Lisbon"
    page.fill("#search", "TROMSO")
    assert (titles(page), selection(page)) == (["Tromsø"], "Tromsø")
    assert is_in_view(page, 69.65, 18.96)
    assert not is_in_view(page, 38.72, -9.14)
    page.fill("#search", "nowhere")
    assert (page.inner_text("#detail"), page.locator(".leaflet-tooltip").count()) == ("", 0)

    page.fill("#search", "")
    page.click("#list .row:has-text('São Paulo')")
    assert page.url.endswith(page.get_attribute("#link", "href"))
    page.reload()
    assert (selection(page), page.input_value("#order")) == ("São Paulo", "worst")
    assert is_in_view(page, -23.55, -46.63)


@pytest.mark.live
def test_search_results_are_on_the_map_and_markup_stays_text(browse, folder):
    page = browse(folder / "a.html")
    page.click("#list .row >> nth=3")
    assert page.is_visible("#restricted")
    assert selection(page) == MARKUP
    assert f"search: {MARKUP}" in page.inner_text(".message.assistant >> nth=0")
    assert f"{MARKUP}: -1.2900, 36.8200" in page.inner_text(".message.user >> nth=1")
    page.hover("#map .found")
    assert f"{MARKUP} (turn 2)" in page.locator(".leaflet-tooltip").all_text_contents()
    assert page.locator("img, b:text-is('Elm')").count() == 0


@pytest.mark.live
def test_a_line_to_a_guess_takes_the_short_way_across_the_antimeridian(browse, folder, tmp_path):
    plan = Plan([Task(id="Suva", clue="?", point=Point(-18.14, 178.44))], load_system("minimal"))
    tonga = ScriptedPolicy("tonga", lambda prompt: "answer: -21.14, -175.2")
    evaluate(folder / "snap", plan, tonga, tmp_path / "run")
    (tmp_path / "run.html").write_bytes(run_page(open_run(tmp_path / "run")))
    page = browse(tmp_path / "run.html")
    page.click("#list .row")
    assert is_in_view(page, -18.14, 178.44)
    assert is_in_view(page, -21.14, 360 - 175.2)
    assert not is_in_view(page, -20, 0)
    page.click(".leaflet-tooltip span:text-is('Guess')")
    assert any("alofa" in town for town in labels(page, "town"))


@pytest.mark.live
def test_two_runs_are_compared_with_flipped_tasks_first(browse, folder):
    page = browse(folder / "both.html")
    assert titles(page)[-1] == "Lisbon"
    assert page.locator("#flips .badge").all_inner_texts()[:2] == [
        "only A right: 3",
        "only B right: 1",
    ]
    page.click("#list .row:has-text('Lisbon')")
    assert page.locator(".outcome b").all_inner_texts() == ["A", "B"]
    assert MARKUP in page.inner_text(".episode >> nth=1")
    assert page.locator("#chart polyline").count() == 2
    page.click("#list .row:has-text('São Paulo')")
    page.click(".leaflet-tooltip span:text-is('B')")
    assert "Lisbon" in labels(page, "town")
    assert not is_in_view(page, -23.55, -46.63)


@pytest.mark.live
def test_a_task_on_which_two_runs_agree_comes_after_one_that_flipped(browse, tmp_path):
    runs = (open_run(FROZEN / name) for name in ("geovista", "thinking-with-map"))
    (tmp_path / "both.html").write_bytes(comparison_page(*runs))
    page = browse(tmp_path / "both.html")
    page.evaluate("DATA.tasks.reverse(), explorer.refresh()")
    assert page.locator("#list .badge").all_inner_texts() == ["only B right", *["both right"] * 3]
    assert "measured from a fixed point" in page.inner_text(".outcome >> nth=0")


@pytest.mark.live
def test_a_walk_has_numbered_positions_and_headings_tied_to_its_views(browse, folder):
    page = browse(folder / "geoagent.html")
    page.click("#list .row")
    assert {"Fabianinkatu", "Yliopistonkatu"} & set(labels(page, "street"))
    steps = page.locator(".step span").all()
    assert [step.inner_text() for step in steps] == list("12345678")
    heights = [step.bounding_box()["y"] for step in steps]
    assert heights == sorted(heights, reverse=True)  # It walks north.
    assert "rotate(357deg)" in page.get_attribute(".step i", "style")
    assert "simulated" in page.inner_text(".message.user >> nth=0")

    page.click("#views figure >> nth=4 >> text=facing 357°")
    assert page.inner_text(".step.current") == "5"
    page.click(".step span:text-is('6')")
    assert page.inner_text("#views [aria-current=true] .step-number") == "6"
    page.click("#views img")
    assert page.locator("dialog img").bounding_box()["width"] > 0.9 * page.viewport_size["width"]
    page.keyboard.press("Escape")
    page.wait_for_selector("dialog", state="detached")


@pytest.mark.live
def test_samples_stand_side_by_side_with_the_verifier_s_choice(browse, folder):
    page = browse(folder / "thinking-with-map-smolvlm.html")
    assert page.inner_text("#count") == "1–2 of 2"
    assert "verifier@2" in page.inner_text("#results")
    page.click("#list .row >> nth=1")
    first, second = (card.bounding_box() for card in page.locator("#episodes .episode").all())
    assert first["y"] == second["y"]
    assert page.inner_text(".chosen b") == "Sample 2"
    assert "Chose the answer of sample 2" in page.inner_text(".verifier")
    assert '"lat": "22.233212"' in page.inner_text(".verifier .assistant")
    page.click("#list .row >> nth=0")
    assert "4,609 km" in (outcome := page.inner_text(".chosen .outcome"))
    assert "not in the system's format" in outcome
    assert "no answer" not in outcome


@pytest.fixture(scope="module")
def large_page(folder):
    points = (Point(n // 100 - 10, n % 100) for n in range(5000))
    tasks = [Task(id=f"t{n}.", clue=f"Elm {n}", point=point) for n, point in enumerate(points)]
    policy = ScriptedPolicy("fixed", lambda prompt: f"{prompt.seed} " * 50 + "\nanswer: 5.0, 50.0")
    evaluate(folder / "snap", Plan(tasks, load_system("minimal")), policy, folder / "large")
    (folder / "large.html").write_bytes(run_page(open_run(folder / "large")))
    return folder / "large.html"


@pytest.mark.live
def test_a_run_of_5000_episodes_opens_in_3_s_and_finds_any(browse, tab, large_page):
    # The renderer's processor time, which a busy machine does not stretch as it does the clock.
    session = tab.context.new_cdp_session(tab)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page = browse(large_page)
    metrics = {
        one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]
    }
    session.detach()
    assert 0.01 < metrics["TaskDuration"] < 3
    assert page.inner_text("#count") == "1–50 of 5,000"
    page.click("#next")
    assert "t50." in page.inner_text("#detail small")
    page.fill("#search", "t4999.")
    assert is_in_view(page, 39, 99)
