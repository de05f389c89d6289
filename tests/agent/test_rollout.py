import pickle

import msgspec
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL.ExifTags import GPS, IFD, Base

from replaymap.agent.episode import Episode, Stop
from replaymap.agent.policy import RecordedPolicy
from replaymap.agent.policy_loader import open_policy
from replaymap.agent.rollout import Rollout, play
from replaymap.agent.syntax import Hermes
from replaymap.agent.systems import SYSTEMS, load_system
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolCall
from replaymap.backends.base import Backend
from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.backends.recording import RecordingBackend
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import InputError, SnapshotError
from replaymap.geo.point import Point
from replaymap.models.chat import Image

CLUED = Task(id="clued", clue="Ateneum, Helsinki", point=Point(60.1701, 24.9441))


def call(name, **arguments):
    return Hermes().write(ToolCall(name, arguments))


def test_messages_only_grow_and_the_episode_holds_them_all(start):
    rollout = start("minimal")
    opening = rollout.messages
    (result,) = rollout.step("search: Ateneum")
    assert "Ateneum" in result.text
    assert rollout.messages[:1] == opening
    assert rollout.messages[2:] == (result,)
    assert rollout.step("answer: 60.1701, 24.9441") == ()
    episode = rollout.episode
    assert (episode.stop, episode.reward) == (Stop.ANSWERED, 1.0)
    assert list(episode.conversations()) == [rollout.messages]
    assert [receipt.request.params["q"] for receipt in episode.receipts] == ["Ateneum"]


@pytest.mark.parametrize(
    ("replies", "truncated", "stop"),
    [
        (["no idea"], False, Stop.NO_ANSWER),
        (["search: a"] * 3, False, Stop.TURN_LIMIT),
        (["search: Aten"], True, Stop.TOKEN_LIMIT),
        (["answer: 0, 0"], False, Stop.ANSWERED),
    ],
)
def test_every_stop_is_named(start, replies, truncated, stop):
    rollout = start("minimal")
    for reply in replies:
        rollout.step(reply, truncated=truncated)
    assert (rollout.episode.stop, rollout.episode.reward) == (stop, 0.0)
    assert len(rollout.episode.receipts) == len(replies) - 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("<tool_call>{oops}</tool_call>", "JSON object"),
        ('<tool_call>{"name": "amap_input_tips", "arguments": {"query": NaN}}', "JSON object"),
        (call("teleport"), "no such tool"),
        (call("amap_input_tips"), "needs the argument query"),
        (call("amap_input_tips", query=["a"]), "must be text"),
        (call("amap_input_tips", query="a" * 1001), "at most 1000"),
        (call("amap_static_map", latitude=91, longitude=0), "within ±90"),
        (call("amap_static_map", latitude=True, longitude="east"), "must be a number"),
        (call("image_zoom_in_tool", bbox_2d=[0, 0, 1e9, 1e9]), "must lie between"),
    ],
)
def test_a_malformed_call_is_an_observation(start, reply, cause):
    rollout = start("thinking-with-map")
    (message,) = rollout.step(reply)
    assert cause in message.text
    assert rollout.turns[0].observation.error
    assert not rollout.done


def test_a_broken_snapshot_stops_the_run():
    class Broken(Backend):
        def send(self, request):
            raise SnapshotError("damaged")

    with pytest.raises(SnapshotError):
        Rollout(load_system("minimal"), CLUED, Broken()).step("search: Ateneum")


def test_the_policy_sees_no_label_name_or_metadata(start, tmp_path):
    exif = PIL.Image.Exif()
    exif[Base.Orientation], exif[Base.ImageDescription] = 6, "secret"
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] = (60.0, 10.0, 0.0)
    path = tmp_path / "secret.jpg"
    PIL.Image.new("RGB", (400, 200)).save(path, exif=exif, comment="secret", xmp=b"secret")
    task = Task(id="secret", image=str(path), city="secret", extra={"sign": "secret"})
    for system in ("minimal", "thinking-with-map", "geovista"):
        prompt = start(system, task).policy_input().prompt
        (image,) = prompt.messages[-1].images
        assert b"secret" not in msgspec.msgpack.encode(prompt)
        assert b"Exif" not in image.content
        assert image.pixels().size == (200, 400)


