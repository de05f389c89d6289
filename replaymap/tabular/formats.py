"""Splitting each format of table into numbered rows of cells, under a header."""

import csv
import datetime
import itertools
import json
import re
import threading
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from replaymap.errors import InputError, needs_extra
from replaymap.files import ReadOptions, check_expansion, open_text
from replaymap.tabular.columns import bare_name

RawRow = tuple[int, tuple[str, ...], Iterable[Any]]
"""Its line, its column names as the file has them, and its cells."""

MAX_LINE_CHARACTERS: Final = 64 * 2**20
PARQUET_SUFFIXES: Final = (".parquet", ".geoparquet", ".pq")
JSON_SUFFIXES: Final = (".json", ".jsonl", ".ndjson")
ROW_SUFFIXES: Final = (".csv", ".tsv", ".xlsx", *JSON_SUFFIXES, *PARQUET_SUFFIXES)

_SEPARATORS: Final = ",\t;|"
_HEADER_WITHIN_LINES: Final = 30
_HEADER_CHARACTERS: Final = 50_000
_OTHER_WORKBOOKS: Final = (".xls", ".ods", ".numbers")
_ARCHIVES: Final = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z")
_SURROGATE: Final = re.compile(r"\\u[dD][89a-fA-F]")
_CODE_FENCE: Final = re.compile(r"```\w*\s*")
_UNIT: Final = re.compile(
    r"[(\[]?(-|°[NE]?|(decimal )?deg(rees?)?(_north|_east)?|dd|k?m|met(er|re)s|度)?[)\]]?", re.I
)
_CSV_LIMIT_LOCK: Final = threading.Lock()


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format, in lower case: `.csv` for `a.CSV` or `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def raw_rows(
    path: Path, known: Collection[str], options: ReadOptions
) -> tuple[str, Iterator[RawRow]]:
    """What the format calls a row, and the rows. `known` names tell a header from a title."""
    suffix, names = format_suffix(path), set(map(bare_name, known))
    if suffix in _OTHER_WORKBOOKS:
        raise InputError(f"{path} is a workbook: save its sheet as .xlsx or CSV UTF-8")
    if suffix in _ARCHIVES:
        raise InputError(f"{path} is an archive: unpack it. Only .gz is read as it is")
    if suffix in PARQUET_SUFFIXES:
        return "row", _parquet(path)
    if suffix == ".xlsx":
        return "row", _workbook(path, names)
    if suffix not in JSON_SUFFIXES:
        return "line", _delimited(path, names, options)
    if next(filter(str.strip, _unfenced(path, options)), "").lstrip().startswith("["):
        return "item", object_rows(path, "item", enumerate(read_json(path, options), 1))
    lines = enumerate(_unfenced(path, options), 1)
    objects = ((line, _parse_json(path, text, line)) for line, text in lines if not text.isspace())
    return "line", object_rows(path, "line", objects)


def read_lines(path: Path, options: ReadOptions | None = None) -> Iterator[str]:
    """Streams the lines of a text file. Each ends in a line feed, however it was saved."""
    with open_text(path, options) as file:
        while line := file.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{path} has a line of over {len(line) >> 20} MB")
            yield line


def read_json(path: Path, options: ReadOptions) -> Any:
    """A file that is one JSON value."""
    return _parse_json(path, "".join(_unfenced(path, options)), 1)


def _unfenced(path: Path, options: ReadOptions) -> Iterator[str]:
    """A file's lines, with any Markdown code fence around them blanked."""
    lines = read_lines(path, options)
    for first in lines:
        if _CODE_FENCE.fullmatch(first):
            yield "\n"
            yield from ("\n" if _CODE_FENCE.fullmatch(line) else line for line in lines)
        else:
            yield first
            yield from lines


def object_rows(path: Path, unit: str, objects: Iterable[tuple[int, Any]]) -> Iterator[RawRow]:
    for position, item in objects:
        if not isinstance(item, dict):
            raise InputError(f"{path}, {unit} {position}: a row must be a JSON object")
        yield position, tuple(item), item.values()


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


def _delimited(path: Path, known: set[str], options: ReadOptions) -> Iterator[RawRow]:
    lines = _unfenced(path, options)
    top = list(itertools.islice(lines, _HEADER_WITHIN_LINES))

    def fit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        index, separator = candidate
        text = top[index][:_HEADER_CHARACTERS].strip("\n")
        return _header_fit(next(csv.reader([text], delimiter=separator), []), index, known)

    candidates = itertools.product(range(len(top)), _SEPARATORS)
    skipped, separator = max(candidates, key=fit, default=(0, ","))
    records = _csv_records(path, itertools.chain(top[skipped:], lines), separator, skipped)
    _, titles = next(records, (0, []))
    header = tuple(titles)
    width = max((index + 1 for index, title in enumerate(titles) if title), default=0)
    for line, cells in itertools.dropwhile(_is_units, records):
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {width} column names: "
                f"put quotes around a value that holds {separator!r}"
            )
        if cells != titles:  # Files that were joined repeat the header.
            yield line, header, cells


def _csv_records(
    path: Path, lines: Iterable[str], separator: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its stripped cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = skipped + reader.line_num + 1
        # The csv module has one limit for the whole process, so it is raised only while we read.
        with _CSV_LIMIT_LOCK:
            usual_limit = csv.field_size_limit(MAX_LINE_CHARACTERS)
            try:
                cells = next(reader, None)
            except csv.Error as error:
                cause = f"a quote is out of place ({error})"
                raise InputError(f"{path}, line {line}: {cause}") from error
            finally:
                csv.field_size_limit(usual_limit)
        if cells is None:
            return
        yield line, [cell.strip() for cell in cells]


def _is_units(row: tuple[int, list[str]]) -> bool:
    """Whether a row under the header only gives the columns' units."""
    return all(map(_UNIT.fullmatch, row[1]))


def _header_fit(cells: Sequence[str], index: int, known: set[str]) -> tuple[int, int, int]:
    """The header is the first row that names the most known columns, or else the widest."""
    names = {bare_name(cell) for cell in cells} - {""}
    hits = len(known & names)
    return (hits, -index, len(cells)) if hits else (0, len(names), -index)


def _workbook(path: Path, known: set[str]) -> Iterator[RawRow]:
    """The rows of the one sheet whose header names a known column."""
    tables = {}
    for name, rows in _sheets(path).items():
        top = rows[:_HEADER_WITHIN_LINES]
        if fits := [_header_fit(cells, index, known) for index, (_, cells) in enumerate(top)]:
            tables[name] = max(fits)[0] > 0, rows[fits.index(max(fits)) :]
    names = [name for name, (is_known, _) in tables.items() if is_known] or list(tables)[:1]
    if len(names) > 1:
        raise InputError(
            f"{path} has a table on sheet {names[0]} and another on {names[1]}: "
            "save each as a file of its own, or hide all but one"
        )
    for name in names:
        (_, titles), *rows = tables[name][1]
        header = tuple(titles)
        below = itertools.dropwhile(_is_units, rows)
        yield from ((number, header, cells) for number, cells in below if cells != titles)


def _sheets(path: Path) -> dict[str, list[tuple[int, list[str]]]]:
    """The rows that hold anything on each visible sheet, as CSV would spell them."""
    import zipfile

    with needs_extra("formats"):
        import openpyxl

    sheets: dict[str, list[tuple[int, list[str]]]] = {}
    try:
        # openpyxl warns of the styles and extensions that it would lose on saving.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            file_bytes = path.stat().st_size
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_expansion(path, size, file_bytes)
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers state too few rows.
                rows = sheets[sheet.title] = []
                visible = sheet.values if sheet.sheet_state == "visible" else ()
                for number, cells in enumerate(visible, 1):
                    # Gaps between rows and cells take no room in the file.
                    check_expansion(path, size := size + 8 * (len(cells) + 1), file_bytes)
                    if any(texts := list(map(_cell_text, cells))):
                        rows.append((number, texts))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no class for what a damaged file makes it raise.
        cause = getattr(error, "strerror", None) or f"not a readable Excel workbook ({error})"
        raise InputError(f"{path}: {cause}") from error
    return sheets


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value).strip()


def _parquet(path: Path) -> Iterator[RawRow]:
    from replaymap.tabular import parquet

    with parquet.opened(path) as reader:
        for position, cells in enumerate(reader.rows(), 1):
            yield position, reader.names, cells
