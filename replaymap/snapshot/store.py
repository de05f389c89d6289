"""Opening a snapshot."""

import os
from pathlib import Path
from typing import Any, Final

from replaymap.core.imagery import Panorama, Picture, Shape, VectorTile
from replaymap.core.records import Exchange, Page, Place
from replaymap.core.terms import Terms
from replaymap.snapshot.manifest import Folder, TableState
from replaymap.snapshot.schemas import TABLE_OF, TABLES, R
from replaymap.snapshot.table import Table

EMBEDDED: Final = Path(__file__).parents[1] / "data"
DEMO: Final = "demo"

SnapshotName = str | os.PathLike[str]
"""A folder or `hf://datasets/USER/NAME`, optionally followed by `@tag` or `@version`, or `demo`."""


def is_on_hub(name: SnapshotName) -> bool:
    return os.fspath(name).startswith("hf:/")


def locate(name: SnapshotName) -> tuple[Folder, str | None]:
    """The folder and the tag or version in a snapshot's name."""
    if is_on_hub(name):
        from replaymap.snapshot import hub

        return hub.fetch(os.fspath(name))
    text, ref = os.fspath(name), None
    if "@" in Path(text).name and not Path(text).exists():
        text, _, ref = text.rpartition("@")
    is_demo = text == DEMO and isinstance(name, str)
    return Folder(EMBEDDED / DEMO if is_demo else Path(text).absolute()), ref


class Snapshot:
    """One version of a snapshot. It never changes, and may be shared by threads and forks.

    Get one from `replaymap.open`. Its tables are `exchanges`, `places`, `shapes`, `panoramas`,
    `pictures`, `tiles` and `pages`. Each can be iterated, and has `get(key)` and `len`.
    """

    def __init__(self, folder: Folder, ref: str | None = None) -> None:
        self.folder = folder
        self.version = folder.catalogue().resolve(ref)
        self.manifest = folder.manifest(self.version)
        self._tables: dict[type, Table[Any]] = {
            kind: Table(folder, kind, self.manifest.tables.get(name, TableState()))
            for kind, name in TABLE_OF.items()
        }
        self.exchanges = self.table(Exchange)
        self.places = self.table(Place)
        self.shapes = self.table(Shape)
        self.panoramas = self.table(Panorama)
        self.pictures = self.table(Picture)
        self.tiles = self.table(VectorTile)
        self.pages = self.table(Page)

    def table(self, kind: type[R]) -> Table[R]:
        return self._tables[kind]

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(self.table(kind)) for name, kind in TABLES.items()}

    @property
    def terms(self) -> dict[str, Terms]:
        """The terms of each origin that has rows here."""
        return self.manifest.terms

    def __reduce__(self) -> tuple[type["Snapshot"], tuple[Folder, str]]:
        # A worker process maps the same version for itself.
        return Snapshot, (self.folder, self.version)

    def __repr__(self) -> str:
        return f"<Snapshot {self.folder.path}@{self.version[:12]}>"


def open_snapshot(name: SnapshotName | Snapshot) -> Snapshot:
    """Opens the version that `name` stands for now: `demo`, a folder, or `folder@tag-or-version`.

    Raises SnapshotError if it is missing or damaged, and InputError for an unknown tag or version.
    """
    return name if isinstance(name, Snapshot) else Snapshot(*locate(name))


def folder_name(snapshot: SnapshotName | Snapshot) -> SnapshotName:
    """What to write to. An opened snapshot keeps its version, and its folder gets a new one."""
    return snapshot.folder.path if isinstance(snapshot, Snapshot) else snapshot
