import asyncio
import base64
import contextlib
import functools
import gc
import json
import os
import subprocess
import weakref
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import replaymap
from replaymap.agent.policy import ScriptedPolicy
from replaymap.backends import sessions
from replaymap.backends.asgi import App
from replaymap.core.messages import Reply
from replaymap.integrations.openenv import Session
from tests.support.examples import GUIDES, blocks

SYSTEM = "thinking-with-map-google"
ANSWER = '{"lat": 60.17, "lon": 24.94, "city": "Helsinki", "country": "Finland"}'
OWN_PARTS = '''
import threading
import replaymap

everyone = threading.Barrier(40, timeout=20)

@replaymap.tool
def meet() -> str:
    """Waits for the others."""
    everyone.wait()
    return "all here"

def fussy(episode, task):
    everyone.wait()
    if "crash" in episode.reply:
        raise KeyError(task.city)
    return 7.0
'''


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


LOOK = call("google_static_map", latitude=60.17, longitude=24.94)


def client_of(session):
    """A session in this process, as a function from a message to its answer's data."""
    return lambda kind, **data: json.loads(session(json.dumps({"type": kind, "data": data})))[
        "data"
    ]


def ask(socket, kind, **data):
    socket.send(json.dumps({"type": kind, "data": data}))
    return json.loads(socket.recv(timeout=120))["data"]


def socket_of(server, **options):
    return connect(f"ws{server.url.removeprefix('http')}/ws", max_size=None, **options)


def images_in(messages):
    parts = [p for m in messages if isinstance(m["content"], list) for p in m["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [base64.b64decode(url.partition(",")[2]) for url in urls]


@pytest.fixture
def session(shop):
    return Session(replaymap.Plan([shop], SYSTEM), replaymap.ReplayBackend("demo"))


@pytest.fixture
def clues(tmp_path):
    (path := tmp_path / "clues.csv").write_text(
        "clue,lat,lon,city\nAteneum,60.17,24.94,Secretville"
    )
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "kind", "replies"),
    [
        # The trailing comma is read under the protocol `fair`, and not under the system's own.
        (SYSTEM, "shops", [LOOK, call("google_search"), ANSWER.replace("}", ",}")]),
        ("minimal", "shops", ["search: Ateneum"] * 3),
        (
            "geoagent",
            "spawns",
            [
                json.dumps({"guess": {"city": "Helsinki", "country": "Finland"}, "action": action})
                for action in ("MOVE_FORWARD", "ROTATE:90", "GUESS")
            ],
        ),
    ],
)
def test_an_episode_is_the_one_that_eval_plays(cli, serve, tmp_path, system, kind, replies):
    made = cli("tasks", "demo", "--make", kind, "--train", 2, "--test", 1, "--out", tmp_path)
    assert made.status == 0
    task, prompts = replaymap.load_tasks(tmp_path / "train.jsonl")[1], []
    policy = ScriptedPolicy("script", lambda p: prompts.append(p) or replies[len(prompts) - 1])
    replaymap.evaluate("demo", replaymap.Plan([task], system, seed=3), policy, tmp_path / "run")
    evaluated = json.loads((tmp_path / "run/episodes.jsonl").read_text())

    server = serve("demo", "--system", system, "--tasks", tmp_path / "train.jsonl")
    with socket_of(server) as socket:
        results = [ask(socket, "reset", index=1, seed=3)]
        results += [ask(socket, "step", reply=reply) for reply in replies]
        state = ask(socket, "state")
    *before, last = results
    assert (last["done"], last["reward"]) == (True, evaluated["reward"])
    assert last["observation"]["episode"] == evaluated
    assert (evaluated["reward"] > 0) == (system != "minimal")
    assert state == {"episode_id": None, "step_count": 3, "num_tasks": 2}
    for result, prompt in zip(before, prompts, strict=True):
        seen = result["observation"]
        assert (result["done"], result["reward"], [*seen]) == (
            False,
            None,
            ["messages", "sampling"],
        )
        assert [m["role"] for m in seen["messages"]] == [m.role for m in prompt.messages]
        shown = [image.content for message in prompt.messages for image in message.images]
        assert images_in(seen["messages"]) == shown != []
        assert seen["sampling"]["seed"] == prompt.seed
    secrets = (task.id, task.image, task.panorama, str(task.point.lat), str(task.point.lon))
    assert [secret for secret in secrets if secret and secret in json.dumps(before)] == []


