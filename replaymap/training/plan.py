"""A recipe with its tasks and examples loaded and checked. Nothing here needs torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from replaymap import plugins
from replaymap.agent.data_gaps import DataGaps, find_gaps
from replaymap.agent.systems import load_system
from replaymap.agent.task import tasks_hash
from replaymap.backends.live import LiveOptions
from replaymap.backends.replay import ReplayBackend
from replaymap.providers.registry import plugin_providers
from replaymap.simulate.simulator import SIMULATOR_VERSION
from replaymap.training.conversations import Example
from replaymap.training.examples import examples_hash, load_examples
from replaymap.training.recipe import Recipe, Stage, read_recipe
from replaymap.training.recording import starting_snapshot
from replaymap.training.task_specs import TaskSpec, load_task_specs

# These may change between a stop and a resume. The data is compared by its hash, not its paths.
_FREE_KEYS = (
    "save_every", "keep_models", "max_gap", "max_flat_steps", "saved_groups", "eval_every", "vllm",
    "tool_threads", "budget", "upstreams", "rate", "tasks", "eval_tasks", "runs", "conversations",
)  # fmt: skip
_LENGTH_KEYS = ("steps", "epochs")


@dataclass(frozen=True)
class TrainingPlan:
    recipe: Recipe
    backend: ReplayBackend | None
    examples: list[Example]
    task_specs: list[TaskSpec]
    no_data: DataGaps | None
    """For how many of GRPO's tasks the tools have no data."""
    plugins: dict[str, dict[str, str]]
    """By stage, the source hash of each part that is not built in."""
    held_out: list[TaskSpec]
    """The tasks that GRPO is evaluated on."""
    live: LiveOptions | None
    """Set if GRPO records."""

    @property
    def out(self) -> Path:
        return Path(self.recipe.out)

    @property
    def texts(self) -> list[str]:
        """What a tiny model's vocabulary is made from."""
        return [message.text for example in self.examples for message in example.messages]

    def items(self, stage: str) -> list[Any]:
        return self.examples if stage == "sft" else self.task_specs

    def step_count(self, stage: str) -> int:
        return self.recipe.stages[stage].step_count(len(self.items(stage)))

    def task_hashes(self, stage: str) -> set[str]:
        if stage == "sft":
            return {digest for example in self.examples for digest in example.task_hashes}
        return {spec.task.hash for spec in self.task_specs}

    def settings(self, stage: str) -> dict[str, Any]:
        """All that a stage's weights depend on, but for how long it goes on."""
        fields = msgspec.to_builtins(self.recipe)
        settings = {key: fields[key] for key in ("model", "seed", "max_pixels", "engine")}
        settings["sft"] = None
        for name in self.recipe.stages if stage == "grpo" else [stage]:
            free = _FREE_KEYS + _LENGTH_KEYS * (name == stage)
            settings[name] = {key: value for key, value in fields[name].items() if key not in free}
            data = examples_hash(self.examples) if name == "sft" else _identity(self.task_specs)
            settings[name]["data"] = data
            settings[name]["plugins"] = self.plugins[name]
        if stage == "grpo" and self.backend and not self.backend.strict:
            settings["simulator"] = SIMULATOR_VERSION
        if stage == "grpo" and self.held_out:  # Or the best model would be the best of two tests.
            settings["grpo"]["eval_tasks"] = _identity(self.held_out)
        return settings


def _identity(task_specs: list[TaskSpec]) -> dict[str, Any]:
    """The tasks' hash and their systems, as plain data."""
    systems = msgspec.to_builtins([*{id(p.system): p.system for p in task_specs}.values()])
    for system in systems:
        if isinstance(system["reward"], dict):  # As one value, so that a new reward is noticed.
            system["reward"] = sorted(system["reward"].items())
    return {
        "tasks": tasks_hash(spec.task for spec in task_specs),
        "systems": {str(index): system for index, system in enumerate(systems)},
    }


def load_plan(path: Path, changes: Mapping[str, str] | None = None) -> TrainingPlan:
    with plugins.searching(path.parent):
        return make_plan(read_recipe(path, changes))


def make_plan(recipe: Recipe) -> TrainingPlan:
    sft, grpo = recipe.sft, recipe.grpo
    backend, task_specs, held_out, no_data = None, [], [], None
    live = LiveOptions(grpo.upstreams, grpo.rate) if grpo and grpo.record else None
    if name := recipe.snapshot:
        name = starting_snapshot(name, Path(recipe.out)) if live else name
        backend = ReplayBackend(name, strict=bool(grpo and grpo.strict))
        if grpo:
            task_specs = load_task_specs(grpo.tasks, backend, live=bool(live))
            held_out = load_task_specs(grpo.eval_tasks, backend, "test")
        backend.prepare()
        if not live:
            no_data = find_gaps(backend, [(each.task, each.system) for each in task_specs])
    examples = load_examples(sft, backend) if sft else []
    hashes = {name: _plugins(stage) for name, stage in recipe.stages.items()}
    return TrainingPlan(recipe, backend, examples, task_specs, no_data, hashes, held_out, live)


def _plugins(stage: Stage) -> dict[str, str]:
    parts = [name for each in stage.tasks for name in load_system(each.system, each.options).parts]
    return plugins.hashes([*parts, *plugin_providers().values()])
