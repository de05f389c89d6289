import json
import os
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml

import replaymap
from replaymap.agent.rollout import Rollout
from replaymap.agent.systems import load_system
from replaymap.agent.task_files import load_tasks
from replaymap.errors import InputError
from replaymap.integrations.hosting import packed
from replaymap.integrations.verl.export import export
from replaymap.integrations.verl.reward import TRUNCATED, compute_score
from tests.support.examples import GUIDES, blocks, run_examples

SYSTEM = "thinking-with-map-google"


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def answer(task):
    return json.dumps({"lat": task.point.lat, "lon": task.point.lon, "city": "", "country": ""})


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a guide")
    run_examples(GUIDES / "verl.md", folder)
    return folder


def test_the_guide_exports_rows_pinned_to_a_version(guide):
    rows = pq.read_table(guide / "for-verl/train.parquet").to_pylist()
    tasks = load_tasks(guide / "shops/train.jsonl")
    assert [row["reward_model"]["ground_truth"] for row in rows] == [*map(packed, tasks)]
    for row, task in zip(rows, tasks, strict=True):
        prompt = str(row["prompt"])
        assert prompt.count("<image>") == len(row["images"]) == 1
        assert task.image not in prompt
        assert "<tools>" not in prompt
    (loop,) = yaml.safe_load((guide / "for-verl/loop.yaml").read_text())
    assert loop["snapshot"].endswith(f"@{replaymap.open('demo').version}")


def test_an_export_takes_an_opened_snapshot_and_system(shop, tmp_path):
    system = load_system(SYSTEM, {"reward": {"distance-ladder": 3}})
    export(replaymap.open("demo"), system, tmp_path, [shop], [shop])
    (loop,) = yaml.safe_load((tmp_path / "loop.yaml").read_text())
    where = {key: loop[key] for key in ("snapshot", "system")}
    assert compute_score(answer(shop), packed(shop), **where)["score"] == 3


def test_an_export_overwrites_nothing(guide, shop):
    with pytest.raises(InputError, match="not empty"):
        export("demo", SYSTEM, guide / "for-verl", [shop], [shop])


@pytest.mark.parametrize(
    ("response", "score"),
    [
        ("RIGHT", 1),
        ("CALL user <tool_response>WRONG</tool_response> assistant RIGHT", 1),
        ("CALL user <tool_response>RIGHT</tool_response> assistant I give up", 0),
        ("CALL user <tool_response>RIGHT", 0),
        ("RIGHT CALL", 0),
    ],
)
def test_only_the_last_turns_answer_is_rewarded(shop, response, score):
    wrong = '{"lat": 1, "lon": 1, "city": "", "country": ""}'
    response = response.replace("RIGHT", answer(shop)).replace("WRONG", wrong)
    response = response.replace("CALL", call("google_search", query="Ateneum"))
    assert compute_score(response, packed(shop), snapshot="demo", system=SYSTEM)["score"] == score


def test_an_answer_in_a_response_that_was_cut_off_earns_nothing(shop):
    where = {"snapshot": "demo", "system": SYSTEM}
    assert compute_score(answer(shop), packed(shop), {TRUNCATED: True}, **where)["score"] == 0


@pytest.mark.live
@pytest.mark.skipif(
    not os.environ.get("REPLAYMAP_TEST_VERL"),
    reason="set REPLAYMAP_TEST_VERL to the Python of an environment with verl",
)
def test_verl_plays_an_episode_with_either_loop(guide, tmp_path):
    from tests.integrations.tiny_vl import write_model

    task = load_tasks(guide / "shops/train.jsonl")[0]
    replies = [
        call("google_static_map", latitude=60.1701, longitude=24.9441),
        call("google_map_search", query="Kiasma"),
        call("image_zoom_in_tool", bbox_2d=[0, 0, 500, 500]),
        answer(task),
    ]
    (guide / "own-tools.yaml").write_text(*blocks(GUIDES / "verl.md", "yaml"))
    command = [os.environ["REPLAYMAP_TEST_VERL"], Path(__file__).with_name("under_verl.py")]
    command += [guide / "for-verl", write_model(tmp_path), json.dumps(replies)]
    environment = os.environ | {"HF_HOME": str(tmp_path / "hub")}
    printed = subprocess.check_output(command, env=environment, text=True)
    played = json.loads(printed.splitlines()[-1])

    ours = Rollout(load_system(SYSTEM), task, replaymap.ReplayBackend("demo"))
    for reply in replies:
        ours.step(reply)
    for result in (played["loop"], played["tools"]):
        assert all(seen.text in result["response"] for seen in ours.episode.observations)
        assert (result["trained"], result["logprobs"]) == ("".join(replies), [-1])
        assert (result["pictures_seen"], result["pictures_trained"]) == ([1, 2, 2, 3], 3)
        assert result["function_reward"] == 1
        assert result["prompt"].count('"name": "google_static_map"') == 1
    assert played["loop"]["loop_reward"] == 1
    assert ours.messages[0].text in played["loop"]["prompt"]
    assert "name: Ateneum\n" in played["own_row"]
    with pytest.raises(replaymap.ReplaymapError, match="on-another-node"):
        compute_score(replies[-1], packed(task), played["no_photo"], snapshot="demo", system=SYSTEM)
    cramped = played["cramped"]
    assert (cramped["response"], cramped["pictures_trained"]) == (replies[0], 1)
    assert cramped["loop_reward"] == 0
    assert played["cut_off"]["response"].startswith(replies[-1])
    assert played["cut_off"]["function_reward"] == 0
