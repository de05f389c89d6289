"""A table's rows, with their cells by field and errors that say where they are."""

import functools
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.tabular.columns import Columns, Rival, match_columns
from replaymap.tabular.formats import JSON_SUFFIXES, RawRow, format_suffix, object_rows, raw_rows

_NO_NUMBER: Final = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_MAYBE_THOUSANDS: Final = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Row(msgspec.Struct, frozen=True):
    path: Path
    line: int
    """From 1. In Parquet and in a JSON array, the row's position."""
    values: dict[str, Any]
    """By column. A CSV file's cells are stripped strings. Empty cells, nulls and NaN are absent."""
    unit: str = "line"

    def error(self, cause: object) -> InputError:
        """An error to raise, which says where this row is."""
        return InputError(f"{self.path}, {self.unit} {self.line}: {cause}")

    def text(self, column: str) -> str:
        """A cell as text, which is empty if the cell is."""
        value = self.values.get(column, "")
        if isinstance(value, str):
            return value
        if isinstance(value, dict | list | bytes):
            raise self.error(f"{column} must be text, not {type(value).__name__}")
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    def others(self, known: Collection[str]) -> dict[str, str]:
        """As text, the plain cells of every other column."""
        return {
            column: self.text(column)
            for column, value in self.values.items()
            if column not in known and not isinstance(value, dict | list | bytes)
        }

    def number(self, column: str, limit: float = math.inf) -> float | None:
        """A cell as a number within ±limit, or None if it is empty or says so (`NaN`, `N/A`)."""
        value = self.values.get(column)
        if value is None or (isinstance(value, float) and abs(value) < limit):
            return value
        text = unicodedata.normalize("NFKC", str(value)).strip()
        text = text.replace("\N{MINUS SIGN}", "-").removesuffix("°")
        if text.lower() in _NO_NUMBER:
            return None
        if "," in text:
            if _MAYBE_THOUSANDS.fullmatch(text) and abs(float(text.replace(",", ""))) <= limit:
                readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
                raise self.error(f"{column} {text} is ambiguous: write {readings}")
            text = text.replace(",", ".")
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{column} {str(value)[:60]!r} is not a number")
        if abs(number) > limit:
            raise self.error(f"{column} {value} is not within ±{limit:g}")
        return number

    def lat_lon(self, lat: str = "lat", lon: str = "lon") -> tuple[float, float] | None:
        """The degrees in two columns, or None if both are empty."""
        north, east = self.number(lat, 90), self.number(lon, 180)
        if north is None and east is None:
            return None
        if north is None or east is None:
            raise self.error(f"{lat if north is None else lon} is empty")
        return north, east


def read_rows(
    path: Path,
    columns: Columns,
    required: Collection[str] = (),
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Iterator[Row]:
    """Streams the rows that hold anything. A file with none is an error.

    Names match whatever their case, spacing or `(unit)`. A column that `columns` knows gets its
    field's name; any other gets its `column_name`. Two columns that could be one field are an
    error at the first row in which they differ, unless `options` chooses one. The header, or in
    JSON the first row, must have the `required` fields.
    """
    known = [*columns, *options.columns.values(), *(n for names in columns.values() for n in names)]
    unit, raw = raw_rows(path, known, options)
    if format_suffix(path) not in JSON_SUFFIXES:
        required = [*required, *(field for field, name in options.columns.items() if name)]
    yield from _rows(path, unit, raw, columns, required, options)


def rows_from(
    path: Path,
    unit: str,
    objects: Iterable[tuple[int, dict[str, Any]]],
    columns: Columns,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Iterator[Row]:
    """As `read_rows`, for numbered objects that the caller took out of a file of another format."""
    return _rows(path, unit, object_rows(path, unit, objects), columns, (), options)


def _rows(
    path: Path,
    unit: str,
    raw: Iterable[RawRow],
    columns: Columns,
    required: Collection[str],
    options: ReadOptions,
) -> Iterator[Row]:
    flag = options.column_flag
    unseen = {field for field, name in options.columns.items() if name}

    @functools.lru_cache(maxsize=256)
    def match(header: tuple[str, ...]) -> tuple[list[str], list[Rival]]:
        names, rivals = match_columns(path, header, columns, options)
        unseen.difference_update(names)
        return names, rivals

    def lacks(field: str, header: tuple[str, ...]) -> InputError:
        wanted = options.columns.get(field) or " or ".join((field, *columns.get(field, ())[:3]))
        has = ", ".join(header)[:200]
        return InputError(
            f"{path} has no column {wanted}: it has {has}. Give {flag(field, 'NAME')}"
        )

    found = False
    for line, header, cells in raw:
        names, rivals = match(header)
        values = {
            name: cell
            for name, cell in zip(names, cells, strict=False)
            # Writers of data frames leave NaN, which is unequal to itself, in any empty cell.
            if cell is not None and cell != "" and cell == cell and name
        }
        if not values:
            continue
        if not found and (missing := [name for name in required if name not in names]):
            raise lacks(missing[0], header)
        found = True
        row = Row(path, line, values, unit)
        for field, first, second in rivals:
            kept, dropped = values.get(names[first]), values.pop(names[second], None)
            if kept != dropped and str(kept) != str(dropped):  # 7 and "7" say the same.
                one, other = header[first], header[second]
                advice = f"choose with {flag(field, one)} or {flag(field, other)}"
                advice = "rename one" if one == other else advice
                raise row.error(f"two columns for {field} differ, {one} and {other}: {advice}")
        yield row
    if not found:
        raise InputError(f"{path} is empty: it has no rows")
    if unseen:
        raise lacks(min(unseen), header)
