"""A GRPO step beside TRL's GRPOTrainer: one model, tool, task set, group size and trained weights.

python -m benchmarks.grpo tiny:qwen2.5-vl [--steps N] [--batch N] [--group-size N]
python -m benchmarks.grpo runs/smolvlm/sft/model

A tiny model plays the long episodes of `benchmarks.grpo_long`, and all its weights are trained.
Any other is a SmolVLM that SFT has taught to call the search tool, as `benchmarks.grpo_learning`
makes one. It plays short episodes, and is trained by LoRA.
"""

import argparse
import contextlib
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from benchmarks import grpo_long
from benchmarks.measure import in_fresh_process, print_table
from replaymap.agent.rewards import distance_ladder
from replaymap.agent.rollout import Rollout, read_guess
from replaymap.agent.syntax import syntax_named
from replaymap.agent.tool import ToolCall, ToolContext
from replaymap.models.chat import Part
from replaymap.training.plan import make_plan
from replaymap.training.recipe import Engine, Grpo, Recipe, TaskSet

LORA_RANK = 16
LEARNING_RATE = 1e-5
# TRL has one limit for an episode's replies and results together. No episode here reaches it.
TRL_EPISODE_TOKENS = 4096

# The models' own templates, with tool results as users' turns. TRL refuses one that can't show a
# call, though it never renders one for the model.
_ROLE = "('user' if m.role == 'tool' else m.role)"
_CONTENT = (
    "{% for part in m.content %}{{ 'IMAGE' if part.type == 'image' else part.text }}{% endfor %}"
    "{% for call in m.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}"
)
SMOL_TEMPLATE = (
    "<|im_start|>{% for m in messages %}{{ " + _ROLE + " | capitalize }}: "
    + _CONTENT.replace("IMAGE", "<image>")
    + "{{ '<end_of_utterance>\n' }}{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}"
)  # fmt: skip
QWEN_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ " + _ROLE + " + '\n' }}"
    + _CONTENT.replace("IMAGE", "<|vision_start|><|image_pad|><|vision_end|>")
    + "{{ '<|im_end|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)  # fmt: skip


class Figures(NamedTuple):
    """Means over steps. The last five show whether both trainers did the same work."""

    cpu_s: float
    wall_s: float
    turns: float
    generated_tokens: float
    trained_episodes: float
    trained_tokens: float
    reward: float


def recipe_of(arguments: argparse.Namespace, folder: Path) -> Recipe:
    model, count = arguments.model, arguments.steps * arguments.batch
    if arguments.is_long:
        grpo_long.write_model(model.removeprefix("tiny:"), folder / "model")
        model, tasks = str(folder / "model"), grpo_long.write_tasks(count, folder)
        engine = Engine(train_vision=True, micro_batch_tokens=arguments.micro_batch_tokens or 32768)
    else:
        tasks = TaskSet(synthetic="namesakes", count=count, seed=7)
        engine = Engine(lora_rank=LORA_RANK, micro_batch_tokens=arguments.micro_batch_tokens or 768)
    grpo = Grpo(
        steps=arguments.steps,
        batch=arguments.batch,
        group_size=arguments.group_size,
        learning_rate=LEARNING_RATE,
        tasks=(tasks,),
    )
    return Recipe(model=model, out=str(folder / "out"), snapshot="demo", engine=engine, grpo=grpo)


def time_replaymap(recipe: Recipe, arguments: argparse.Namespace) -> Figures:
    from replaymap.models.tokens import ChatFormat
    from replaymap.training.learner import Learner
    from replaymap.training.metrics import read_log
    from replaymap.training.trainer import train

    lengths = []

    def update(learner: Learner, sequences: Any, *rest: Any, real: Any = Learner.update) -> Any:
        lengths.extend(map(len, sequences))
        return real(learner, sequences, *rest)

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(Learner, "update", update))
        if arguments.is_long:  # As in TRL, a reply that reaches its limit does not end the episode.
            stack.enter_context(mock.patch.object(ChatFormat, "is_closed", return_value=True))
        train(make_plan(recipe))
    log = read_log(Path(recipe.out, "grpo"))
    mean = {name: statistics.fmean(step.get(name, 0) for step in log) for name in log[0]}
    phases = (f"{name} {mean[f'cpu_seconds/{name}']:.2f}" for name in ("sample", "tools", "update"))
    print(f"replaymap's CPU seconds a step: {', '.join(phases)}")
    return Figures(
        *(mean[name] for name in ("cpu_seconds/step", "seconds/step", "turns", "reply_tokens")),
        len(lengths) / len(log),
        statistics.fmean(lengths or [0]),
        mean["reward"],
    )


