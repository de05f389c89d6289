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
from replaymap.integrations.verl.export import export, export_mixture
from replaymap.integrations.verl.reward import TRUNCATED, compute_score
from replaymap.training.recipe import read_recipe
from tests.support.examples import CHECKOUT, GUIDES, blocks, run_examples

SYSTEM = "thinking-with-map-google"
OWN_PARTS = '''
import replaymap

@replaymap.tool
def dialling_code(number: str) -> str:
    """The country of a phone number."""
    return f"{number} is Finland's"

def thrift(episode, task):
    return 10 * bool(episode.guess) - len(episode.observations)
'''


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


def test_each_row_of_a_mixture_is_rewarded_by_its_own_system(shop, tmp_path):
    triple = load_system(SYSTEM, {"reward": {"distance-ladder": 3}})
    export_mixture("demo", tmp_path, [(SYSTEM, [shop]), (triple, [shop])], [(triple, [shop])])
    (loop,) = yaml.safe_load((tmp_path / "loop.yaml").read_text())
    where = {key: loop[key] for key in ("snapshot", "system")}
    for split, expected in (("train", {0: 1, 1: 3}), ("test", {0: 3})):
        infos = pq.read_table(tmp_path / f"{split}.parquet")["extra_info"].to_pylist()
        scores = {i["index"]: compute_score(answer(shop), packed(shop), i, **where) for i in infos}
        assert {index: found["score"] for index, found in scores.items()} == expected


@pytest.mark.parametrize(
    ("base", "options", "cause"),
    [
        (SYSTEM, {"max_turns": 2}, "limits on turns"),
        (SYSTEM, {"tools": []}, "with and without tools"),
        ("geovista", {"max_turns": 8}, "two tools called image_zoom_in_tool"),
    ],
)
def test_a_mixture_that_tool_agent_would_misplay_has_only_our_loop(
    shop, tmp_path, caplog, base, options, cause
):
    export_mixture("demo", tmp_path, [(SYSTEM, [shop])], [(load_system(base, options), [shop])])
    assert [path.name for path in tmp_path.glob("*.args")] == ["loop.args"]
    assert cause in caplog.text


def test_a_mixture_is_checked_before_anything_is_written(shop, tmp_path):
    good = [(SYSTEM, [shop])]
    for train, cause in (
        ([], "needs tasks"),
        ([*good, ("thinking-with-map", [shop])], "satellite"),
    ):
        with pytest.raises(InputError, match=cause):
            export_mixture("demo", tmp_path / "out", train, good)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("paper", ["thinking-with-map", "geovista"])
def test_a_papers_settings_are_the_same_for_both_trainers(paper):
    ours = read_recipe(CHECKOUT / f"train/{paper}.toml").grpo
    theirs = yaml.safe_load((CHECKOUT / f"train/verl/{paper}.yaml").read_text())
    actor, rollout = (theirs["actor_rollout_ref"][part] for part in ("actor", "rollout"))
    assert theirs["trainer"]["total_epochs"] == ours.epochs
    assert theirs["data"]["train_batch_size"] == ours.batch
    assert (rollout["n"], rollout["max_model_len"]) == (ours.group_size, ours.context_tokens)
    assert (actor["ppo_mini_batch_size"], actor["optim"]["lr"]) == (
        ours.mini_batch,
        ours.learning_rate,
    )
    assert (actor["use_kl_loss"] and actor["kl_loss_coef"]) == ours.kl


@pytest.fixture(scope="module")
def tasks(guide):
    return load_tasks(guide / "shops/train.jsonl")


