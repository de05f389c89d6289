"""A recipe: all that a training run depends on, read from TOML and checked before a model loads."""

import difflib
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from replaymap.agent.overrides import apply_overrides
from replaymap.errors import InputError
from replaymap.files import read_toml

Count = Annotated[int, Meta(ge=1, le=10**9)]
CountOrZero = Annotated[int, Meta(ge=0, le=10**9)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Name = Annotated[str, Meta(min_length=1)]

_OWN_VLLM_KEYS = ("model", "distributed_executor_backend", "enable_sleep_mode", "logprobs_mode")


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/recipes.md explains each key."""


class TaskSet(_Table, frozen=True, kw_only=True):
    path: Name | None = None
    synthetic: Name | None = None
    count: Count | None = None
    seed: int = 0
    clues: bool = False
    datum: Name | None = None
    images: Name | None = None
    columns: dict[str, str] = {}
    encoding: Name | None = None
    system: Name = "minimal"
    options: dict[str, Any] = {}
    teacher_column: Name = "sign"

    def __post_init__(self) -> None:
        if (self.path is None) == (self.synthetic is None):
            raise ValueError("a task set needs either `path` or `synthetic`")
        if self.synthetic and not self.count:
            raise ValueError("a synthetic task set needs a `count`")


class Engine(_Table, frozen=True, kw_only=True):
    zero: Literal[1, 2, 3] = 1
    offload: bool = False
    bf16: bool = False
    gradient_checkpointing: bool = False
    micro_batch_tokens: Count = 4096
    lora_rank: Count | None = None
    lora_alpha: Positive | None = None
    train_vision: bool = False
    repeatable: bool = True

    def __post_init__(self) -> None:
        if self.lora_alpha and not self.lora_rank:
            raise ValueError("`lora_alpha` needs `lora_rank`")


class Stage(_Table, frozen=True, kw_only=True):
    batch: Count
    learning_rate: Positive
    steps: Count | None = None
    epochs: Positive | None = None
    warmup_steps: Annotated[int, Meta(ge=0)] = 0
    decay: Literal["none", "linear"] = "none"
    weight_decay: Amount = 0.0
    max_grad_norm: Positive = 1.0
    context_tokens: Count | None = None
    save_every: Count = 50
    keep_models: CountOrZero = 3
    tasks: tuple[TaskSet, ...] = ()

    def __post_init__(self) -> None:
        if self.steps and self.epochs:
            raise ValueError("give `steps` or `epochs`, not both")

    def step_count(self, examples: int) -> int:
        return self.steps or math.ceil((self.epochs or 1) * examples / self.batch)

    def context_within(self, model_tokens: int) -> int:
        return min(self.context_tokens or model_tokens, model_tokens)

    def learning_rate_at(self, step: int, step_count: int) -> float:
        """The learning rate of a step, counted from 0."""
        warmup = min(1, (step + 1) / (self.warmup_steps + 1))
        left = 1 - step / step_count if self.decay == "linear" else 1
        return self.learning_rate * warmup * left


class Sft(Stage, frozen=True, kw_only=True):
    runs: tuple[Name, ...] = ()
    conversations: tuple[Name, ...] = ()
    columns: dict[str, str] = {}
    encoding: Name | None = None
    system: Name | None = None
    min_reward: Amount | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.runs or self.conversations or self.tasks):
            raise ValueError("SFT needs `runs`, `conversations` or `tasks`")
        if self.system and not self.conversations:
            raise ValueError("`system` is for `conversations`; a task set names its own")


class Grpo(Stage, frozen=True, kw_only=True):
    group_size: Annotated[int, Meta(ge=2, le=4096)] = 8
    mini_batch: Count | None = None
    temperature: Positive = 1.0
    advantage: Literal["grpo", "pass@k", "pkpo"] = "grpo"
    k: Annotated[int, Meta(ge=2)] | None = None
    scale_advantages: bool = True
    min_spread: Amount = 0.02
    dynamic_sampling: Annotated[int, Meta(ge=0, le=100)] = 0
    ratio: Literal["token", "sequence"] = "token"
    clip: Positive = 0.2
    clip_high: Positive | None = None
    kl: Amount = 0.0
    average: Literal["token", "episode"] = "token"
    mask_truncated: bool = False
    sampler: Literal["transformers", "vllm"] = "transformers"
    vllm: dict[str, Any] = {}
    concurrent_episodes: Count = 256
    tool_threads: Annotated[int, Meta(ge=1, le=256)] = 8
    max_gap: Positive = 0.2
    strict: bool = False
    max_flat_steps: CountOrZero = 5
    saved_groups: CountOrZero = 4
    eval_every: Count = 10
    eval_tasks: tuple[TaskSet, ...] = ()
    record: bool = False
    budget: Count | None = None
    upstreams: dict[str, str] = {}
    rate: Positive | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.tasks:
            raise ValueError("GRPO needs a `[[grpo.tasks]]` table")
        if self.batch % (self.mini_batch or self.batch):
            raise ValueError("`mini_batch` must divide `batch`")
        if (self.advantage == "pkpo") != (self.k is not None) or (self.k or 0) > self.group_size:
            raise ValueError('`k` goes with `advantage = "pkpo"`, and is at most `group_size`')
        if self.record and not self.budget:
            raise ValueError("`record` needs a `budget`: the most live calls that the run may make")
        if self.vllm and self.sampler != "vllm":
            raise ValueError('`[grpo.vllm]` needs `sampler = "vllm"`')
        for key, value in self.vllm.items():
            # The ranks of a parallel group must be given the same prompts, or they hang.
            if key.endswith("_parallel_size") and value != 1:
                raise ValueError(f"`vllm.{key}` must be 1: each rank runs a whole vLLM of its own")
            if key in _OWN_VLLM_KEYS:
                raise ValueError(f"`vllm.{key}` can't be changed: training depends on its value")


class Wandb(_Table, frozen=True, kw_only=True):
    project: Name
    entity: Name | None = None


class Recipe(_Table, frozen=True, kw_only=True):
    model: Name
    out: Name
    snapshot: Name | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    max_pixels: Count | None = None
    engine: Engine = Engine()
    sft: Sft | None = None
    grpo: Grpo | None = None
    wandb: Wandb | None = None

    def __post_init__(self) -> None:
        if not (self.sft or self.grpo):
            raise ValueError("a recipe needs an `[sft]` table, a `[grpo]` table or both")
        if not self.snapshot and (self.grpo or (self.sft and self.sft.tasks)):
            raise ValueError("tasks need a `snapshot`")

    @property
    def stages(self) -> dict[str, Stage]:
        return {name: stage for name, stage in (("sft", self.sft), ("grpo", self.grpo)) if stage}

    @property
    def tiny_family(self) -> str | None:
        return self.model.removeprefix("tiny:") if self.model.startswith("tiny:") else None


def read_recipe(path: Path, changes: Mapping[str, str] | None = None) -> Recipe:
    """`changes` are those of `--set`, by dotted key."""
    fields = read_toml(path)
    try:
        return msgspec.convert(apply_overrides(fields, changes or {}), Recipe)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_explained(str(error))}") from None


def _explained(message: str) -> str:
    message = message.replace("`$.", "`")
    if unknown := re.search(r"unknown field `(.*?)`", message):
        tables = (Recipe, Engine, Sft, Grpo, TaskSet, Wandb)
        keys = {key for table in tables for key in table.__struct_fields__} - {unknown[1]}
        if near := difflib.get_close_matches(unknown[1], sorted(keys), 1):
            return f"{message}; did you mean `{near[0]}`?"
    return message
