"""The tasks that a recipe names, each with the system that is to solve it."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from replaymap.agent.data_gaps import require_data
from replaymap.agent.rollout import Rollout
from replaymap.agent.system_spec import System
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.task_files import load_tasks
from replaymap.backends.replay import ReplayBackend
from replaymap.datasets.synthetic import Split, make_tasks
from replaymap.evaluation.live_run import require_live_spawns
from replaymap.files import ReadOptions, cache_folder
from replaymap.snapshot.store import Snapshot
from replaymap.training.recipe import TaskSet


class TaskSpec(msgspec.Struct, frozen=True):
    task: Task
    system: System
    task_set: int = 0
    """The index of its task set in the recipe."""

    def at_temperature(self, temperature: float) -> "TaskSpec":
        """For training, whose loss takes the policy to be the whole distribution, uncut."""
        sampling = replace(self.system.sampling, temperature=temperature, top_p=1.0, top_k=None)
        return replace(self, system=replace(self.system, sampling=sampling))


def load_task_specs(
    sets: Sequence[TaskSet], backend: ReplayBackend, split: Split = "train", *, live: bool = False
) -> list[TaskSpec]:
    """Synthetic tasks are drawn from `split`. Tools that go `live` need no data in the snapshot."""
    task_specs = []
    for index, each in enumerate(sets):
        system = load_system(each.system, each.options)
        tasks = _tasks(each, backend.snapshot, split)
        if live:
            require_live_spawns(system, tasks)
        else:
            require_data(backend.snapshot, system, tasks)
        if not (live and tasks[0].panorama):
            Rollout(system, tasks[0], backend)  # Refuses tasks of a kind that it can't start.
        task_specs += [TaskSpec(task, system, index) for task in tasks]
    return task_specs


def _tasks(each: TaskSet, snapshot: Snapshot, split: Split) -> list[Task]:
    if each.path:
        options = ReadOptions(each.columns, each.encoding, flag_prefix=None)
        return load_tasks(each.path, each.datum, each.images, options)[: each.count]
    assert each.synthetic
    assert each.count
    folder = cache_folder("synthetic-pictures")
    return make_tasks(
        snapshot, each.synthetic, split, each.count, folder, seed=each.seed, clues=each.clues
    )
