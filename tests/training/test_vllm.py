"""A real vLLM, in the environment whose Python REPLAYMAP_TEST_VLLM names."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
import safetensors.torch

from replaymap.agent.policy_loader import open_model
from replaymap.evaluation.runs import open_run
from replaymap.models.chat import Completion, Prompt, Sampling
from replaymap.training.metrics import read_log
from tests.models.test_smolvlm import SMOLVLM, sign_question
from tests.models.tiny_models import noise, tiny, user
from tests.training.game import brief_model, run, weights
from tests.training.launchers import environment, launch, torchrun

pytestmark = pytest.mark.live


VARIABLES = {
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
}


@pytest.fixture(scope="module")
def python():
    if not (found := os.environ.get("REPLAYMAP_TEST_VLLM")):
        pytest.skip("set REPLAYMAP_TEST_VLLM to a Python that has vLLM: see docs/training.md")
    return found


@pytest.fixture(scope="module")
def start(python):
    """Starts `python -m ARGUMENTS` in vLLM's environment, on this checkout."""
    return lambda log, *arguments: subprocess.Popen(
        [python, "-m", *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        env=environment() | VARIABLES,
        stdout=log,
        stderr=log,
    )


def tied_model(folder):
    shutil.copytree(brief_model("text"), folder)
    state = weights(folder)
    state["model.embed_tokens.weight"] = state.pop("lm_head.weight")
    state["model.embed_tokens.weight"][:, 0] += 0.5
    safetensors.torch.save_file(state, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text()) | {"tie_word_embeddings": True}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(scope="module")
def in_process(start, game_recipe, isles, tmp_path_factory):
    """One process trains two models, evaluates, and ends on a prompt that vLLM reads otherwise."""
    folder = tmp_path_factory.mktemp("vllm")
    (folder / "photo.jpg").write_bytes(noise(0).content)
    (folder / "few.csv").write_text("clue,image,lat,lon\nOne,photo.jpg,1,1\nTwo,,2,2")
    evaluation = f"eval {isles} --tasks {folder}/few.csv --system minimal --policy"
    model = tiny("smolvlm").source
    grpo = {"sampler": "vllm", "steps": 3, "learning_rate": 0.01, "context_tokens": 512}
    other = {"mm_processor_kwargs": {"do_image_splitting": True, "size": {"longest_edge": 128}}}
    recipes = [
        game_recipe(folder / "tied", model=tied_model(folder / "model"), grpo=grpo),
        game_recipe(folder / "lora", "smolvlm", engine={"lora_rank": 4, "zero": 3}, grpo=grpo),
        game_recipe(folder / "other", "smolvlm", grpo=grpo | {"vllm": other}),
    ]
    commands = [f"train {recipe}" for recipe in recipes]
    commands.insert(2, f"{evaluation} vllm:{model} --out {folder}/by-vllm")
    with (folder / "log").open("w") as log:
        status = start(log, "tests.training.game", *commands).wait()
    assert (folder / "other").exists(), (folder / "log").read_text()[-6000:]
    run(*f"{evaluation} transformers:{model} --out {folder}/by-tree".split())
    return folder, status


@pytest.mark.parametrize("name", ["tied", "lora"])
def test_vllm_samples_from_each_steps_new_weights(name, in_process):
    log = read_log(in_process[0] / name / "grpo")
    assert len(log) == 3
    assert all(step["grad_norm"] > 0 and step["logprob_gap"] < 1e-3 for step in log)


def test_each_of_two_sharded_ranks_keeps_its_own_vllm_in_step(python, game_recipe, tmp_path):
    grpo = {"sampler": "vllm", "steps": 3, "learning_rate": 0.01, "context_tokens": 512}
    engine = {"zero": 3, "train_vision": True}
    recipe = game_recipe(tmp_path / "out", "smolvlm", engine=engine, grpo=grpo)
    launch(tmp_path, [(*torchrun(2), VARIABLES)], [f"train {recipe}"], python)
    log = read_log(tmp_path / "out/grpo")
    assert len(log) == 3
    assert all(step["grad_norm"] > 0 and step["logprob_gap"] < 1e-3 for step in log)


@pytest.mark.parametrize("family", ["qwen2.5-vl", "qwen3-vl", "qwen3-vl-moe"])
def test_vllm_reads_qwens_images_and_takes_its_weights(family, start, game_recipe, tmp_path):
    with (tmp_path / "log").open("w") as log:
        if start(log, "torchvision.version").wait():
            pytest.skip("vLLM needs torchvision to run Qwen")
        grpo = {"sampler": "vllm", "steps": 3, "learning_rate": 0.01, "context_tokens": 512}
        recipe = game_recipe(tmp_path / "out", family, engine={"train_vision": True}, grpo=grpo)
        status = start(log, "tests.training.game", f"train {recipe}").wait()
    assert status == 0, (tmp_path / "log").read_text()[-6000:]
    steps = read_log(tmp_path / "out/grpo")
    assert all(step["grad_norm"] > 0 and step["logprob_gap"] < 1e-3 for step in steps)


def test_replies_come_as_they_end_and_each_image_is_decoded_once(start, tmp_path):
    with (tmp_path / "log").open("w") as log:
        script = start(log, "tests.training.vllm_turns", tiny("smolvlm").source, tmp_path / "json")
    assert script.wait() == 0, (tmp_path / "log").read_text()[-6000:]
    found = json.loads((tmp_path / "json").read_text())
    # Each is a request's index, and how many others were still being sampled.
    assert found["endings"] == [[1, 2], [2, 1], [0, 0]] * 3
    # Nine prompts showed three images 18 times in all, and then the trainer read them.
    assert (found["decoded"], found["preprocessed_by_vllm"]) == (3, 3)


def test_the_vllm_policy_says_what_the_transformers_one_does(in_process):
    one, other = (open_run(in_process[0] / name).transcripts for name in ("by-vllm", "by-tree"))
    assert one == other
    assert len({episode.reply for episode in one}) == 2


def test_a_prompt_that_vllm_reads_differently_stops_training(in_process):
    folder, status = in_process
    assert status == 1
    assert "which are not our" in (folder / "log").read_text()


@pytest.fixture(scope="module")
def served(start, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    images = json.dumps({"do_image_splitting": False})
    options = f"--model {SMOLVLM} --host 127.0.0.1 --port {port} --dtype float32 --enforce-eager"
    options += " --max-model-len 256 --max-num-seqs 2 --gpu-memory-utilization 0.05"
    options += " --kv-cache-memory-bytes 134217728 --distributed-executor-backend uni"
    arguments = [*options.split(), "--skip-mm-profiling", "--mm-processor-kwargs", images]
    path, url = tmp_path_factory.mktemp("server") / "log", f"http://127.0.0.1:{port}"
    with (
        path.open("w") as log,
        start(log, "vllm.entrypoints.openai.api_server", *arguments) as server,
    ):
        try:
            while not is_up(url):
                assert server.poll() is None, path.read_text()[-6000:]
                time.sleep(0.5)
            yield open_model(f"openai:{SMOLVLM}@{url}/v1")
        finally:
            server.terminate()


def is_up(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


def test_the_openai_client_shows_a_vllm_server_an_image(served):
    (said,) = served.complete([sign_question()])
    assert "springfield" in said.text.lower()
    assert not said.truncated


def test_a_vllm_server_honours_the_clients_sampling(served):
    def ask(seed=0, **sampling):
        question = (user("Name a river."),)
        return served.complete([Prompt(question, Sampling(max_tokens=3, **sampling), seed)])[0]

    assert ask(temperature=2, top_k=1) == ask(temperature=0)
    assert ask(temperature=2, seed=1) == ask(temperature=2, seed=1) != ask(temperature=2, seed=2)
    assert ask(temperature=2, seed=1).truncated


def test_a_prompt_past_the_servers_context_is_an_empty_truncated_reply(served):
    prompt = Prompt((user("river " * 400),), Sampling(max_tokens=3))
    assert served.complete([prompt]) == [Completion("", truncated=True)]


def test_a_prompt_that_fits_is_answered_though_its_longest_reply_would_not(served):
    (said,) = served.complete([Prompt(sign_question().messages, Sampling(0, max_tokens=4096))])
    assert "springfield" in said.text.lower()
