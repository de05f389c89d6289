"""A paper's table: methods in rows, splits as groups of columns, in Markdown, LaTeX or CSV."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Final

import msgspec

from replaymap.errors import InputError
from replaymap.scoring.metrics import RADII_M, Scores
from replaymap.scoring.tables import metric_values, number, title

_USUAL_METRICS: Final = {
    "thinking-with-map": (*RADII_M,),
    "geovista": ("country", "state", "city", "3km", "median_km"),
    "geoagent": ("mean_km", "median_km", "continent", "country", "city"),
    "imageo": ("country", "state", "city", "mean_km", "median_km"),
}
_LATEX: Final = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # After `\\`, these would be its arguments.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
)
_LIGATURE: Final = re.compile(r"([-,'])(?=\1)")
"""TeX would set `--` as a dash, and `,,` and `''` as quotation marks."""


class TableCell(msgspec.Struct, frozen=True):
    value: float
    """With several seeds, their mean."""
    interval: tuple[float, float] | None
    """95%, for one seed."""
    sd: float | None
    """The sample standard deviation of several seeds."""
    is_best: bool
    """Whether it prints the same as the best value of its column."""


class TableSplit(msgspec.Struct, frozen=True):
    n: int
    """The fewest tasks that count in any seed."""
    cells: dict[str, TableCell]


class PaperTable(msgspec.Struct, frozen=True):
    metrics: list[str]
    splits: list[str]
    rows: dict[str, dict[str, TableSplit]]
    """By method, then by split."""


def paper_table(
    scores: Mapping[str, Mapping[str, Sequence[Scores]]], protocol: str, metrics: Sequence[str]
) -> PaperTable:
    """From each seed's scores, by method and split. By default, the metrics are the paper's."""
    columns: dict[tuple[str, str], dict[str, list[float]]] = {}
    for method, splits in scores.items():
        for split, seeds in splits.items():
            values = list(map(metric_values, seeds))
            for name in set(values[0]).intersection(*values):
                columns.setdefault((split, name), {})[method] = [each[name] for each in values]
    known = sorted({name for _, name in columns})
    if unknown := [name for name in metrics if name not in known]:
        raise InputError(f"these results have no metric {unknown[0]!r}: use {', '.join(known)}")
    usual = _USUAL_METRICS.get(protocol, (*RADII_M, "median_km"))
    metrics = metrics or [name for name in usual if name in known] or known

    def cell(method: str, split: str, name: str) -> TableCell:
        column, seeds = columns[split, name], scores[method][split]
        means = {each: round(fmean(values), 3) for each, values in column.items()}
        best = (min if name.endswith("_km") else max)(means.values())
        value, is_single = means[method], len(seeds) == 1
        return TableCell(
            value,
            seeds[0].intervals[name] if is_single else None,
            None if is_single else round(stdev(column[method]), 3),
            len(column) > 1 and number(name, value) == number(name, best),
        )

    def split_of(method: str, split: str) -> TableSplit:
        had = (name for name in metrics if method in columns.get((split, name), ()))
        n = min(seed.n for seed in scores[method][split])
        return TableSplit(n, {name: cell(method, split, name) for name in had})

    rows = {
        method: {split: split_of(method, split) for split in scores[method]} for method in scores
    }
    return PaperTable(
        list(metrics), list(dict.fromkeys(s for row in rows.values() for s in row)), rows
    )


def _markdown(table: PaperTable) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", _one_line(text))

    def written(name: str, cell: TableCell) -> str:
        value = number(name, cell.value)
        return f"{f'**{value}**' if cell.is_best else value} {_spread(name, cell, '±')}"

    # Markdown has no cell that spans columns, so a split is named over its first.
    heading = [
        text
        for split in table.splits
        for text in (f"{plain(split)}: n", *map(title, table.metrics))
    ]
    body = ([plain(method), *row] for method, row in _body(table, written))
    rows = ["", *heading], [":--", *["--:"] * len(heading)], *body
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _latex(table: PaperTable) -> str:
    def plain(text: str) -> str:
        return _LIGATURE.sub(r"\1{\\kern0pt}", _one_line(text).translate(_LATEX))

    def value(name: str, cell: TableCell) -> str:
        text = number(name, cell.value)
        return rf"\textbf{{{text}}}" if cell.is_best else text

    def spread(name: str, cell: TableCell) -> str:
        return r"{\scriptsize " + _spread(name, cell, r"$\pm$") + "}"

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    width, count = 1 + len(table.metrics), len(table.splits)
    groups = (rf"\multicolumn{{{width}}}{{c}}{{{plain(split)}}}" for split in table.splits)
    # Spreads get a line of their own, so that the values line up and the table is narrower.
    values = (line([plain(method), *row]) for method, row in _body(table, value))
    spreads = (line(["", *row]) for _, row in _body(table, spread, counts=False))
    lines = (
        rf"\begin{{tabular}}{{l{'r' * width * count}}}",
        r"\toprule",
        line(["", *groups]),
        " ".join(rf"\cmidrule(lr){{{2 + i * width}-{1 + (i + 1) * width}}}" for i in range(count)),
        line(["", *["$n$", *map(title, table.metrics)] * count]),
        r"\midrule",
        "\n\\addlinespace[2pt]\n".join(map("{}[-2pt]\n{}".format, values, spreads)),
        r"\bottomrule",
        r"\end{tabular}",
    )
    return "\n".join(lines)


def _csv(table: PaperTable) -> str:
    def plain(text: str) -> str:
        """A spreadsheet takes `=1+1` for a formula and `007` for a number, but not after a `'`."""
        text = _one_line(text)
        return text if text[:1].isalpha() else f"'{text}"

    def numbers(cell: TableCell | None) -> tuple[float | None, ...]:
        return (cell.value, *(cell.interval or (None, None)), cell.sd) if cell else (None,) * 4

    names = ["n", *(name + part for name in table.metrics for part in ("", " low", " high", " sd"))]
    writer = csv.writer(output := io.StringIO(), lineterminator="\n")
    writer.writerow(
        ["method", *(f"{plain(split)} {name}" for split in table.splits for name in names)]
    )
    for method, splits in _filled(table):
        cells = (
            (s.n, *(x for m in table.metrics for x in numbers(s.cells.get(m)))) for s in splits
        )
        writer.writerow([plain(method), *(value for group in cells for value in group)])
    return output.getvalue().removesuffix("\n")


TABLE_FORMATS: Final = {"markdown": _markdown, "latex": _latex, "csv": _csv}


def _filled(table: PaperTable) -> Iterator[tuple[str, list[TableSplit]]]:
    for method, row in table.rows.items():
        yield method, [row.get(split, TableSplit(0, {})) for split in table.splits]


def _body(
    table: PaperTable, written: Callable[[str, TableCell], str], *, counts: bool = True
) -> Iterator[tuple[str, list[str]]]:
    for method, splits in _filled(table):
        row = []
        for split in splits:
            texts = {name: written(name, cell) for name, cell in split.cells.items()}
            row += [f"{split.n:,}" * counts, *(texts.get(name, "") for name in table.metrics)]
        yield method, row


def _spread(name: str, cell: TableCell, plus_minus: str) -> str:
    if cell.interval:
        return f"({' to '.join(number(name, end) for end in cell.interval)})"
    return f"{plus_minus} {number(name, cell.sd or 0)}"


def _one_line(text: str) -> str:
    """Without control characters, and with accents composed, as pdfLaTeX needs them."""
    return " ".join(re.sub(r"[\0-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", text)).split())