def test_episodes_and_specs_survive_storage(start, photo_task):
    rollout = start("geovista")
    rollout.step(call("image_zoom_in_tool", bbox_2d=[0, 0, 100, 100]))
    rollout.step("<answer>Ateneum, Helsinki, Finland</answer>")
    episode, store = rollout.episode, {}
    bare = episode.map_images(lambda image: Image(store.setdefault(image.digest, image).digest))
    stored = msgspec.json.encode(bare)
    assert len(store) == 2
    assert len(stored) < 5000
    assert (
        msgspec.json.decode(stored, type=Episode).map_images(lambda i: store[i.digest]) == episode
    )
    assert pickle.loads(pickle.dumps((SYSTEMS, photo_task))) == (SYSTEMS, photo_task)


def test_seeds_and_episodes_do_not_depend_on_batching(backend):
    system = load_system("thinking-with-map")
    policy = open_policy("random", system)

    def rollouts():
        return [Rollout(system, CLUED, backend, sample) for sample in range(4)]

    together = play(rollouts(), policy)
    assert together == [play([rollout], policy)[0] for rollout in rollouts()]
    assert len({episode.guess for episode in together}) == 4
    assert together != play(rollouts(), policy, seed=1)
    assert together == play(rollouts(), RecordedPolicy(together))
    with pytest.raises(InputError, match="no episode 4"):
        play([Rollout(system, CLUED, backend, 4)], RecordedPolicy(together))


@pytest.mark.parametrize(("system", "cause"), [("geoagent", "panorama"), ("minimal", "image")])
def test_a_task_with_nothing_to_show_is_refused(start, system, cause):
    with pytest.raises(InputError, match=cause):
        start(system, Task(id="bare"))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 90) | st.text(),
    lambda inner: st.lists(inner, max_size=5),
    max_leaves=6,
)
NAMES = ("query", "id", "latitude", "longitude", "bbox_2d", "label")
TOOL_NAMES = sorted({tool.name for system in SYSTEMS.values() for tool in system.toolset})
PIECES = (
    *'{}[]":,\\\n\ud800', "<tool_call>", "</tool_call>", "<answer>", "<think>", "search: ",
    "answer: ", '"action": "', '"city": "', '"lat": ', '"lon": ', "ROTATE:",
    "1e999", "-0.0", "24.9", "\\ud800",
)  # fmt: skip
REPLIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join) | st.builds(
    lambda name, arguments: call(name, **arguments),
    st.sampled_from([name for name in TOOL_NAMES if name.islower()]),
    st.fixed_dictionaries({}, optional=dict.fromkeys(NAMES, VALUES)),
)


@pytest.mark.parametrize(
    "name", ["minimal", "thinking-with-map", "thinking-with-map-google", "geovista", "geoagent"]
)
@settings(max_examples=50)
@given(replies=st.lists(REPLIES, min_size=1, max_size=3))
@pytest.mark.slow
def test_no_reply_breaks_an_episode_or_its_record(backend, spawn, name, replies):
    rollout = Rollout(SYSTEMS[name], msgspec.structs.replace(spawn, clue="a"), backend)
    for reply in replies:
        if not rollout.done:
            rollout.step(reply)
    rollout.cut_short()
    episode = rollout.episode
    assert msgspec.json.decode(msgspec.json.encode(episode), type=Episode) == episode


@pytest.mark.live
def test_episodes_are_the_same_live_and_offline(nominatim, data, tmp_path):
    options = LiveOptions({"nominatim": nominatim(data / "osm/helsinki-2019.osm.pbf")})
    system = load_system("minimal")
    tasks = [CLUED, Task(id="absent", clue="Qilbrin Zorvex", point=CLUED.point)]

    def episodes(backend):
        with backend:
            return play(
                [Rollout(system, t, backend) for t in tasks], open_policy("baseline", system)
            )

    live = episodes(RecordingBackend(tmp_path / "snap", LiveBackend(options)))
    assert [episode.reward for episode in live] == [1.0, 0.0]
    assert episodes(ReplayBackend(tmp_path / "snap", strict=True)) == live
