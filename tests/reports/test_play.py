import base64
import contextlib
import json
import queue
import re
import signal
import subprocess
import sys
import threading

import httpx
import pytest
from PIL import Image

from replaymap.agent.task import Task
from replaymap.agent.task_files import load_tasks
from replaymap.core.records import Place
from replaymap.evaluation.plan import Plan, tailored_system
from replaymap.evaluation.reproduce import reproduce
from replaymap.evaluation.runs import open_run
from replaymap.geo.point import Point
from replaymap.reports.play import play
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot
from tests.reports.pages import LAYOUT_PROBLEMS, MARKUP

SPAWN = Task(id="spawn", panorama="synthetic:a30aef07b4b3f8ea", heading=357, point=Point(60, 25))


@pytest.fixture
def folder(tmp_path):
    """A snapshot, and two tasks whose ids, file names and labels all hold `secret` or `1234`."""
    commit(tmp_path / "snap", [Place("osm", "N1", f"Oak {MARKUP}", 48.85, 2.35)])
    photo = Image.new("RGB", (800, 400), "red")
    photo.paste("blue", (400, 0, 800, 400))
    photo.save(tmp_path / "secret.png")
    rows = [
        {"id": f"secret{n}", "image": "secret.png", "clue": f"Oak {n}", "city": "Secretville"}
        | {"lat": 48.851234, "lon": 2.351234}
        for n in (1, 2)
    ]
    (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


@contextlib.contextmanager
def command(folder):
    """Runs `replaymap play`, and gives the process and a client of its server."""
    arguments = "-m replaymap play snap --tasks tasks.jsonl --system minimal --out run --json"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments.split()], cwd=folder, **pipes) as process:
        try:
            url = next(filter(None, (re.search(r"http\S+", line) for line in process.stderr)))[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield process, client
        finally:
            process.kill()


@contextlib.contextmanager
def playing(snapshot, plan, out):
    """Plays in a thread, which must have finished by the end. Gives the page's URL."""
    urls = queue.Queue()
    arguments = {"args": (open_snapshot(snapshot), plan, out), "kwargs": {"on_ready": urls.put}}
    (thread := threading.Thread(target=play, daemon=True, **arguments)).start()
    yield urls.get(timeout=60)
    thread.join(60)
    assert not thread.is_alive()


@pytest.mark.slow
def test_play_hides_the_label_serves_only_its_own_page_and_resumes(folder):
    with command(folder) as (process, client):
        assert client.base_url.host == "127.0.0.1"
        move = {"step": 1, "answer": "48.85, 2.35"}
        for foreign in ({"origin": "null"}, {"host": "a.test"}, {"sec-fetch-site": "same-site"}):
            assert client.get("state", headers=foreign).status_code == 403
            assert client.post("move", json=move, headers=foreign).status_code == 403
        sent = [client.get(path) for path in ("", "state", "tasks.jsonl")]
        assert sent[1].json()["episode"] == 1
        assert "latitude" in client.post("move", json={"step": 1, "answer": "Paris"}).text
        assert client.post("move", content="[").status_code == 400
        sent += [client.post("move", json=move) for _ in range(2)]  # The second is a double click.
        assert (sent[-1].json()["episode"], sent[-1].json()["turn"]) == (2, 1)
        text = re.sub(r'base64,[^"]+', "", "".join(reply.text for reply in sent))
        assert not re.search("secret|1234", text, re.IGNORECASE)
        process.send_signal(signal.SIGINT)
        process.wait()
        assert "Traceback" not in process.stderr.read()

    with command(folder) as (process, client):
        state = client.get("state").json()
        assert (state["episode"], state["episodes"]) == (2, 2)
        assert client.post("move", json={"step": state["step"]}).json() == {"finished": True}
        assert "Secretville" in client.get("").text
        results = json.load(process.stdout)
    assert (results["model"], results["accuracy"]["500m"]) == ("human", 50)
    assert reproduce(folder / "run", folder / "snap").identical


@pytest.mark.live
@pytest.mark.parametrize(
    ("system", "search", "answer", "box"),
    [
        ("thinking-with-map-google", "google_map_search", "48.85, 2.35", [600, 250, 900, 750]),
        ("geovista", "search_web", "Paris, France", [487, 98, 731, 294]),
    ],
)
def test_a_person_zooms_searches_and_answers(browse, folder, system, search, answer, box):
    plan = Plan(
        load_tasks(folder / "tasks.jsonl")[:1],
        tailored_system(system, {}, f"image_zoom_in_tool,{search}"),
    )
    with playing(folder / "snap", plan, folder / "run") as url:
        page = browse(url)
        page.wait_for_function("() => document.querySelector('.frame img')?.naturalWidth")
        shown = page.get_attribute(".frame img", "src"), page.inner_text(".message pre >> nth=-1")
        photo = page.locator(".frame img").bounding_box()
        for press, x, y in ((page.mouse.down, 0.9, 0.75), (page.mouse.up, 0.6, 0.25)):
            page.mouse.move(photo["x"] + x * photo["width"], photo["y"] + y * photo["height"])
            press()
        page.wait_for_selector(".enlargeable")
        page.fill(f"form[name={search}] input", f"Oak {MARKUP}")
        page.keyboard.press("Enter")
        page.wait_for_selector("text=turn 3 of")
        assert MARKUP in page.inner_text(".message.user >> nth=-1")
        assert page.evaluate(LAYOUT_PROBLEMS) == []
        page.fill("#answer [name=answer]", answer)
        page.click("text=Answer and end the episode")
        page.wait_for_selector("#results")

    [episode] = open_run(folder / "run").episodes()
    opening = episode.turns[0].shown[-1]
    assert base64.b64decode(shown[0].partition(",")[2]) == opening.images[0].content
    assert shown[1] == opening.parts[-1].strip()
    assert episode.turns[0].call.arguments["bbox_2d"] == pytest.approx(box, abs=15)
    red, _, blue = episode.turns[0].observation.images[0].pixels().getpixel((5, 5))
    assert blue > red
    assert episode.stop == "answered"
    assert episode.guess.point.distance_m(Point(48.85, 2.35)) < 2000


@pytest.mark.live
def test_a_person_walks_with_the_keyboard(browse, tmp_path):
    plan = Plan([SPAWN], tailored_system("geoagent", {"max_turns": "3"}))
    with playing("demo", plan, tmp_path / "run") as url:
        page = browse(url)
        page.wait_for_selector("text=turn 1 of")
        page.fill("#answer input", "Helsinki, Finland")
        page.keyboard.press("Enter")
        for turn, key in enumerate(("ArrowUp", "ArrowRight"), 2):
            page.keyboard.press(key)
            page.wait_for_selector(f"text=turn {turn} of")
        assert "You face 87°" in page.inner_text("#conversation")
        assert page.is_visible("#last")
        assert page.evaluate(LAYOUT_PROBLEMS) == []
        page.keyboard.press("ArrowUp")
        page.click("text=Answer and end the episode")
        page.wait_for_selector("#results")
    [episode] = open_run(tmp_path / "run").transcripts
    actions = [turn.call and turn.call.name for turn in episode.turns]
    assert actions == ["MOVE_FORWARD", "ROTATE_RIGHT", None]
    assert {turn.guess.city for turn in episode.turns} == {"Helsinki"}