def time_trl(recipe: Recipe, arguments: argparse.Namespace) -> Figures:
    import datasets
    import peft
    import transformers
    import trl

    from replaymap.models.folders import open_model_folder
    from replaymap.models.processor import open_processor

    plan = make_plan(recipe)
    rollouts = [Rollout(each.system, each.task, plan.backend) for each in plan.task_specs]
    system, syntax = rollouts[0].system, syntax_named(rollouts[0].system.syntax)
    turns, rewards, clocks, generated, lengths = [], [], [], [], []

    class Environment:
        def reset(self, number: int, **_: Any) -> None:
            self._rollout = rollouts[number]

        def use(self, name: str, arguments: dict[str, str]) -> list[dict[str, Any]]:
            """Runs a tool of the system.

            Args:
                name: The tool.
                arguments: Its arguments.
            """
            return _content(syntax.present(self._rollout.use(ToolCall(name, arguments))))

    def parse(tokenizer: Any, ids: list[int], **_: Any) -> dict[str, Any]:
        text = tokenizer.decode(ids, skip_special_tokens=True).strip()
        call = syntax.read(text, system.toolset)
        use = call and {
            "name": "use",
            "arguments": {"name": call.name, "arguments": call.arguments},
        }
        calls = [{"type": "function", "function": use}] if call else []
        return {"role": "assistant", "content": text, "tool_calls": calls}

    def reward_of(last: dict[str, Any], rollout: Rollout) -> float:
        if arguments.is_long:
            return grpo_long.score(last["content"])
        if last.get("tool_calls"):
            return 0.0
        guess = read_guess(last["content"], rollout.system, ToolContext(rollout.backend))
        return distance_ladder(guess, rollout.task) if guess else 0.0

    def reward(completions: list[Any], number: list[int], **_: Any) -> list[float]:
        turns.extend(sum(m["role"] == "assistant" for m in messages) for messages in completions)
        pairs = zip(completions, number, strict=True)
        rewards.extend(reward_of(messages[-1], rollouts[n]) for messages, n in pairs)
        return rewards[-len(completions) :]

    class Trainer(trl.GRPOTrainer):
        def compute_loss(self, model: Any, inputs: Any, *rest: Any, **options: Any) -> Any:
            completion = inputs["completion_mask"]
            generated.extend((completion * inputs["tool_mask"]).sum(1).tolist())
            lengths.extend((inputs["prompt_mask"].sum(1) + completion.sum(1)).tolist())
            return super().compute_loss(model, inputs, *rest, **options)

    class Clock(transformers.TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            clocks.append((time.process_time(), time.perf_counter()))

        on_step_end = on_step_begin

    folder = open_model_folder(recipe.model)
    processor = open_processor(recipe.model, folder.chat.tokenizer, folder.config)
    processor.chat_template = QWEN_TEMPLATE if arguments.is_long else SMOL_TEMPLATE
    processor.tokenizer.response_template = "read by `parse`"
    processor.tokenizer.eos_token = folder.chat.tokenizer.decode(folder.chat.end_id)
    rows = []
    for number, rollout in enumerate(rollouts):
        prompt = [
            {"role": m.role, "content": _content(m.parts, pixels=False)} for m in rollout.messages
        ]
        image = rollout.messages[-1].images[0].pixels()
        rows.append({"prompt": prompt, "image": image, "number": number})
    episodes = arguments.batch * arguments.group_size
    micro_batch = arguments.trl_micro_batch or (1 if arguments.is_long else arguments.group_size)
    config = trl.GRPOConfig(
        f"{recipe.out}-trl",
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        model_init_kwargs={"dtype": "float32"},
        max_steps=arguments.steps,
        num_generations=arguments.group_size,
        per_device_train_batch_size=micro_batch,
        gradient_accumulation_steps=episodes // micro_batch,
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
    with (
        contextlib.redirect_stdout(sys.stderr),
        mock.patch("trl.trainer.grpo_trainer.parse_response", parse),
    ):
        Trainer(
            recipe.model,
            reward,
            config,
            train_dataset=datasets.Dataset.from_list(rows),
            processing_class=processor,
            peft_config=lora if recipe.engine.lora_rank else None,
            environment_factory=Environment,
            callbacks=[Clock()],
        ).train()
    steps = list(itertools.pairwise(clocks))[::2]
    return Figures(
        *(statistics.fmean(end[n] - start[n] for start, end in steps) for n in (0, 1)),
        statistics.fmean(turns),
        statistics.fmean(generated),
        len(lengths) / len(steps),
        statistics.fmean(lengths),
        statistics.fmean(rewards),
    )


def _content(parts: Iterable[Part], *, pixels: bool = True) -> list[dict[str, Any]]:
    """A message's parts for TRL, which takes a prompt's image from a column of its own."""
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image"} | ({"image": part.pixels()} if pixels else {"text": None})
        for part in parts
    ]


def main() -> None:
    timers = {"TRL": time_trl, "replaymap": time_replaymap}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--steps", type=int, help="1 if long, else 2")
    parser.add_argument("--batch", type=int, help="tasks a step: 1 if long, else 2")
    parser.add_argument("--group-size", type=int, default=8)
    parser.add_argument("--micro-batch-tokens", type=int, help="for replaymap")
    parser.add_argument("--trl-micro-batch", type=int, help="episodes in a training pass")
    parser.add_argument("--only", choices=timers)
    arguments = parser.parse_args()
    arguments.is_long = arguments.model.startswith("tiny:")
    count = 1 if arguments.is_long else 2
    arguments.steps, arguments.batch = arguments.steps or count, arguments.batch or count
    with tempfile.TemporaryDirectory() as folder:
        recipe = recipe_of(arguments, Path(folder))
        rows = [
            (name, *in_fresh_process(timers[name], recipe, arguments))
            for name in ([arguments.only] if arguments.only else timers)
        ]
    header = ("Trainer", "CPU seconds", "Wall seconds", "Turns an episode", "Tokens generated")
    print_table(
        f"A step of {arguments.batch} tasks, each played {arguments.group_size} times",
        (*header, "Episodes trained on", "Their tokens", "Reward"),
        rows,
    )


if __name__ == "__main__":
    main()
