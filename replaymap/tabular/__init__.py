"""Reading users' files of rows: CSV, TSV, JSON Lines, a JSON array, Parquet or an Excel workbook.

A file as a spreadsheet saves it gives the same rows as a clean one. Where it is ambiguous, the
error names the line and the cause. `formats` splits a file into cells, `columns` matches its
header to the fields that a reader wants, and `rows` puts the two together.
"""

from replaymap.tabular.columns import Columns, column_name, fallbacks
from replaymap.tabular.formats import (
    PARQUET_SUFFIXES,
    ROW_SUFFIXES,
    format_suffix,
    read_json,
    read_lines,
)
from replaymap.tabular.rows import Row, read_rows, rows_from

__all__ = [
    "PARQUET_SUFFIXES",
    "ROW_SUFFIXES",
    "Columns",
    "Row",
    "column_name",
    "fallbacks",
    "format_suffix",
    "read_json",
    "read_lines",
    "read_rows",
    "rows_from",
]
