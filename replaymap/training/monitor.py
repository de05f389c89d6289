"""Watching GRPO: held-out evaluation, a sample of each step's episodes, and a stop if it stalls."""

import functools
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from replaymap.agent.episode import Episode, Stop
from replaymap.agent.rollout import Rollout
from replaymap.agent.system_spec import System
from replaymap.agent.task import Task
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import ReplaymapError
from replaymap.evaluation.evaluate import write_run
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.runs import store_image
from replaymap.scoring.protocols import FAIR
from replaymap.training.grpo import GrpoSteps
from replaymap.training.metrics import Metrics, MetricsLog, Row, best_evaluation
from replaymap.training.plan import TrainingPlan
from replaymap.training.rollouts import training_sampling
from replaymap.training.run_folders import EPISODES, EVAL, run_name

log = logging.getLogger(__name__)


class FlatRewardsError(ReplaymapError):
    """Step after step, no group had two different rewards, so there was no gradient."""

    exit_status = 1

    def __init__(self, message: str, *, has_learnt: bool = False) -> None:
        super().__init__(message)
        self.has_learnt = has_learnt
        """Whether any earlier step had a gradient."""


class _Played(NamedTuple):
    """A task's episodes. Their images are stored, so they are cheap to send to another rank."""

    position: int
    task_set: int
    task: Task
    episodes: list[Episode]


class Monitor:
    """Runs between GRPO's steps, and changes no weight. All ranks must call each method.

    `logs` are rank 0's. `trained_on` has the hashes of the tasks of this stage and earlier ones.
    """

    def __init__(
        self,
        plan: TrainingPlan,
        steps: GrpoSteps,
        logs: MetricsLog | None,
        trained_on: frozenset[str],
    ) -> None:
        self.plan, self.steps, self.logs, self.trained_on = plan, steps, logs, trained_on
        self.settings, self.ranks, self.folder = steps.settings, steps.ranks, plan.out / "grpo"
        self._flat_steps = 0
        if logs and (seen := sum(spec.task.hash in trained_on for spec in plan.held_out)):
            log.warning("%d of the %d held-out tasks are trained on.", seen, len(plan.held_out))

    def after_step(self, step: int, values: Row) -> tuple[bool, FlatRewardsError | None]:
        """Whether the model is now the best so far, and any reason to stop."""
        self.save_episodes(step)
        is_last = step == self.plan.step_count("grpo")
        is_best = (is_last or step % self.settings.eval_every == 0) and self.evaluate(step)
        self._flat_steps = self._flat_steps + 1 if values["flat_groups"] == 1 else 0
        limit, flat = self.settings.max_flat_steps, self._flat_steps
        # At its last step a run has nothing left to waste, and fails only if it never learnt.
        if limit and ((flat == step > 1) if is_last else (flat >= limit)):
            message = _why_flat(values, flat, self.plan.out)
            return is_best, FlatRewardsError(message, has_learnt=flat < step)
        return is_best, None

    def save_episodes(self, step: int) -> None:
        """Keeps the step's first groups, which are a random sample as the tasks are shuffled."""
        settings, backend = self.settings, self.steps.backend
        folders = self._folders(EPISODES, step, len(settings.tasks))
        own = [
            _Played(position, group.spec.task_set, group.spec.task, group.episodes)
            for position, group in self.steps.groups.items()
            if position < settings.saved_groups
        ]
        played = self._gather(own, folders)
        if self.logs:
            systems = {spec.task_set: spec.system for spec in self.plan.task_specs}
            for index, system in systems.items():
                sampled = replace(
                    system, sampling=training_sampling(system.sampling, settings.temperature)
                )
                some = [each for each in played if each.task_set == index]
                self._write(
                    folders[index], sampled, some, backend.replay, step - 1, live=backend.is_live
                )

    def evaluate(self, step: int) -> bool:
        """Plays each held-out task once. Returns whether no earlier model did better.

        It is always offline, on the version that the run started from, so steps are comparable
        and nothing is ever recorded for a held-out task.
        """
        specs, backend = self.plan.held_out, self.plan.backend
        if not specs or not backend:
            return False
        folders = self._folders(EVAL, step, len(self.settings.eval_tasks))
        share = self.ranks.share([*enumerate(specs)])
        systems = {spec.task_set: spec.system for spec in specs}
        # As in `eval`, replies are read under the protocol that scores them.
        fair = {index: replace(system, protocol=FAIR.name) for index, system in systems.items()}
        rollouts = [Rollout(fair[spec.task_set], spec.task, backend) for _, spec in share]
        episodes = self.steps.evaluate(rollouts, self.plan.recipe.seed)
        own = [
            _Played(position, spec.task_set, spec.task, [episode])
            for (position, spec), episode in zip(share, episodes, strict=True)
        ]
        played, best = self._gather(own, folders), None
        if self.logs:
            for index, system in systems.items():
                some = [each for each in played if each.task_set == index]
                self._write(folders[index], system, some, backend, step)
            metrics = Metrics()
            for each in played:
                metrics.add_episode(each.episodes[0], specs[each.position])
            self.logs.write_evaluation(step, Metrics.merged([metrics]))
            best = best_evaluation(self.folder)
        return any(self.ranks.gather([bool(best and best["step"] == step)]))

    def _folders(self, kind: str, step: int, set_count: int) -> list[Path]:
        return [self.folder / kind / run_name(step, n, set_count) for n in range(set_count)]

    def _gather(self, own: Iterable[_Played], folders: Sequence[Path]) -> list[_Played]:
        """Every rank's episodes, in order. Each rank stores the images of its own."""
        stored = []
        for each in own:
            (folder := folders[each.task_set]).mkdir(parents=True, exist_ok=True)
            store = functools.partial(store_image, folder)
            stored.append(each._replace(episodes=[one.map_images(store) for one in each.episodes]))
        return sorted(self.ranks.gather(stored), key=lambda each: each.position)

    def _write(
        self,
        folder: Path,
        system: System,
        played: Sequence[_Played],
        backend: ReplayBackend,
        steps_done: int,
        *,
        live: bool = False,
    ) -> None:
        if not played:
            return
        # A batch can hold a task twice, and a run can't.
        unique = {each.task.id: each for each in played}.values()
        episodes = [
            replace(one, sample=n) for each in unique for n, one in enumerate(each.episodes)
        ]
        tasks, samples = [each.task for each in unique], len(played[0].episodes)
        plan = Plan(tasks, system, samples=samples, seed=self.plan.recipe.seed)
        model = f"{self.plan.out.resolve().name} after {steps_done} steps"
        write_run(
            folder, plan, episodes, backend, model=model, trained_on=self.trained_on, record=live
        )


def _why_flat(values: Row, step_count: int, out: Path) -> str:
    shares = {f"episodes ended as {stop}": values[f"stop/{stop}"] for stop in Stop}
    shares["tool calls were errors"] = values.get("tool_errors", 0)
    shares["map requests were misses"] = values.get("miss", 0)
    facts = "".join(f", {share:.0%} of {what}" for what, share in shares.items() if share)
    return (
        f"no group has had two different rewards for {step_count} step{'s' * (step_count > 1)}, so "
        f"GRPO has no gradient. In the last, the mean reward was {values['reward']:.3g}{facts}. "
        f"Read the episodes with `replaymap view {out}`, or set grpo.max_flat_steps = 0 to go on"
    )
