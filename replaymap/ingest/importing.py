"""Importing files: choosing a reader for each, and committing all their rows as one version."""

import enum
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from replaymap.errors import InputError
from replaymap.ingest.documents import top_level_names
from replaymap.providers.exchanges import Removal
from replaymap.providers.records import Record
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import SnapshotName
from replaymap.snapshot.tables import TABLE_OF

log = logging.getLogger(__name__)

GAZETTEER: Final = "gazetteer"
"""In place of a file: the embedded countries, states and towns."""


class Kind(enum.StrEnum):
    CASSETTE = "cassette"
    HAR = "har"
    GAZETTEER = "gazetteer"


@dataclass(frozen=True)
class Import:
    version: str
    changed: bool
    read: dict[str, int]
    """Rows by table, whether or not the snapshot had them already."""


def import_files(
    snapshot: SnapshotName, files: Sequence[str | Path], *, replace: bool = False
) -> Import:
    paths = [Path(file) for file in files]
    kinds = [kind_of(path) for path in paths]
    counts: Counter[str] = Counter()

    def rows() -> Iterator[Record | Removal]:
        for path, kind in zip(paths, kinds, strict=True):
            for row in _read(path, kind):
                if isinstance(row, Record):
                    counts[TABLE_OF[type(row)]] += 1
                yield row

    names = paths[0].name if len(paths) == 1 else f"{len(paths):,} files"
    done = commit(snapshot, rows(), message=f"Import {names}", replace=replace)
    return Import(done.version, done.changed, dict(counts))


def kind_of(path: Path) -> Kind:
    if str(path) == GAZETTEER and not path.exists():
        return Kind.GAZETTEER
    if path.suffix.lower() == ".har" or (path.suffix == ".json" and "log" in top_level_names(path)):
        return Kind.HAR
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return Kind.CASSETTE
    raise InputError(f"{path} is no kind of file that can be imported")


def _read(path: Path, kind: Kind) -> Iterable[Record | Removal]:
    # Each reader has its own heavy libraries, so only the one that is needed loads.
    match kind:
        case Kind.CASSETTE:
            from replaymap.ingest.cassettes import read_cassette

            return read_cassette(path)
        case Kind.HAR:
            from replaymap.ingest.har import read_har

            return read_har(path)
        case Kind.GAZETTEER:
            from replaymap.ingest.gazetteer import gazetteer_places

            return gazetteer_places()
