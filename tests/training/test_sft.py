import base64
import hashlib
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from replaymap.agent.policy import Policy, ScriptedPolicy
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.errors import InputError
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.geo.point import Point
from replaymap.models.chat import Completion
from replaymap.models.folders import open_model_folder
from replaymap.training.conversations import read_conversations
from replaymap.training.metrics import read_log
from replaymap.training.plan import make_plan
from replaymap.training.recipe import read_recipe
from tests.models.tiny_models import noise, stock_logprobs
from tests.training.game import ISLES, brief_model, train, write_recipe

PHOTO, CROP = noise(1).content, noise(2, (32, 64)).content
CALL = '<tool_call>\n{"name": "zoom", "arguments": {"x": 1}}\n</tool_call>'
SHAREGPT = {
    "system": "Locate.",
    "conversations": [
        {"from": "human", "value": "<image>Where?"},
        {"from": "gpt", "value": CALL},
        {"from": "human", "value": "<tool_response>\n<image>Cut.\n</tool_response>"},
        {"from": "gpt", "value": "Oslo"},
    ],
}
STAGE = {"batch": 2, "steps": 1, "learning_rate": 1e-3}


def jsonl(path, *rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture
def parquet(tmp_path):
    images = [{"bytes": content, "path": None} for content in (PHOTO, CROP)]
    short = {"conversations": SHAREGPT["conversations"][:2], "images": images[:1]}
    table = pa.Table.from_pylist([SHAREGPT | {"images": images}, short])
    pq.write_table(table, path := tmp_path / "cold-start.parquet")
    return path


def test_each_layout_gives_the_same_conversation(parquet, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(PHOTO)
    (tmp_path / "crop.jpg").write_bytes(CROP)
    url = f"data:image/jpeg;base64,{base64.b64encode(PHOTO).decode()}"
    photo, crop = (
        {"type": "image_url", "image_url": {"url": url}},
        {"type": "image", "image": "crop.jpg"},
    )
    call = {"type": "function", "function": {"name": "zoom", "arguments": '{"x": 1}'}}
    messages = [
        {"role": "system", "content": "Locate."},
        {"role": "user", "content": [photo, {"type": "text", "text": "Where?"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": [crop, {"type": "text", "text": "Cut."}]},
        {"role": "assistant", "content": "Oslo"},
    ]
    chat, expected = (
        open_model_folder(str(brief_model("qwen2.5-vl"))).chat,
        next(read_conversations(parquet)),
    )
    assert [m.role for m in expected.messages] == ["system", *["user", "assistant"] * 2]
    photo_task = Task(id="any", image_sha256=hashlib.sha256(PHOTO).hexdigest())
    assert expected.task_hashes == (photo_task.hash,)
    for row in (SHAREGPT | {"images": ["photo.jpg", "crop.jpg"]}, {"messages": messages}):
        (found,) = read_conversations(jsonl(tmp_path / "rows.jsonl", row))
        assert chat.encode(found.messages) == chat.encode(expected.messages)
        assert found.task_hashes == expected.task_hashes


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (SHAREGPT | {"images": ["photo.jpg"]}, "more <image> tags than images"),
        (SHAREGPT | {"images": ["photo.jpg"] * 3}, "1 of its images have no <image> tag"),
        (SHAREGPT | {"images": ["absent.jpg"] * 2}, "absent.jpg"),
        (SHAREGPT | {"images": ["rows.jsonl"] * 2}, "not an image"),
        ({"messages": [{"role": "narrator", "content": "Once"}]}, "'narrator'"),
        ({"messages": [{"role": "user", "content": "Anyone?"}]}, "then a reply"),
        (SHAREGPT | {"reward": "inf"}, "reward"),
        ({"messages": [7]}, "Expected `object`"),
    ],
)
def test_a_broken_conversation_is_named_by_its_line(row, cause, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(PHOTO)
    with pytest.raises(InputError, match=f"^[^:]*line 1: (?!.*line 1: ).*{cause}"):
        list(read_conversations(jsonl(tmp_path / "rows.jsonl", row)))


def test_the_loss_is_the_mean_over_the_replies_tokens_alone(parquet, tmp_path):
    model, sft = brief_model("qwen2.5-vl"), STAGE | {"steps": 3, "conversations": [parquet]}
    train(write_recipe(tmp_path / "out", model=model, sft=sft))
    folder = open_model_folder(str(model))
    sequences = [folder.chat.encode(found.messages) for found in read_conversations(parquet)]
    own = "".join(
        folder.chat.tokenizer.decode([t.ids[i] for i in t.loss_positions]) for t in sequences
    )
    assert own == f"{CALL}<|im_end|>Oslo<|im_end|>{CALL}<|im_end|>"
    stock = folder.load(torch.float32)
    expected = -torch.cat([stock_logprobs(folder, stock, tokens) for tokens in sequences]).mean()
    first, *_, last = read_log(tmp_path / "out/sft")
    assert first["loss"] == pytest.approx(expected.item(), rel=1e-5)
    assert last["loss"] < first["loss"]


def test_a_context_that_no_reply_fits_is_refused(parquet, tmp_path, cli):
    sft = STAGE | {"conversations": [parquet], "context_tokens": 5}
    recipe = write_recipe(tmp_path / "out", model=brief_model("text"), sft=sft)
    assert "context_tokens" in (result := cli("train", recipe)).err
    assert result.status == 2


def test_any_runs_episodes_teach_and_can_be_filtered_by_reward(isles, tmp_path, cli):
    (tmp_path / "photo.jpg").write_bytes(PHOTO)
    point = cli("call", isles, "search", "query=Isle 001").out.partition(":")[2].strip()
    tasks = tmp_path / "tasks.csv"
    tasks.write_text(f"clue,image,lat,lon\nIsle 001,photo.jpg,{point}\nIsle 002,photo.jpg,-70,0")
    options = ("--system", "minimal", "--policy", "baseline", "--out", tmp_path / "run")
    assert cli("eval", isles, "--tasks", tasks, *options).status == 0

    def examples(**more):
        sft = STAGE | {"runs": [tmp_path / "run"]} | more
        return make_plan(read_recipe(write_recipe(tmp_path / "out", model="-", sft=sft))).examples

    assert [example.reward for example in examples()] == [1, 0]
    (kept,) = examples(min_reward=1)
    assert [m.text for m in kept.messages[1::2]] == ["search: Isle 001", f"answer: {point}"]
    assert kept.messages[0].images[0].pixels().size == (64, 64)


def test_conversations_can_take_the_system_prompt_that_grpo_will_use(parquet, tmp_path):
    sft, system = (
        STAGE | {"conversations": [parquet], "system": "geovista"},
        load_system("geovista"),
    )
    plan = make_plan(read_recipe(write_recipe(tmp_path / "out", model="-", sft=sft)))
    prompts = [[m.text for m in each.messages if m.role == "system"] for each in plan.examples]
    assert prompts == [[system.filled(system.instructions)]] * 2


@pytest.mark.parametrize("last", [Completion("answer: 6", True), Completion("", refused=True)])
def test_a_reply_that_was_cut_off_or_refused_is_not_imitated(last, isles, tmp_path):
    class Teacher(Policy):
        name = "teacher"

        def act(self, views):
            return [last if view.turn else Completion("search: Isle 001") for view in views]

    plan = Plan([Task(id="1", clue="Isle 001", point=Point(1, 2))], load_system("minimal"))
    evaluate(isles, plan, Teacher(), tmp_path / "run")
    sft = STAGE | {"runs": [tmp_path / "run"]}
    (example,) = make_plan(read_recipe(write_recipe(tmp_path / "out", model="-", sft=sft))).examples
    assert [m.text for m in example.imitated if m.role == "assistant"] == ["search: Isle 001"]


def test_a_run_with_no_finished_reply_is_refused(isles, tmp_path, cli):
    policy = ScriptedPolicy("cut off", str)
    policy.act = lambda views: [Completion("answer: 6", truncated=True)] * len(views)
    plan = Plan([Task(id="1", clue="Isle 001", point=Point(1, 2))], load_system("minimal"))
    evaluate(isles, plan, policy, tmp_path / "run")
    recipe = write_recipe(tmp_path / "out", model="-", sft=STAGE | {"runs": [tmp_path / "run"]})
    assert cli("train", recipe).refuses("no finished reply")


def test_a_teacher_that_answers_no_task_is_refused(isles, tmp_path, cli):
    tasks = [{"path": ISLES / "sft.csv", "count": 2, "options": {"tools": []}}]
    recipe = write_recipe(tmp_path / "out", model="-", snapshot=isles, sft=STAGE | {"tasks": tasks})
    assert cli("train", recipe).refuses("the scripted teacher answered no task")
