"""Curating a task set with models: GeoBench's localizability filter, and MAPBench's tiers."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from replaymap.agent.photos import shown_photo
from replaymap.agent.policy_loader import open_model
from replaymap.agent.systems import GEOVISTA
from replaymap.agent.task import Task
from replaymap.errors import InputError
from replaymap.evaluation.score import Grader
from replaymap.scoring.episode_stats import count_names
from replaymap.scoring.judges import CachedModel, JudgePrompt, ModelCall, object_in
from replaymap.scoring.metrics import Grades, with_tiers

log = logging.getLogger(__name__)

_VERDICTS: Final = ("localizable", "no_clues", "landmark")
_FILTER: Final = """\
This image may go into a test of working out where images were taken. Put it in one class.

no_clues: nothing in it points to a region, as with a close-up, a plain room or bare nature.
landmark: it shows a place so famous that most people would know it at a glance.
localizable: any other. Its clues could lead to the place, with thought or a search.

Reply with nothing but this JSON object:
{"reason": "<one sentence>", "class": "<the class>"}"""


def curated(
    tasks: Sequence[Task], references: Sequence[Path], model: str | None, verdict_log: Path
) -> list[Task]:
    """The tasks with a `tier` if there are references, and only those that any `model` keeps."""
    if references:
        grader = Grader(tasks=tasks)
        tasks = with_tiers(Grades(grader.protocol, tasks, []), grader.references(references)).tasks
    return localizable(tasks, CachedModel(open_model(model), verdict_log)) if model else list(tasks)


def localizable(tasks: Sequence[Task], model: CachedModel) -> list[Task]:
    """The tasks whose image the model finds neither hopeless nor famous. It sees no label."""
    if bare := next((task for task in tasks if not task.image), None):
        raise InputError(f"task {bare.id} has no image for the filter to look at")
    verdicts = list(map(_verdict, model.ask(map(_question, tasks))))
    counts = ", ".join(f"{count:,} {name}" for name, count in count_names(verdicts).items())
    if "localizable" not in verdicts:
        raise InputError(f"{model.model.name} kept no task: {counts}")
    log.info("Model-labelled by %s: %s.", model.model.name, counts)
    label = {"localizable": f"model-labelled by {model.model.name}"}
    pairs = zip(tasks, verdicts, strict=True)
    kept = (task for task, verdict in pairs if verdict == "localizable")
    return [replace(task, extra=task.extra | label) for task in kept]


def _question(task: Task) -> JudgePrompt:
    image = shown_photo(task.image, task.image_sha256, GEOVISTA.photo_pixels)
    return JudgePrompt(task.id, None, _FILTER, (image,))


def _verdict(call: ModelCall) -> str:
    said = str((object_in(call.reply) or {}).get("class")).strip().lower()
    return said if said in _VERDICTS else call.failure or "unreadable"