def test_a_native_system_has_its_tools_for_a_template_or_a_server(shop):
    system = replaymap.load_system(SYSTEM, {"syntax": "native"})
    send = client_of(Session(replaymap.Plan([shop], system), replaymap.ReplayBackend("demo")))
    tools = send("reset")["observation"]["tools"]
    assert [tool["function"]["name"] for tool in tools] == [*system.tool_keys]

    xml = "<tool_call><function=google_search><parameter=query>Ateneum</parameter></function>"
    *_, reply, result = send("step", reply=xml)["observation"]["messages"]
    assert (reply["content"], result["role"], "Ateneum" in result["content"]) == (xml, "tool", True)

    send("reset")
    function = {"name": "google_search", "arguments": '{"query": "Ateneum"}'}
    message = {"reasoning": "A museum.", "tool_calls": [{"function": function}]}
    completion = {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
    *_, reply, same = send("step", completion=completion)["observation"]["messages"]
    assert (reply["reasoning"], reply["tool_calls"][0]["function"]) == ("A museum.", function)
    assert same == result | {"tool_call_id": reply["tool_calls"][0]["id"]}


@pytest.mark.parametrize(
    ("action", "stop"),
    [
        ({"reply": f"{ANSWER}\ud83d", "metadata": {}}, "answered"),
        ({"reply": ANSWER, "truncated": True}, "token_limit"),
        ({"completion": {"choices": [{"finish_reason": "content_filter"}]}}, "refused"),
    ],
)
def test_an_action_says_how_a_reply_ended(session, action, stop):
    send = client_of(session)
    send("reset")
    assert send("step", **action)["observation"]["episode"]["stop"] == stop
    assert "reset first" in send("step", reply=ANSWER)["message"]


def test_a_seed_picks_a_task():
    tasks = [replaymap.Task(id=str(n), clue=f"Shop {n}") for n in range(3)]
    send = client_of(Session(replaymap.Plan(tasks, "minimal"), replaymap.ReplayBackend("demo")))
    picks = [str(send("reset", seed=n % 20)["observation"]["messages"]) for n in range(40)]
    assert (picks[:20], len({*picks})) == (picks[20:], 3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("{", "must be JSON"),
        (b"\xff", "must be JSON"),
        pytest.param("[" * 100_000, "must be JSON", id="deep"),
        pytest.param(" " * (2**20 + 1), "at most 1,048,576 characters", id="large"),
        ("[]", "Expected `object`"),
        ('{"type": "mcp"}', "Invalid enum value 'mcp'"),
        ('{"type": "reset", "data": {"index": 1}}', "`index` is at most 0"),
        ('{"type": "reset", "data": {"index": -1}}', ">= 0"),
        ('{"type": "reset", "data": {"\\ud83d": 0}}', "the fields are index, seed"),
        ('{"type": "step", "data": {"text": ""}}', "unknown field `text` (the fields are reply"),
        ('{"type": "step", "data": {"reply": 1}}', "Expected `str | null`"),
        ('{"type": "step"}', "either a `reply` or a `completion`"),
        ('{"type": "step", "data": {"completion": {"error": "overloaded"}}}', "overloaded"),
    ],
)
def test_a_bad_message_is_explained_and_the_episode_goes_on(session, message, cause):
    send = client_of(session)
    send("reset")
    answer = json.loads(session(message))
    assert (answer["type"], answer["data"]["code"]) == ("error", "VALIDATION_ERROR")
    assert cause in answer["data"]["message"]
    assert send("step", reply=ANSWER)["reward"] > 0


@pytest.mark.slow
def test_episodes_run_at_once_with_a_users_own_tool_and_reward(serve, clues, tmp_path):
    (tmp_path / "own.py").write_text(OWN_PARTS)
    (system := tmp_path / "own.toml").write_text(
        'base = "minimal"\ntools = ["own:meet"]\nreward = "own:fussy"'
    )
    server = serve("demo", "--system", system, "--tasks", clues)
    log = ThreadPoolExecutor(1).submit(server.stderr.read)  # A full pipe would stall the server.

    def play(last_reply):
        with socket_of(server) as socket:
            ask(socket, "reset")
            met = ask(socket, "step", reply="meet:")["observation"]["messages"][-1]["content"]
            return met, ask(socket, "step", reply=last_reply)

    # The tool, and then the reward, returns only once all forty episodes are inside it.
    with ThreadPoolExecutor(40) as pool:
        (_, crashed), *others = pool.map(play, ["crash"] + ["answer: 1, 1"] * 39)
    assert {(met, result["reward"]) for met, result in others} == {("all here", 7)}
    assert crashed == {
        "message": "the episode failed with KeyError: see the server's log",
        "code": "EXECUTION_ERROR",
    }
    server.stop()
    assert "KeyError: 'Secretville'" in log.result()


