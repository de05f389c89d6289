"""Run by verl's Python: plays rows of exported folders, and prints what came of them.

Takes a tiny model's folder, a tool configuration, and a JSON object with the arguments of `play`
for each case.
"""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

import hydra
import verl
from omegaconf import OmegaConf
from tiny_vl import processor_of
from verl.experimental.agent_loop.agent_loop import AgentLoopWorker
from verl.experimental.agent_loop.tool_agent_loop import AgentData
from verl.tools.tool_registry import initialize_tools_from_config
from verl.trainer.ppo.reward import load_reward_manager
from verl.trainer.ppo.utils import need_critic, need_reference_policy
from verl.utils.config import omega_conf_to_dataclass, validate_config
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn
from verl.workers.rollout.replica import TokenOutput

from replaymap.errors import InputError

RECIPES = Path(__file__).parents[2] / "train" / "verl"
REWARD_COLUMNS = ("data_source", "reward_model", "extra_info")


class Dataset(RLHFDataset):
    @classmethod
    def _process_multi_modal_info(cls, messages, **_):
        """verl's own needs torchvision, to resize."""
        parts = [p for m in messages if isinstance(m["content"], list) for p in m["content"]]
        return [part["image"] for part in parts if part["type"] == "image"], None, None


class Script:
    """Stands in for the inference server."""

    def __init__(self, tokenizer, replies):
        self.tokenizer, self.replies, self.pictures = tokenizer, iter(replies), []

    async def generate(self, image_data, **_):
        self.pictures.append(len(image_data))
        ids = self.tokenizer.encode(next(self.replies) + self.tokenizer.eos_token)
        return TokenOutput(token_ids=ids, log_probs=[-1.0] * len(ids))


def compose(recipe, overrides):
    with hydra.initialize_config_dir(str(RECIPES), version_base=None):
        return hydra.compose(recipe, overrides)


def compose_defaults(overrides):
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        return hydra.compose("ppo_trainer", overrides)


def check(recipe, listed):
    """As `main_ppo` does before it starts Ray. Hydra alone would let a misspelt key through."""
    config, own = compose(recipe, listed), OmegaConf.load(RECIPES / f"{recipe}.yaml")
    OmegaConf.merge(
        compose_defaults([]), {k: own[k] for k in own if k not in ("hydra", "defaults")}
    )
    validate_config(config, need_reference_policy(config), need_critic(config))
    omega_conf_to_dataclass(config.actor_rollout_ref.rollout)


async def play(model, listing, replies, room=2048, index=0, recipe=None):
    listed = Path(listing).read_text().splitlines()
    overrides = [
        *listed,
        f"actor_rollout_ref.model.path={model}",
        "actor_rollout_ref.rollout.name=vllm",
        "actor_rollout_ref.rollout.calculate_log_probs=true",
        "data.max_prompt_length=4096",
        f"data.max_response_length={room}",
        f"+data.cache_dir={model}/cache",
    ]
    if recipe:
        check(recipe, listed)
    config = compose(recipe, overrides) if recipe else compose_defaults(overrides)
    processor = processor_of(model)
    tokenizer, script = processor.tokenizer, Script(processor.tokenizer, replies)
    worker = AgentLoopWorker(config, script)
    worker.processor, worker.dataset_cls = with_positions(processor, worker), Dataset
    row = Dataset(config.data.train_files, tokenizer, config.data, processor)[index]
    result = await worker.generate_sequences(verl.DataProto.from_single_dict(collate_fn([row])))

    ids, mask = result.batch["responses"][0], result.batch["response_mask"][0].bool()
    response = tokenizer.decode(ids, skip_special_tokens=True)
    result.non_tensor_batch |= collate_fn([{k: row[k] for k in REWARD_COLUMNS}])
    rewarded = await load_reward_manager(config, tokenizer).run_single(result)
    scores = result.batch.get("rm_scores", None)
    return {
        "prompt": tokenizer.decode(result.batch["prompts"][0], skip_special_tokens=True),
        "response": response,
        "trained": tokenizer.decode(ids[mask], skip_special_tokens=True),
        "logprobs": result.batch["rollout_log_probs"][0][mask].unique().tolist(),
        "pictures_seen": script.pictures,
        "pictures_trained": len(result.non_tensor_batch["multi_modal_inputs"][0]["image_grid_thw"]),
        "loop_reward": None if scores is None else scores.sum().item(),
        "function_reward": rewarded["reward_score"],
    }


def with_positions(processor, worker):
    """What verl adds to a processor as it loads one."""
    from transformers import Qwen3VLModel

    processor.config = worker.model_config.hf_config
    for name in ("get_rope_index", "get_vision_position_ids"):
        setattr(processor, name, getattr(Qwen3VLModel, name).__get__(processor))
    return processor


async def search_for_anothers_row(tool_config):
    (tool,) = initialize_tools_from_config(tool_config)
    episode = AgentData([], None, None, None, None, {}, "request", tools_kwargs={})
    response, _, _ = await tool.execute("instance", {"query": "Ateneum"}, agent_data=episode)
    return response.text


async def search_without_the_photo(tool_config):
    (tool,) = initialize_tools_from_config(tool_config)
    row = {"replaymap_task": json.dumps({"id": "1", "image": "on-another-node.jpg"})}
    episode = AgentData([], None, None, None, None, {}, "request", tools_kwargs=row)
    with contextlib.suppress(InputError):
        await tool.execute("instance", {"query": "Ateneum"}, agent_data=episode)
    return episode.extra_fields


async def main(model, own_tools, cases):
    return {name: await play(model, **case) for name, case in json.loads(cases).items()} | {
        "own_row": await search_for_anothers_row(own_tools),
        "no_photo": await search_without_the_photo(own_tools),
    }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(*sys.argv[1:]))))
