"""Watching GRPO: held-out evaluation, a sample of each step's episodes, and a stop if it stalls."""

import functools
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from replaymap.agent.episode import Episode, Stop
from replaymap.agent.rollout import Rollout
from replaymap.backends.replay import ReplayBackend
from replaymap.errors import ReplaymapError
from replaymap.evaluation.evaluate import write_run
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.runs import store_image
from replaymap.scoring.protocols import FAIR
from replaymap.training.grpo import GrpoSteps
from replaymap.training.metrics import Metrics, MetricsLog, Row, best_evaluation
from replaymap.training.plan import TrainingPlan
from replaymap.training.run_folders import EPISODES, EVAL, run_paths
from replaymap.training.task_specs import TaskSpec

log = logging.getLogger(__name__)


class FlatRewardsError(ReplaymapError):
    """Step after step, no group had two different rewards, so there was no gradient."""

    exit_status = 1


class _Played(NamedTuple):
    """A task's episodes. Their images are stored, so they are cheap to send to another rank."""

    position: int
    spec: TaskSpec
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
        """Whether the model is now the best so far, and any reason to stop once it is saved.

        A run that never learnt anything has nothing to save, and stops here.
        """
        self.save_episodes(step)
        is_last = step == self.plan.step_count("grpo")
        is_best = (is_last or step % self.settings.eval_every == 0) and self.evaluate(step)
        self._flat_steps = self._flat_steps + 1 if values["flat_groups"] == 1 else 0
        limit, flat = self.settings.max_flat_steps, self._flat_steps
        # At its last step a run has nothing left to waste, and fails only if it never learnt.
        if limit and ((flat == step > 1) if is_last else (flat >= limit)):
            stop = FlatRewardsError(_why_flat(values, flat, self.plan.out))
            if flat == step:
                raise stop
            return is_best, stop
        return is_best, None

    def save_episodes(self, step: int) -> None:
        """Keeps the step's first groups, which are a random sample as the tasks are shuffled."""
        settings, backend = self.settings, self.steps.backend
        own = [
            _Played(position, group.spec, group.episodes)
            for position, group in self.steps.groups.items()
            if position < settings.saved_groups
        ]
        folders = run_paths(self.folder / EPISODES, step, settings.tasks)
        self._write(own, folders, backend.replay, step - 1, live=backend.is_live)

    def evaluate(self, step: int) -> bool:
        """Plays each held-out task once. Returns whether no earlier model did better.

        It is always offline, on the version that the run started from, so steps are comparable
        and nothing is ever recorded for a held-out task.
        """
        specs, backend = self.plan.held_out, self.plan.backend
        if not specs or not backend:
            return False
        share = self.ranks.share([*enumerate(specs)])
        # As in `eval`, replies are read under the protocol that scores them.
        rollouts = [
            Rollout(replace(spec.system, protocol=FAIR.name), spec.task, backend)
            for _, spec in share
        ]
        episodes = self.steps.evaluate(rollouts, self.plan.recipe.seed)
        own = [_Played(*task, [episode]) for task, episode in zip(share, episodes, strict=True)]
        folders = run_paths(self.folder / EVAL, step, self.settings.eval_tasks)
        played, best = self._write(own, folders, backend, step), None
        if self.logs:
            metrics = Metrics()
            for each in played:
                metrics.add_episode(each.episodes[0], each.spec)
            self.logs.write_evaluation(step, Metrics.merged([metrics]))
            best = best_evaluation(self.folder)
        return any(self.ranks.gather([bool(best and best["step"] == step)]))

    def _write(
        self,
        own: Iterable[_Played],
        folders: Sequence[Path],
        backend: ReplayBackend,
        steps_done: int,
        *,
        live: bool = False,
    ) -> list[_Played]:
        """Every rank's episodes, in order. Rank 0 writes each task set's as a run."""
        stored = []
        for each in own:
            (folder := folders[each.spec.task_set]).mkdir(parents=True, exist_ok=True)
            store = functools.partial(store_image, folder)
            stored.append(each._replace(episodes=[one.map_images(store) for one in each.episodes]))
        played = sorted(self.ranks.gather(stored), key=lambda each: each.position)
        model = f"{self.plan.out.resolve().name} after {steps_done} steps"
        for index, folder in enumerate(folders if self.logs else ()):
            # A batch can hold a task twice, and a run can't.
            unique = {each.spec.task.id: each for each in played if each.spec.task_set == index}
            if unique:
                _, specs, groups = zip(*unique.values(), strict=True)
                episodes = [replace(one, sample=n) for some in groups for n, one in enumerate(some)]
                tasks, seed = [spec.task for spec in specs], self.plan.recipe.seed
                plan = Plan(tasks, specs[0].system, samples=len(groups[0]), seed=seed)
                write_run(folder, plan, episodes, backend, model, self.trained_on, record=live)
        return played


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
