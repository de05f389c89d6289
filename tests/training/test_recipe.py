import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
import transformers

from benchmarks.grpo_memory import SHAPES
from replaymap.agent.systems import load_system
from replaymap.errors import InputError
from replaymap.training import recipe as tables
from replaymap.training import task_specs
from replaymap.training.memory import estimate_memory, gpu_fit
from replaymap.training.plan import make_plan
from replaymap.training.recipe import TaskSet, read_recipe

ROOT = Path(__file__).parents[2]
CPU = ROOT / "train" / "cpu.toml"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("grpo.learning_rat=1", "did you mean `learning_rate`?"),
        ("engine.zero=4", "engine.zero"),
        ("grpo.batch=eight", "grpo.batch"),
        ("grpo.learning_rate=nan", "grpo.learning_rate"),
        ("grpo.group_size=1", "grpo.group_size"),
        ("grpo.mini_batch=3", "`mini_batch` must divide `batch`"),
        ("grpo.advantage=pkpo", "`k` goes with"),
        ("grpo.vllm.seed=1", 'needs `sampler = "vllm"`'),
        ("sft.epochs=2", "`steps` or `epochs`"),
        ("engine.lora_alpha=8", "needs `lora_rank`"),
        ("grpo.tasks.0.synthetic=towns", "either `path` or `synthetic`"),
        ("grpo.tasks.3.count=1", "no table grpo.tasks.3"),
        ("grpo.tasks.0.system=nobody", "no system is called"),
        ("grpo.tasks.0.options.max_turn=1", "max_turn"),
        ("grpo.tasks.0.path=absent.csv", "absent.csv"),
        ("grpo.tasks.0.system=geoagent", "there are none"),
        ("sft.min_reward=2", "no example has a reward"),
        ("snapshot=absent", "absent"),
    ],
)
def test_a_wrong_key_or_value_is_refused_before_a_model_loads(
    change, cause, cli, isles, tmp_path, monkeypatch
):
    monkeypatch.chdir(ROOT)
    changes = [f"snapshot={isles}", f"out={tmp_path}/out", "model=absent", "sft.tasks.0.count=2"]
    assert cli("train", CPU, *(f"--set={each}" for each in (*changes, change))).refuses(cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "key", ["tensor_parallel_size", "data_parallel_size", "distributed_executor_backend"]
)
def test_a_vllm_setting_that_could_only_hang_is_refused(key):
    with pytest.raises(InputError, match=f"vllm.{key}"):
        read_recipe(CPU, {"grpo.sampler": "vllm", f"grpo.vllm.{key}": "4"})


@pytest.mark.parametrize(("text", "cause"), [("", "is empty"), ("model = ", "is not TOML")])
def test_a_file_that_is_no_recipe_is_refused(text, cause, cli, tmp_path):
    (path := tmp_path / "recipe.toml").write_text(text)
    assert cli("train", path).refuses(cause)


def test_checking_a_recipe_needs_no_torch():
    code = "import sys, replaymap.training.plan; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("path", sorted(CPU.parent.glob("*.toml")), ids=lambda path: path.stem)
def test_the_shipped_recipes_are_valid(path):
    for tasks in read_recipe(path).grpo.tasks:
        assert load_system(tasks.system, tasks.options).tools


def test_a_recipe_says_which_column_and_encoding_a_task_file_has(tmp_path):
    (path := tmp_path / "a.csv").write_text("clue,lat,latitude,lon\ncafé,1,2,3\n", "cp1252")

    def load(**keys):
        return task_specs._tasks(TaskSet(path=str(path), **keys), None, "train")

    with pytest.raises(InputError, match="give the key `encoding`"):
        load()
    with pytest.raises(InputError, match=r'choose with columns\.lat = "lat"'):
        load(encoding="cp1252")
    [task] = load(encoding="cp1252", columns={"lat": "latitude"})
    assert (task.clue, task.point.lat) == ("café", 2)


