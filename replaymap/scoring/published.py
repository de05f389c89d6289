"""Regenerating a paper's table, cell for cell, from the answers that its authors released."""

import functools
from pathlib import Path
from typing import Annotated

import msgspec

from replaymap.errors import InputError
from replaymap.files import read_text
from replaymap.scoring.grading import grade_all
from replaymap.scoring.metrics import RADII_M, Grades, summarise, with_tiers
from replaymap.scoring.predictions import read_predictions
from replaymap.scoring.protocols import protocol_named


class PublishedRow(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    file: str
    n: int
    accuracy: Annotated[list[float], msgspec.Meta(min_length=len(RADII_M), max_length=len(RADII_M))]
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


class Regeneration(msgspec.Struct, frozen=True):
    identical: bool
    difference: str
    """The first, if there is one."""
    title: str
    rows: list[PublishedRow]
    """As regenerated."""
    errata: list[str]


def regenerate(path: Path, predictions: Path | None) -> Regeneration:
    """Compares a TOML file of published numbers with what the files in a folder give."""
    try:
        table = msgspec.toml.decode(read_text(path), type=PublishedTable)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is neither a run's folder nor a published table: {error}"
        ) from None

    @functools.cache
    def grades_of(name: str) -> Grades:
        if predictions is None or not (file := predictions / Path(name).name).is_file():
            raise InputError(f"give --predictions, a folder with {name} from {table.source}")
        return grade_all(read_predictions(file), protocol_named(table.protocol))

    rows, differences, errata = [], [], []
    for row in table.rows:
        grades, subject = grades_of(row.file), f"{row.file} {row.tier}".strip()
        if row.tier:
            tiers = with_tiers(grades, map(grades_of, table.tiers)).groups("tier")
            grades = tiers.get(row.tier) or grades.only([])
        scores = summarise(grades)
        printed = dict(zip(RADII_M, row.accuracy, strict=True))
        now = {"n": scores.n} | scores.accuracy
        differences += [
            f"{subject}: {cell} is {now.get(cell)}, and the table has {value}"
            for cell, value in ({"n": row.n} | printed | row.errata).items()
            if now.get(cell) != value
        ]
        errata += [
            f"{subject}: the paper prints {printed.get(cell)} at {cell}; its answers give {value}."
            for cell, value in row.errata.items()
        ]
        rows.append(PublishedRow(row.file, scores.n, list(scores.accuracy.values()), row.tier))
    return Regeneration(not differences, next(iter(differences), ""), table.title, rows, errata)
