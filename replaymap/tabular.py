"""Reading users' files of rows: CSV, TSV, JSON Lines, a JSON array, or Parquet.

A file as a spreadsheet saves it gives the same rows as a clean one. Where it is ambiguous, the
error names the line and the cause.
"""

import csv
import functools
import itertools
import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.columns import Columns, Rival, bare_name, column_name, fallbacks, match_columns
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions, open_text

__all__ = ["Columns", "Row", "column_name", "fallbacks", "read_lines", "read_rows", "rows_from"]

_RawRow = tuple[int, tuple[str, ...], Iterable[Any]]
"""Its line, its column names as the file has them, and its cells."""

MAX_LINE_CHARACTERS: Final = 64 * 2**20
PARQUET_SUFFIXES: Final = (".parquet", ".geoparquet", ".pq")

_SEPARATORS: Final = ",\t;|"
_HEADER_WITHIN_LINES: Final = 30
_JSON_SUFFIXES: Final = (".json", ".jsonl", ".ndjson")
_WORKBOOK_SUFFIXES: Final = (".xlsx", ".xls", ".ods", ".numbers")
_NO_NUMBER: Final = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_SURROGATE: Final = re.compile(r"\\u[dD][89a-fA-F]")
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
    unit, suffix = "line", path.suffix.lower()
    if suffix in _WORKBOOK_SUFFIXES:
        raise InputError(f"{path} is a workbook: save its sheet as CSV UTF-8")
    if suffix in PARQUET_SUFFIXES:
        unit, raw = "row", _parquet(path)
    elif suffix not in _JSON_SUFFIXES:
        raw = _delimited(path, columns, options)
    elif next(filter(str.strip, read_lines(path, options)), "").lstrip().startswith("["):
        unit, raw = "item", _json_array(path, options)
    else:
        raw = _json_lines(path, options)
    if suffix not in _JSON_SUFFIXES:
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
    return _rows(path, unit, (_fields(path, unit, *item) for item in objects), columns, (), options)


def read_lines(path: Path, options: ReadOptions | None = None) -> Iterator[str]:
    """Streams the lines of a text file. Each ends in a line feed, however it was saved."""
    with open_text(path, options) as file:
        while line := file.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{path} has a line of over {len(line) >> 20} MB")
            yield line


def _rows(
    path: Path,
    unit: str,
    raw: Iterable[_RawRow],
    columns: Columns,
    required: Collection[str],
    options: ReadOptions,
) -> Iterator[Row]:
    flag = f"{options.flag_prefix}column"
    unseen = {field for field, name in options.columns.items() if name}

    @functools.lru_cache(maxsize=256)
    def match(header: tuple[str, ...]) -> tuple[list[str], list[Rival]]:
        names, rivals = match_columns(path, header, columns, options)
        unseen.difference_update(names)
        return names, rivals

    def lacks(field: str, header: tuple[str, ...]) -> InputError:
        wanted = options.columns.get(field) or " or ".join((field, *columns.get(field, ())[:3]))
        has = ", ".join(header)[:200]
        return InputError(f"{path} has no column {wanted}: it has {has}. Give {flag} {field}=NAME")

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
            if values.get(names[first]) != values.get(names[second]):
                one, other = header[first], header[second]
                advice = f"choose with {flag} {field}={one} or {flag} {field}={other}"
                advice = "rename one" if one == other else advice
                raise row.error(f"two columns for {field} differ, {one} and {other}: {advice}")
        yield row
    if not found:
        raise InputError(f"{path} is empty: it has no rows")
    if unseen:
        raise lacks(min(unseen), header)


def _delimited(path: Path, columns: Columns, options: ReadOptions) -> Iterator[_RawRow]:
    lines = read_lines(path, options)
    top = list(itertools.islice(lines, _HEADER_WITHIN_LINES))
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    skipped, separator = _find_header(top, {**columns, "": list(options.columns.values())})
    lines = itertools.chain(top[skipped:], lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        titles = [cell.strip() for cell in next(reader, [])]
        header = tuple(titles)
        width = max((index + 1 for index, title in enumerate(titles) if title), default=0)
        line = skipped + reader.line_num + 1
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[width:]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under {width} column names: "
                    f"put quotes around a value that holds {separator!r}"
                )
            if cells != titles:  # Files that were joined repeat the header.
                yield line, header, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is out of place ({error})") from error


def _find_header(top: list[str], columns: Columns) -> tuple[int, str]:
    """The first line, and its separator, that names the most known columns, or is the widest."""
    known = {bare_name(each) for name, others in columns.items() for each in (name, *others)}

    def fit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        index, separator = candidate
        cells = next(csv.reader([top[index].strip("\n")], delimiter=separator), [])
        names = {bare_name(cell) for cell in cells} - {""}
        hits = len(known & names)
        return (hits, -index, len(cells)) if hits else (0, len(names), -index)

    return max(itertools.product(range(len(top)), _SEPARATORS), key=fit, default=(0, ","))


def _json_lines(path: Path, options: ReadOptions) -> Iterator[_RawRow]:
    for line, text in enumerate(read_lines(path, options), 1):
        if not text.isspace():
            yield _fields(path, "line", line, _parse_json(path, text, line))


def _json_array(path: Path, options: ReadOptions) -> Iterator[_RawRow]:
    for position, item in enumerate(_parse_json(path, "".join(read_lines(path, options)), 1), 1):
        yield _fields(path, "item", position, item)


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        # Not msgspec, which refuses the NaN that Python's own writer leaves in files.
        value = json.loads(text.rstrip())
        if _SURROGATE.search(text):  # JSON can spell half a pair, which no file can hold.
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return value
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(
            f"{path}, line {line}: not one JSON object a line, or an array of them ({error.msg})"
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {first_line}: too deeply nested or too long") from error


def _fields(path: Path, unit: str, position: int, item: Any) -> _RawRow:
    if not isinstance(item, dict):
        raise InputError(f"{path}, {unit} {position}: a row must be a JSON object")
    return position, tuple(item), item.values()


def _parquet(path: Path) -> Iterator[_RawRow]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            header, positions = tuple(parquet.schema_arrow.names), itertools.count(1)
            for batch in parquet.iter_batches(batch_size=1024, use_threads=False):
                cells = [column.to_pylist(maps_as_pydicts="lossy") for column in batch.columns]
                for row in zip(*cells, strict=True):
                    yield next(positions), header, row
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or f"not a readable Parquet file ({error})"
        raise InputError(f"{path}: {cause}") from error
