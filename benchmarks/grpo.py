"""A GRPO step beside TRL's GRPOTrainer: one model, tool, task set, group size and LoRA.

python -m benchmarks.grpo runs/smolvlm/sft/model [--steps N] [--batch N] [--group-size N]

The model is a SmolVLM that SFT has taught to call the tool: `benchmarks.grpo_learning` makes one.
"""

import argparse
import contextlib
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.measure import in_fresh_process, print_table
from replaymap.agent.rewards import distance_ladder
from replaymap.agent.rollout import Rollout
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.tool import ToolCall
from replaymap.training.plan import TrainingPlan, make_plan
from replaymap.training.recipe import Engine, Grpo, Recipe, TaskSet

LORA_RANK = 16
LEARNING_RATE = 1e-5
# TRL has one limit for an episode's replies and results together. No episode here reaches it.
TRL_EPISODE_TOKENS = 512

# SmolVLM's own template, with tool results as users' turns. TRL refuses one that can't show a
# call, though it never renders one for the model.
TOOL_TEMPLATE = (
    "<|im_start|>{% for m in messages %}"
    "{{ ('user' if m.role == 'tool' else m.role) | capitalize }}: "
    "{% for part in m.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}"
    "{% for call in m.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}"
    "{{ '<end_of_utterance>\n' }}{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}"
)

Figures = dict[str, float]


def plan_of(arguments: argparse.Namespace, out: str) -> TrainingPlan:
    grpo = Grpo(
        steps=arguments.steps,
        batch=arguments.batch,
        group_size=arguments.group_size,
        learning_rate=LEARNING_RATE,
        tasks=(TaskSet(synthetic="namesakes", count=arguments.steps * arguments.batch, seed=7),),
    )
    engine = Engine(lora_rank=LORA_RANK, micro_batch_tokens=768)
    recipe = Recipe(model=arguments.model, out=out, snapshot="demo", engine=engine, grpo=grpo)
    return make_plan(recipe)


def time_replaymap(arguments: argparse.Namespace) -> Figures:
    from replaymap.training.metrics import read_log
    from replaymap.training.trainer import train

    with tempfile.TemporaryDirectory() as out:
        train(plan_of(arguments, out))
        log = read_log(Path(out, "grpo"))
    mean = {name: statistics.fmean(step.get(name, 0) for step in log) for name in log[0]}
    print(
        f"replaymap: tools took {mean['cpu_seconds/tools'] / mean['cpu_seconds/step']:.1%} of a "
        f"step, and {mean['flat_groups']:.0%} of groups had no advantage."
    )
    return {name: mean[name] for name in ("cpu_seconds/step", "seconds/step", "turns", "reward")}


def time_trl(arguments: argparse.Namespace) -> Figures:
    import datasets
    import peft
    import transformers
    import trl

    plan = plan_of(arguments, "unused")
    rollouts = [Rollout(each.system, each.task, plan.backend) for each in plan.task_specs]
    system, turns, rewards, clocks = rollouts[0].system, [], [], []

    def search(query: str) -> str:
        """Find places by name.

        Args:
            query: A name.
        """
        return rollouts[0].use(ToolCall("search", {"query": query})).text

    def parse(tokenizer: Any, ids: list[int], **_: Any) -> dict[str, Any]:
        text = tokenizer.decode(ids, skip_special_tokens=True).strip()
        call = SYNTAXES[system.syntax].read(text, system.toolset)
        function = call and {"name": call.name, "arguments": call.arguments}
        calls = [{"type": "function", "function": function}] if call else []
        return {"role": "assistant", "content": text, "tool_calls": calls}

    def reward(completions: list[Any], number: list[int], **_: Any) -> list[float]:
        for messages, rollout in zip(completions, (rollouts[n] for n in number), strict=True):
            last = messages[-1]
            guess = None if last.get("tool_calls") else rollout.read_guess(last["content"])
            rewards.append(distance_ladder(guess, rollout.task) if guess else 0.0)
            turns.append(sum(message["role"] == "assistant" for message in messages))
        return rewards[-len(completions) :]

    class Clock(transformers.TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            clocks.append((time.process_time(), time.perf_counter()))

        on_step_end = on_step_begin

    processor = transformers.AutoProcessor.from_pretrained(arguments.model)
    processor.chat_template = TOOL_TEMPLATE
    processor.tokenizer.response_template = "read by `parse`"
    processor.tokenizer.eos_token = "<end_of_utterance>"
    rows = []
    for number, rollout in enumerate(rollouts):
        (question,) = rollout.messages
        content = [{"type": "text", "text": question.text}, {"type": "image", "text": None}]
        prompt, image = [{"role": "user", "content": content}], question.images[0].pixels()
        rows.append({"prompt": prompt, "image": image, "number": number})
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(sys.stderr):
        config = trl.GRPOConfig(
            out,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            model_init_kwargs={"dtype": "float32"},
            max_steps=arguments.steps,
            num_generations=arguments.group_size,
            per_device_train_batch_size=arguments.group_size,
            gradient_accumulation_steps=arguments.batch,
            learning_rate=LEARNING_RATE,
            max_completion_length=TRL_EPISODE_TOKENS,
            generation_kwargs={"max_new_tokens": system.sampling.max_tokens},
            max_tool_calling_iterations=system.max_turns - 1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        lora = peft.LoraConfig(
            r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules=r".*text_model.*_proj"
        )
        with mock.patch("trl.trainer.grpo_trainer.parse_response", parse):
            trl.GRPOTrainer(
                arguments.model,
                reward,
                config,
                train_dataset=datasets.Dataset.from_list(rows),
                processing_class=processor,
                peft_config=lora,
                tools=[search],
                callbacks=[Clock()],
            ).train()
    steps = list(itertools.pairwise(clocks))[::2]
    cpu_s, wall_s = (statistics.fmean(end[n] - start[n] for start, end in steps) for n in (0, 1))
    return {
        "cpu_seconds/step": cpu_s,
        "seconds/step": wall_s,
        "turns": statistics.fmean(turns),
        "reward": statistics.fmean(rewards),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--batch", type=int, default=2)
    parser.add_argument("--group-size", type=int, default=8)
    arguments = parser.parse_args()
    theirs, ours = (in_fresh_process(timer, arguments) for timer in (time_trl, time_replaymap))
    print_table(
        f"A step of {arguments.batch} tasks, each played {arguments.group_size} times",
        ("Trainer", "CPU seconds", "Wall seconds", "Turns an episode", "Reward"),
        [("TRL", *theirs.values()), ("replaymap", *ours.values())],
    )


if __name__ == "__main__":
    main()
