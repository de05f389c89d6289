"""Regenerating a paper's table, cell for cell, from the answers that its authors released."""

import functools
import math
from pathlib import Path

import msgspec
import numpy as np

from replaymap.agent.task_files import load_tasks
from replaymap.errors import InputError, input_errors
from replaymap.files import read_text
from replaymap.scoring.grading import grade_all
from replaymap.scoring.metrics import RADII_M, Grades, summarise, with_tiers
from replaymap.scoring.predictions import read_predictions
from replaymap.scoring.protocols import protocol_named


class PublishedRow(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    file: str
    accuracy: list[float]
    """One for each of the table's metrics, and `nan` where none was published."""
    n: int | None = None
    """How many answers count, if that is known."""
    tier: str = ""
    errata: dict[str, float] = {}
    """By distance, the right value where the paper printed another."""


class PublishedTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    source: str
    """Where to get the files."""
    protocol: str
    rows: list[PublishedRow]
    tiers: list[str] = []
    """The files that sort tasks into easy and hard."""
    labels: str = ""
    """The task set, if the answers' files have no labels."""
    metrics: tuple[str, ...] = tuple(RADII_M)
    digits: int = 2
    """The decimals that were printed."""

    def __post_init__(self) -> None:
        if any(len(row.accuracy) != len(self.metrics) for row in self.rows):
            raise ValueError(f"each row needs {len(self.metrics)} values, one for each metric")


class Regeneration(msgspec.Struct, frozen=True):
    identical: bool
    difference: str
    """The first, if there is one."""
    title: str
    metrics: tuple[str, ...]
    digits: int
    rows: list[PublishedRow]
    """As regenerated."""
    errata: list[str]


def regenerate(path: Path, predictions: Path | None) -> Regeneration:
    """Compares a TOML file of published numbers with what the files in a folder give."""
    with input_errors(f"{path} is neither a run's folder nor a published table"):
        table = msgspec.toml.decode(read_text(path), type=PublishedTable)

    def released(name: str) -> Path:
        if predictions is None or not (file := predictions / Path(name).name).is_file():
            raise InputError(f"give --predictions, a folder with {name} from {table.source}")
        return file

    labels = load_tasks(released(table.labels), photos=False) if table.labels else None

    @functools.cache
    def grades_of(name: str) -> Grades:
        return grade_all(read_predictions(released(name), labels), protocol_named(table.protocol))

    rows, differences, errata = [], [], []
    for row in table.rows:
        grades, subject = grades_of(row.file), f"{row.file} {row.tier}".strip()
        if row.tier:
            tiers = with_tiers(grades, [*map(grades_of, table.tiers)]).groups("tier")
            grades = tiers.get(row.tier) or grades.only([])
        n, values = summarise(grades).n, _rounded_once(grades, table)
        printed = dict(zip(table.metrics, row.accuracy, strict=True))
        now = {"n": n} | values
        differences += [
            f"{subject}: {cell} is {now.get(cell)}, and the table has {value}"
            for cell, value in ({"n": row.n} | printed | row.errata).items()
            if value is not None and not math.isnan(value) and now.get(cell) != value
        ]
        errata += [
            f"{subject}: the paper prints {printed.get(cell)} at {cell}; its answers give {value}."
            for cell, value in row.errata.items()
        ]
        rows.append(PublishedRow(row.file, list(values.values()), n, row.tier))
    first = next(iter(differences), "")
    return Regeneration(not first, first, table.title, table.metrics, table.digits, rows, errata)


def _rounded_once(grades: Grades, table: PublishedTable) -> dict[str, float]:
    """Rounding a reported 27.95 again would give 28.0 for 27.946."""
    statistics, weights = grades.statistics(), np.ones((1, len(grades.tasks)))
    return {
        name: round(float(statistics[name](weights)[0]), table.digits)
        if name in statistics
        else math.nan
        for name in table.metrics
    }