@pytest.fixture(scope="module")
def played(guide, tasks, tmp_path_factory):
    """What came of each case under verl, which is slow to start, with the case's `replies`."""
    if not (python := os.environ.get("REPLAYMAP_TEST_VERL")):
        pytest.skip("set REPLAYMAP_TEST_VERL to the Python of an environment with verl")
    from tests.integrations.tiny_vl import write_model

    folder = tmp_path_factory.mktemp("verl")
    (folder / "phones.py").write_text(OWN_PARTS)
    (own := folder / "phones.toml").write_text(
        f'base = "{SYSTEM}"\ntools = ["phones:dialling_code"]\nreward = "phones:thrift"'
    )
    export_mixture("demo", folder / "own", [(SYSTEM, tasks[:1]), (own, tasks[:1])], [(own, tasks)])
    export("demo", "geovista", folder / "geovista", tasks, tasks)

    right = answer(tasks[0])
    replies = [
        call("google_static_map", latitude=60.1701, longitude=24.9441),
        call("google_map_search", query="Kiasma"),
        call("image_zoom_in_tool", bbox_2d=[0, 0, 500, 500]),
        right,
    ]
    both = [call("amap_keyword_search", query="Kiasma"), call("google_map_search", query="Kiasma")]
    cases = {
        "cramped": (guide / "for-verl/loop.args", replies, {"room": len(replies[0]) + 20}),
        "cut_off": (guide / "for-verl/tools.args", [right + " and" * 200], {"room": 150}),
        "geovista": (
            folder / "geovista/loop.args",
            [call("search_web", query="Kiasma"), "<answer>Helsinki, Finland</answer>"],
            {"recipe": "geovista", "room": 16384},
        ),
    }
    for way in ("loop", "tools"):
        cases[way] = guide / f"for-verl/{way}.args", replies, {}
        phoned = [call("dialling_code", number="+358"), right]
        cases[f"own {way}"] = folder / f"own/{way}.args", phoned, {"index": 1}
        for index in (0, 2):
            options = {"index": index, "recipe": "thinking-with-map", "room": 4096}
            replied = [*both, answer(tasks[index])]
            cases[f"mixed {way} {index}"] = guide / f"mixed/{way}.args", replied, options
    given = {
        name: {"listing": str(listing), "replies": replies, **options}
        for name, (listing, replies, options) in cases.items()
    }
    (tools := folder / "own-tools.yaml").write_text(*blocks(GUIDES / "verl.md", "yaml"))
    script = Path(__file__).with_name("under_verl.py")
    command = [python, script, write_model(folder / "model"), tools, json.dumps(given)]
    environment = os.environ | {"HF_HOME": str(folder / "hub")}
    printed = subprocess.check_output(command, env=environment, text=True)
    results = json.loads(printed.splitlines()[-1])
    return results | {name: results[name] | given[name] for name in given}


@pytest.mark.live
@pytest.mark.parametrize("way", ["loop", "tools"])
def test_verl_plays_each_row_of_a_mixture_with_its_own_tools(played, way):
    amap, google = played[f"mixed {way} 0"], played[f"mixed {way} 2"]
    for result, is_amap in ((amap, True), (google, False)):
        assert ('"amap_keyword_search"' in result["prompt"]) == is_amap
        assert ('"google_map_search"' in result["prompt"]) != is_amap
        # Both rows called both tools.
        assert ("typecode: " in result["response"]) == is_amap
        assert ("latitude: " in result["response"]) != is_amap
        assert result["trained"] == "".join(result["replies"])
        assert (result["function_reward"], result["loop_reward"]) == (
            1,
            1 if way == "loop" else None,
        )


@pytest.mark.live
def test_verl_plays_geovistas_recipe(played):
    result = played["geovista"]
    assert '"href"' in result["response"]
    assert result["loop_reward"] == 4


@pytest.mark.live
def test_verl_uses_a_users_own_tool_and_reward(played):
    for result in (played["own loop"], played["own tools"]):
        assert "+358 is Finland's" in result["response"]
        assert result["function_reward"] == 9
    assert played["own loop"]["loop_reward"] == 9


@pytest.mark.live
def test_verl_plays_an_episode_with_either_loop(played, tasks):
    task, replies = tasks[0], played["loop"]["replies"]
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