@pytest.mark.parametrize("client", ["leaves", "leaves in a step", "falls silent", "stops reading"])
def test_an_abandoned_session_is_freed(shop, monkeypatch, client):
    monkeypatch.setattr(sessions, "IDLE_S", 0.3)
    events = [
        {"type": "websocket.connect"},
        {"type": "websocket.receive", "text": '{"type": "reset"}'},
        *[{"type": "websocket.disconnect"}] * (client == "leaves"),
    ]
    opened, sent = weakref.WeakSet(), []

    def open_session(backend):
        opened.add(session := Session(replaymap.Plan([shop], SYSTEM), backend))
        return session

    async def receive():
        return events.pop(0) if events else await asyncio.Future()

    async def send(event):
        sent.append((event["type"], len(opened)))
        if event["type"] != "websocket.accept" and client == "leaves in a step":
            raise ConnectionError
        if event["type"] != "websocket.accept" and client == "stops reading":
            await asyncio.Future()

    app = App(replaymap.ReplayBackend("demo"), open_session=open_session)
    scope = {"type": "websocket", "path": "/ws", "headers": []}
    asyncio.run(asyncio.wait_for(app(scope, receive, send), 30))
    assert sent[0] == ("websocket.accept", 1)
    assert (sent[-1][0] == "websocket.close") == (client in ("falls silent", "stops reading"))
    gc.collect()
    assert not opened


@pytest.mark.slow
def test_the_server_describes_itself_and_keeps_its_limits(serve, clues):
    server = serve("demo", "--system", "minimal", "--tasks", clues, "--workers", 2)
    get = functools.partial(httpx.get, timeout=30)
    assert server.url.startswith("http://127.0.0.1:")
    assert get(f"{server.url}/health").json() == {"status": "healthy"}
    assert "minimal" in get(f"{server.url}/metadata").json()["description"]
    assert "reply" in get(f"{server.url}/schema").json()["action"]["properties"]
    assert "connect to /ws" in httpx.post(f"{server.url}/reset").text
    with pytest.raises(InvalidStatus, match="403"):
        socket_of(server, origin="http://a.test")
    with socket_of(server) as socket:
        assert "at most" in ask(socket, "step", reply="x" * 2**21)["message"]
        with pytest.raises(ConnectionClosed):
            ask(socket, "step", reply="x" * 2**24)
    with socket_of(server) as socket:
        assert not ask(socket, "reset")["done"]
        server.stop()  # An open session does not hold it up.
    assert "Traceback" not in server.stderr.read()


@pytest.mark.slow
def test_an_environment_can_record(serve, upstream, clues, tmp_path):
    nominatim = upstream(lambda request: Reply.of_json([]))
    live = ("--record", "--upstream", f"nominatim={nominatim.url}")
    server = serve(tmp_path / "snap", "--system", "minimal", "--tasks", clues, *live)
    with socket_of(server) as socket:
        ask(socket, "reset")
        ask(socket, "step", reply="search: Ateneum")
    server.stop()
    assert replaymap.open(tmp_path / "snap").counts["exchanges"] == len(nominatim.requests) == 1


def test_what_cannot_be_played_is_refused_at_the_start(cli, clues):
    assert cli("serve", "demo", "--system", "minimal").refuses("both --system and --tasks")
    assert cli("serve", "demo", "--system", "geoagent", "--tasks", clues).refuses("a panorama")
    assert cli("serve", "demo", "--system", SYSTEM, "--tasks", clues).refuses("needs photos")


@pytest.mark.live
@pytest.mark.skipif(
    not os.environ.get("REPLAYMAP_TEST_OPENENV"),
    reason="set REPLAYMAP_TEST_OPENENV to the Python of an environment with openenv",
)
def test_the_guide_with_openenvs_own_client(serve, tmp_path):
    guide = GUIDES / "openenv.md"
    subprocess.run(["bash", "-ec", *blocks(guide, "sh")], cwd=tmp_path, check=True)
    with contextlib.chdir(tmp_path):
        server = serve(*blocks(guide, "text")[0].split()[2:-2])
    (example,) = blocks(guide, "python")
    more = """
import json
from openenv.core.env_server.types import EnvironmentMetadata, SchemaResponse, State
from httpx import get

print(json.dumps(asyncio.run(play(0, 0)).observation))
with GenericEnvClient(base_url="http://127.0.0.1:8001").sync() as env:
    env.reset(seed=1, episode_id="mine")
    try:
        env.step({"text": "?"})
    except RuntimeError as error:
        print(State(**env.state()).episode_id, error)
EnvironmentMetadata(**get("http://127.0.0.1:8001/metadata").json())
SchemaResponse(**get("http://127.0.0.1:8001/schema").json())
"""
    code = (example + more).replace("http://127.0.0.1:8001", server.url)
    printed = subprocess.check_output([os.environ["REPLAYMAP_TEST_OPENENV"], "-c", code], text=True)
    *group, seen, refusal = printed.splitlines()

    ours = replaymap.Rollout(
        SYSTEM, replaymap.load_tasks(tmp_path / "shops/train.jsonl")[0], "demo"
    )
    ours.step(LOOK)
    ours.step(ANSWER)
    assert group == [f"answered {ours.episode.reward}"] * 4
    photo, map_ = (image.content for message in ours.messages for image in message.images)
    assert images_in(json.loads(seen)["messages"]) == [photo, map_]
    assert refusal.startswith("mine Server error: Object contains unknown field `text`")
