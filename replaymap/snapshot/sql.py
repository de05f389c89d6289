"""Snapshots as DuckDB views."""

import glob
from collections.abc import Mapping
from typing import Any

import duckdb

from replaymap.errors import InputError, SnapshotError
from replaymap.snapshot.batches import to_arrow
from replaymap.snapshot.schemas import TABLES
from replaymap.snapshot.store import Snapshot


def connect(snapshots: Mapping[str, Snapshot]) -> duckdb.DuckDBPyConnection:
    """A schema for each snapshot, with a view of each table's rows in force.

    The connection can read those snapshots' files and nothing else.
    """
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=dict(offline))
    readable: list[str] = []
    for table, kind in TABLES.items():
        connection.from_arrow(to_arrow(kind, {})).to_table(f"no_{table}")
    for schema, snapshot in snapshots.items():
        connection.execute(f'create schema if not exists "{schema}"')
        for table, kind in TABLES.items():
            files = snapshot.table(kind).state.files
            for file in files:
                with snapshot.folder.parquet(table, file):
                    pass  # DuckDB would read a flipped bit as data, and any size of file.
            paths = [str(snapshot.folder.data_path(table, file)) for file in files]
            readable += [*paths, *map(glob.escape, paths)]
            try:
                connection.execute(f'create view "{schema}".{table} as {_in_force(table, paths)}')
            except duckdb.Error as error:
                reason = f"its {table} can't be read: {_first_line(error)}"
                raise SnapshotError(f"{snapshot.folder.path}: {reason}") from error
    connection.execute("set allowed_paths = ?", [readable])
    connection.execute("set enable_external_access = false; set lock_configuration = true")
    return connection


def run_sql(snapshot: Snapshot, query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """A query's column names and rows."""
    with connect({"main": snapshot}) as connection:
        try:
            kinds = [statement.type for statement in connection.extract_statements(query)]
            # DuckDB may write to any file that it may read.
            if kinds != [duckdb.StatementType.SELECT]:
                raise InputError("give exactly one SELECT statement")
            result = connection.execute(query)
            return [column[0] for column in result.description or ()], result.fetchall()
        except duckdb.Error as error:
            raise InputError(_first_line(error)) from error


def _first_line(error: duckdb.Error) -> str:
    return str(error).partition("\n")[0]


def _in_force(table: str, paths: list[str]) -> str:
    # The empty table supplies any column that files from an earlier release lack.
    rows = f"select * from no_{table}"
    if paths:
        literals = ", ".join("'" + glob.escape(path).replace("'", "''") + "'" for path in paths)
        source = f"read_parquet([{literals}], union_by_name = true, hive_partitioning = false)"
        latest = "qualify file_index = max(file_index) over (partition by key)"
        rows += f" union all by name select * from {source} {latest if len(paths) > 1 else ''}"
    return f"select * exclude (removed) from ({rows}) where not removed"
