"""Keeping data sets apart: rows of one origin share a licence and a space of ids.

A file that merely has the name of an origin must not overwrite its rows, take its licence or change
it. Only `--origin` and `--replace` say that two files are one data set.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from replaymap.core.records import Record
from replaymap.core.terms import TERMS, UNKNOWN, Terms
from replaymap.errors import InputError
from replaymap.snapshot.manifest import Folder
from replaymap.snapshot.schemas import TABLE_OF
from replaymap.snapshot.store import Snapshot


def default_origin(path: Path) -> str:
    """A folder's name, or a file's without the suffix of its format."""
    name = path.resolve().name.lower()
    stem = name if path.is_dir() else Path(name.removesuffix(".gz")).stem
    origin = re.sub(r"\W+", "-", stem).strip("-")[:56] or "file"
    # A file that is merely called osm.csv is not OpenStreetMap's.
    return f"{origin}-file" if origin in TERMS else origin


@dataclass
class _Overlap:
    """How one file's rows of an origin compare with those that are stored."""

    is_subset: bool = True
    keys: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By table, the hashes of the rows' keys, for as long as they are a subset."""


@dataclass
class OriginGuard:
    """Checks the files of one import against each other and the snapshot."""

    folder: Folder
    declared: str
    """The origin that the user named, if any."""
    replace: bool
    terms: dict[str, Terms] = field(default_factory=dict)
    """What the new version must record, by origin."""
    _files: dict[str, Path] = field(default_factory=dict)

    def checked(
        self, path: Path, rows: Iterable[Record], offered: Mapping[str, Terms]
    ) -> Iterator[Record]:
        """Passes on a file's rows, and accepts the `offered` terms of the origins that they have.

        A file can't change the terms of a provider or of a known open data set.
        """
        overlaps: dict[str, _Overlap] = defaultdict(_Overlap)
        for row in rows:
            yield row  # First, so that the snapshot is read only once the commit holds its lock.
            if row.origin not in TERMS:
                self._compare(path, row, overlaps[row.origin])
        for origin, overlap in overlaps.items():
            terms = offered.get(origin)
            if origin != self.declared and (stored := self._stored_terms(origin)):
                # With --replace, new rows don't inherit the licence of those that they replace.
                terms = terms or (stored if overlap.is_subset else UNKNOWN)
                if terms != stored and not self._covers(origin, overlap):
                    raise self._clash(path, origin, "the snapshot has other rows")
            if terms:
                self.terms[origin] = terms

    def _compare(self, path: Path, row: Record, overlap: _Overlap) -> None:
        if row.origin == self.declared:
            return
        if not overlap.keys and not (other := self._files.setdefault(row.origin, path)).samefile(
            path
        ):
            raise self._clash(path, row.origin, f"{other} has rows")
        keys = overlap.keys[TABLE_OF[type(row)]]
        if overlap.is_subset and self._stored and self._stored_terms(row.origin):
            keys.add(hash(row.key))
            overlap.is_subset = self._stored.table(type(row)).get(row.key) == row
            if not (overlap.is_subset or self.replace):
                raise self._clash(path, row.origin, "the snapshot has other rows")

    def _covers(self, origin: str, overlap: _Overlap) -> bool:
        """Whether the origin will have no rows but this file's."""
        tables = self._stored.manifest.tables if self._stored else {}
        return all(
            name in overlap.keys and (self.replace or len(overlap.keys[name]) == count)
            for name, table in tables.items()
            if (count := table.origins.get(origin))
        )

    @cached_property
    def _stored(self) -> Snapshot | None:
        return Snapshot(self.folder) if self.folder.exists else None

    def _stored_terms(self, origin: str) -> Terms | None:
        return self._stored.terms.get(origin) if self._stored else None

    @staticmethod
    def _clash(path: Path, origin: str, cause: str) -> InputError:
        return InputError(
            f"{path}: {cause} of the origin {origin}. If they are one data set, with one licence "
            f"and one set of ids, add --origin {origin}. If not, give one table another --origin"
        )
