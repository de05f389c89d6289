import PIL.Image
import pytest

from replaymap.agent.data_gaps import find_gaps
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.task_files import save_tasks
from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Picture
from replaymap.core.messages import Reply
from replaymap.core.queries import MapView
from replaymap.core.records import Page, Place
from replaymap.evaluation.coverage import coverage
from replaymap.geo.point import Point
from replaymap.images import to_jpeg
from replaymap.snapshot.commit import commit

SPOTS = {"Aurora": Point(60.17, 24.94), "Birch": Point(48.85, 2.35), "Cedar": Point(-33.86, 151.21)}
TASKS = [Task(id=name, clue=name, point=point) for name, point in SPOTS.items()]
TASKS.append(Task(id="Dahlia", clue="Dahlia", point=Point(0.5, 0.5)))


@pytest.fixture(scope="module")
def sparse(tmp_path_factory):
    """Three shops. The first has a page and a sharp image, and the second a view from orbit."""
    image = to_jpeg(PIL.Image.new("RGB", (256, 256), "green"))
    rows = [
        *(Place("t", name, name, at.lat, at.lon, "shop=yes") for name, at in SPOTS.items()),
        Page("t", "page", "https://example.org/", "Aurora", "Aurora is a shop."),
        Picture.of_ground("t", MapView(SPOTS["Aurora"], 18, 256, 256, "satellite"), image),
        Picture.of_ground("t", MapView(SPOTS["Birch"], 8, 256, 256, "satellite"), image),
    ]
    commit(folder := tmp_path_factory.mktemp("sparse"), rows)
    return folder


def gaps(backend, *tools, tasks=TASKS):
    system = load_system("minimal", {"tools": tools})
    found = find_gaps(backend, [(task, system) for task in tasks])
    return found and (found.percent, found.by_layer)


def test_a_layer_counts_only_where_its_tool_would_answer(sparse):
    backend = ReplayBackend(sparse)
    assert gaps(backend, "amap_satellite_map") == (75, {"satellite": 75})
    assert gaps(backend, "search_web") == (25, {"pages": 75, "places": 25})
    assert gaps(backend, "search", "google_static_map") == (25, {"places": 25, "roads": 100})
    assert gaps(backend) is None
    supply = coverage(backend.snapshot, TASKS).supply
    assert (supply["satellite"].percent, supply["pages"].percent) == (25, 25)


def test_strict_replay_has_no_data_without_recordings(sparse):
    assert gaps(ReplayBackend(sparse, strict=True), "search") == (100, {"places": 100})


def test_a_drawn_map_counts_where_there_are_streets(backend):
    assert gaps(backend, "google_static_map") == (75, {"roads": 75})


def test_eval_gives_the_share_before_it_plays_and_in_its_results(cli, sparse, upstream, tmp_path):
    save_tasks(TASKS, tmp_path / "t.jsonl")
    command = "eval", sparse, "--tasks", tmp_path / "t.jsonl", "--system", "minimal", "--json"
    model = upstream(lambda request: Reply.of_json({"error": "no"}, status=401))
    unplayed = cli(*command, "--policy", f"openai:m@{model.url}", "--out", tmp_path / "run")
    assert "25% of 4 tasks have no data for the tools in use" in unplayed.err
    played = cli(*command, "--policy", "baseline", "--out", tmp_path / "run").json
    assert played["data"]["no_data"] == {"n": 4, "percent": 25, "by_layer": {"places": 25}}
    assert cli("reproduce", tmp_path / "run", "--json").json["results"] == played