def test_every_key_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "recipes.md").read_text()))
    for table in (
        tables.Engine,
        tables.Sft,
        tables.Grpo,
        tables.TaskSet,
        tables.Recipe,
        tables.Wandb,
    ):
        assert {*table.__struct_fields__} - documented == set()


def test_a_recipe_can_mix_systems_and_datums(isles, tmp_path):
    (path := tmp_path / "beijing.csv").write_text("clue,lat,lon\nIsle 001,39.9,116.4")
    changes = {
        "snapshot": str(isles),
        "sft.tasks": f'[{{path = "{path}", datum = "wgs84"}}]',
        "grpo.tasks": f'[{{path = "{path}", datum = "wgs84"}}, {{path = "{path}", datum = "gcj02", '
        'system = "thinking-with-map", options = {tools = ["amap_keyword_search"]}}]',
    }
    west, china = make_plan(read_recipe(CPU, changes)).task_specs
    assert (west.system.datum, china.system.datum) == ("wgs84", "gcj02")
    assert west.task.truth.lon - china.task.truth.lon == pytest.approx(0.0062, abs=2e-4)


@pytest.mark.parametrize(
    ("name", "shape"), [("thinking-with-map", "Qwen3-VL-30B-A3B"), ("geovista", "Qwen2.5-VL-7B")]
)
def test_the_documented_memory_estimates_are_current(name, shape):
    recipe, model_class = read_recipe(CPU.with_stem(name)), transformers.AutoModelForImageTextToText
    memory = estimate_memory(recipe, model_class, SHAPES[shape](), 8)
    sizes = " | ".join(
        f"{gib:.0f}" for gib in (memory.learning_gib, memory.sampling_gib, memory.host_gib)
    )
    fit = gpu_fit(recipe, memory, 80)
    assert fit.problems == []
    row = f"| {memory.parameters / 1e9:.1f}B | {sizes} | {fit.vllm_cache_tokens / 1000:.0f}k |"
    assert row in (ROOT / "docs" / "training.md").read_text()


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("grpo.vllm.gpu_memory_utilization", "0.8", "KV cache would hold 0 tokens"),
        ("grpo.vllm.gpu_memory_utilization", "0.97", "the learner leaves"),
        ("grpo.vllm.kv_cache_memory_bytes", str(2**30), "would hold 10,922 tokens"),
        ("engine.offload", "false", "learning needs"),
    ],
)
def test_an_estimate_says_why_a_recipe_does_not_fit_a_gpu(key, value, cause):
    recipe = read_recipe(CPU.with_stem("thinking-with-map"), {key: value})
    model_class, shape = transformers.AutoModelForImageTextToText, SHAPES["Qwen3-VL-30B-A3B"]()
    assert cause in gpu_fit(recipe, estimate_memory(recipe, model_class, shape, 8), 80).problems[0]


def test_an_estimate_trains_nothing(cli, game_recipe, tmp_path):
    recipe = game_recipe(tmp_path / "out", model="tiny:qwen3-vl-moe", engine={"lora_rank": 2})
    found = cli("train", recipe, "--estimate", 8, "--json").json
    assert found["steps"] == {"grpo": 2}
    assert found["memory"]["trained_parameters"] == 2 * 2 * (2 * (64 + 128) + 2 * (64 + 64))
    assert cli("train", recipe, "--estimate", 8, "--gpu-gb", 80).status == 0
    small = cli("train", recipe, "--estimate", 8, "--gpu-gb", 1)
    assert (small.status, "does not fit: learning needs" in small.out) == (1, True)
    assert not (tmp_path / "out").exists()


def test_a_plan_says_how_many_tasks_have_no_data(tmp_path):
    (tasks := tmp_path / "t.csv").write_text("clue,lat,lon\nA,60.17,24.94\nB,-33.86,151.21\n")
    recipe = read_recipe(CPU, {"snapshot": "demo", "grpo.tasks": f"[{{path = '{tasks}'}}]"})
    assert make_plan(msgspec.structs.replace(recipe, sft=None)).no_data.percent == 50
