"""Reading users' files of rows: CSV, TSV, JSON Lines, a JSON array, Parquet or an Excel workbook.

A file as a spreadsheet saves it gives the same rows as a clean one. Where it is ambiguous, the
error names the line and the cause. `formats` splits a file into cells, `columns` matches its
header to the fields that a reader wants, and `rows` puts the two together.
"""

from replaymap.tabular.columns import Columns as Columns
from replaymap.tabular.columns import column_name as column_name
from replaymap.tabular.columns import fallbacks as fallbacks
from replaymap.tabular.formats import PARQUET_SUFFIXES as PARQUET_SUFFIXES
from replaymap.tabular.formats import ROW_SUFFIXES as ROW_SUFFIXES
from replaymap.tabular.formats import format_suffix as format_suffix
from replaymap.tabular.formats import read_json as read_json
from replaymap.tabular.formats import read_lines as read_lines
from replaymap.tabular.rows import Row as Row
from replaymap.tabular.rows import read_rows as read_rows
from replaymap.tabular.rows import rows_from as rows_from
