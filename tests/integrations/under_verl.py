"""Run by verl's Python: plays the first row of an exported folder, and prints what came of it.

Takes the folder, a tiny model's folder, and the JSON list of the replies that the model is to give.
"""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

import hydra
import verl
from tiny_vl import processor_of
from verl.experimental.agent_loop.agent_loop import AgentLoopWorker
from verl.experimental.agent_loop.tool_agent_loop import AgentData
from verl.tools.tool_registry import initialize_tools_from_config
from verl.trainer.ppo.reward import load_reward_manager
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn
from verl.workers.rollout.replica import TokenOutput

from replaymap.errors import InputError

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


async def play(listing, model, replies, room):
    overrides = [
        *listing.read_text().splitlines(),
        f"actor_rollout_ref.model.path={model}",
        "actor_rollout_ref.rollout.name=vllm",
        "actor_rollout_ref.rollout.calculate_log_probs=true",
        "data.max_prompt_length=4096",
        f"data.max_response_length={room}",
        f"+data.cache_dir={model}/cache",
    ]
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        config = hydra.compose("ppo_trainer", overrides)
    processor = processor_of(model)
    tokenizer, script = processor.tokenizer, Script(processor.tokenizer, replies)
    worker = AgentLoopWorker(config, script)
    worker.processor, worker.dataset_cls = with_positions(processor, worker), Dataset
    row = Dataset(config.data.train_files, tokenizer, config.data, processor)[0]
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


async def main(folder, model, replies):
    cramped = len(replies[0]) + 20
    cases = {"loop": ("loop", 2048), "tools": ("tools", 2048), "cramped": ("loop", cramped)}
    own_tools = folder.parent / "own-tools.yaml"
    return {
        case: await play(folder / f"{listing}.args", model, replies, room)
        for case, (listing, room) in cases.items()
    } | {
        "cut_off": await play(folder / "tools.args", model, [replies[-1] + " and" * 200], 150),
        "own_row": await search_for_anothers_row(own_tools),
        "no_photo": await search_without_the_photo(own_tools),
    }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])))))
