"""Checking every file of every version of a snapshot."""

from collections import Counter

from replaymap.errors import SnapshotError
from replaymap.snapshot.journal import Journal
from replaymap.snapshot.manifest import DataFile, Folder
from replaymap.snapshot.schemas import DIGEST_MODULUS, TABLES
from replaymap.snapshot.store import Snapshot, SnapshotName, locate


def verify(name: SnapshotName) -> list[str]:
    """One line for each damaged or missing file. The version named is also hashed row by row."""
    folder, ref = locate(name)
    try:
        catalogue = folder.catalogue()
    except SnapshotError as error:
        if not folder.exists:
            raise
        return [str(error)]
    named = catalogue.resolve(ref)
    problems = []
    files: dict[tuple[str, DataFile], None] = {}
    for version in catalogue.versions:
        try:
            for table, state in folder.manifest(version).tables.items():
                files |= {(table, file): None for file in state.files}
        except SnapshotError as error:
            problems.append(str(error))
    for table, file in files:
        try:
            folder.data(table, file)
        except SnapshotError as error:
            problems.append(str(error))
    return [*(problems or _row_problems(folder, named)), *Journal(folder).problems()]


def _row_problems(folder: Folder, version: str) -> list[str]:
    from replaymap.snapshot.batches import digest_of_rows

    snapshot, problems = Snapshot(folder, version), []
    for table, state in snapshot.manifest.tables.items():
        rows = snapshot.table(TABLES[table])
        try:
            total = digest_of_rows(TABLES[table], rows)
            origins = Counter(row.origin for row in rows)
        except SnapshotError as error:
            problems.append(str(error))
            continue
        if (total % DIGEST_MODULUS, origins) != (int(state.digest, 16), state.origins):
            problems.append(f"{folder.manifest_path(version)} does not match the rows of {table}")
    return problems
