"""Scoring several runs and files alike, for a paper's table."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from replaymap.errors import InputError
from replaymap.evaluation.runs import Run, open_run
from replaymap.evaluation.score import Grader
from replaymap.scoring.metrics import (
    Grades,
    Scores,
    smaller_sizes,
    summarise,
    tasks_in_common,
    with_tiers,
)
from replaymap.scoring.paper_table import PaperTable, paper_table
from replaymap.scoring.protocols import FAIR

log = logging.getLogger(__name__)

Methods = dict[str, list[Path | Run]]
"""By the name of a table's row, a run or file for each seed."""


def read_methods(arguments: Sequence[str]) -> Methods:
    """Each argument is `PATH` or `NAME=PATH`.

    Those with one name are seeds of one method, and so are unnamed runs that differ only in seed.
    """
    methods: Methods = {}
    unnamed: dict[str, list[Run]] = {}
    for argument in dict.fromkeys(arguments):
        name, path = _name_and_path(argument)
        source = open_run(path) if Path(path).is_dir() else Path(path)
        if not name and isinstance(source, Run):
            alike = (key for key, seeds in unnamed.items() if _is_new_seed(source, seeds))
            name = next(alike, path)
            unnamed.setdefault(name, []).append(source)
        methods.setdefault(name or path, []).append(source)
    return methods


def common_protocol(methods: Methods) -> str:
    sources = (source for seeds in methods.values() for source in seeds)
    names = sorted({source.lock.protocol for source in sources if isinstance(source, Run)})
    if len(names) > 1:
        raise InputError(f"the runs' protocols are {' and '.join(names)}: choose a --protocol")
    return names[0] if names else FAIR.name


def side_by_side(
    methods: Methods,
    grader: Grader,
    by: Sequence[str],
    tiers: Sequence[Path],
    metrics: Sequence[str],
) -> PaperTable:
    """A row for each method, and one for each number of episodes that its verifier saw."""
    graded = [(name, *grader.grade(source)) for name, seeds in methods.items() for source in seeds]
    if len({judge for _, _, judge in graded}) > 1:
        log.warning("The rows had different judges, so their levels are not comparable.")
    references, (first_name, first, _) = grader.references(tiers), graded[0]
    columns = list(dict.fromkeys([*by, *["tier"] * bool(tiers)]))
    scores: dict[str, dict[str, list[Scores]]] = defaultdict(lambda: defaultdict(list))
    for name, grades, _ in graded:
        if len(tasks_in_common(first, grades)[0]) < max(len(first.tasks), len(grades.tasks)):
            log.warning("%s and %s are not scored on all the same tasks.", first_name, name)
        for row, answers in _rows(name, with_tiers(grades, references) if tiers else grades):
            scores[row]["all"].append(summarise(answers))
            for column in columns:
                for value, group in answers.groups(column).items():
                    scores[row][f"{column} {value or '(none)'}"].append(summarise(group))
    return paper_table(scores, grader.protocol.name, metrics)


def _name_and_path(argument: str) -> tuple[str, str]:
    """Either may hold a `=`, as in `runs/lr=0.1`, so the path is the longest that exists."""
    parts = argument.split("=")
    splits = [("=".join(parts[:at]), "=".join(parts[at:])) for at in range(len(parts))]
    return next((split for split in splits if Path(split[1]).exists()), splits[-1])


def _is_new_seed(run: Run, others: Sequence[Run]) -> bool:
    def setup(run: Run) -> object:
        return run.lock.conditions() | {"seed": None}, run.lock.model, run.lock.policy

    return all(setup(run) == setup(other) and run.lock.seed != other.lock.seed for other in others)


def _rows(name: str, grades: Grades) -> Iterator[tuple[str, Grades]]:
    yield name, grades
    for k in (*smaller_sizes(grades.samples), grades.samples):
        if (verified := grades.verified(k)).answers:
            yield f"{name}, verifier@{k}", verified
