"""Making versions and tags. One writer at a time holds the folder's lock."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from filelock import FileLock
from msgspec import structs

from replaymap.core.records import Exchange, Record, Removal
from replaymap.core.terms import TERMS, UNKNOWN, Terms
from replaymap.errors import InputError
from replaymap.files import partials
from replaymap.snapshot.journal import Journal
from replaymap.snapshot.manifest import Catalogue, Folder, Manifest, TableState, version_id
from replaymap.snapshot.schemas import TABLE_OF, TABLES
from replaymap.snapshot.shards import Shard
from replaymap.snapshot.store import DEMO, EMBEDDED, SnapshotName, is_on_hub, locate

_LOCK = "write.lock"
_OWN_FILES = {_LOCK, "journal", "tables", "versions"}

Change = Record | Removal | Shard


@dataclass(frozen=True)
class Commit:
    version: str
    changed: bool


def writable(name: SnapshotName) -> Folder:
    """The folder of a snapshot that may be written to, or made."""
    folder, ref = _locate_own(name)
    if ref is not None:
        raise InputError(f"{name} names one version, and versions never change: drop the @{ref}")
    return _checked(folder)


def commit(
    name: SnapshotName,
    changes: Iterable[Change] = (),
    *,
    message: str = "",
    terms: Mapping[str, Terms] | None = None,
    replace: bool = False,
    recorded_for: Iterable[str] = (),
) -> Commit:
    """Applies changes, in order, to the default version, and makes the result the default.

    `terms` is for origins that replaymap does not know; it is read after `changes`, as is
    `recorded_for`.
    `replace` removes whatever else the changed origins have in the changed tables.
    """
    folder = writable(name)
    changes = iter(changes)
    # An unreadable input fails here, before it can leave an empty folder behind.
    first = list(itertools.islice(changes, 1))
    with _locked(folder):
        parent = folder.head()
        states = _apply(folder, parent, itertools.chain(first, changes), replace=replace)
        return _publish(folder, parent, states, message, terms, recorded_for)


def commit_shards(
    name: SnapshotName,
    shards: Sequence[Folder],
    *,
    message: str,
    terms: Mapping[str, Terms] | None = None,
) -> Commit:
    """Adds the rows of small snapshots, in order, as one version. Their files are linked."""
    from replaymap.snapshot.merge import joined

    folder = writable(name)
    heads = [(shard, head) for shard in shards if (head := shard.head())]
    stated = {origin: each for _, head in heads for origin, each in head.terms.items()}
    with _locked(folder):
        parent = folder.head()
        states = dict(parent.tables if parent else {})
        for kind, table in TABLE_OF.items():
            parts = ((shard, head.tables.get(table)) for shard, head in heads)
            if filled := [(shard, state) for shard, state in parts if state and state.count]:
                states[table] = joined(folder, kind, states.get(table, TableState()), filled)
        return _publish(folder, parent, states, message, stated | dict(terms or {}))


def commit_journal(
    name: SnapshotName, rows_of: Callable[[Exchange], Iterable[Record | Removal]]
) -> None:
    """Makes a version of the replies that wait in the journal, if any. `rows_of` parses each."""
    folder, tasks = writable(name), set[str]()
    journal = Journal(folder)
    if not len(journal):
        return

    def rows() -> Iterator[Record | Removal]:
        for entry in batch:
            tasks.update(entry.recorded_for)
            yield from rows_of(entry.exchange)

    with _locked(folder):
        if batch := journal.waiting():  # Else another writer has just committed them.
            parent = folder.head()
            states = _apply(folder, parent, rows())
            message = f"Record {len(batch):,} {'reply' if len(batch) == 1 else 'replies'}"
            _publish(folder, parent, states, message, recorded_for=tasks)
            batch.clear()


def commit_as_tag(
    name: SnapshotName, changes: Iterable[Record | Removal], *, tag: str, message: str
) -> Commit:
    """Applies changes to the version named, under a new tag. The default version stays."""
    folder, ref = _locate_own(name)
    with _locked(_checked(folder, existing=True)):
        check_new_tag(folder, tag)
        parent = folder.manifest(folder.catalogue().resolve(ref))
        states = _apply(folder, parent, changes)
        return _publish(folder, parent, states, message, tag=tag)


def set_tag(name: SnapshotName, tag: str, *, move: bool = False) -> str:
    """Tags the version named, and returns its id."""
    folder, ref = _locate_own(name)
    with _locked(_checked(folder, existing=True)):
        catalogue = folder.catalogue()
        version = catalogue.resolve(ref)
        if not (tag in catalogue.tags and (move or catalogue.tags[tag] == version)):
            check_new_tag(folder, tag)
        folder.save(structs.replace(catalogue, tags=catalogue.tags | {tag: version}))
    return version


def check_new_tag(folder: Folder, tag: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,63}", tag) or re.fullmatch(r"[0-9a-f]{12,}", tag):
        raise InputError(f"{tag!r} can't be a tag: use letters, digits and . + - _, unlike an id")
    if version := _checked(folder, existing=True).catalogue().tags.get(tag):
        raise InputError(f"the tag {tag} already names version {version[:12]}")


def _locate_own(name: SnapshotName) -> tuple[Folder, str | None]:
    if is_on_hub(name):
        raise InputError(f"{name} can't be changed: copy it with `replaymap import FOLDER {name}`")
    return locate(name)


def _checked(folder: Folder, *, existing: bool = False) -> Folder:
    if folder.path == EMBEDDED / DEMO:
        raise InputError(f"{DEMO} is the embedded snapshot and can't be changed: name a folder")
    if folder.path.is_file():
        raise InputError(f"{folder.path} is a file, and a snapshot is a folder")
    # Listed before the catalogue is looked for, which another writer may be making just now.
    names = {path.name for path in folder.path.glob("[!.]*")}
    if existing or folder.exists:
        folder.catalogue()
    elif names - _OWN_FILES:
        raise InputError(f"{folder.path} is neither a snapshot nor empty: name a new folder")
    elif len(list(folder.path.glob("versions/*.json"))) > 1:
        # More than a first commit that was killed. A new catalogue would hide the loss.
        folder.catalogue()
    return folder


@contextlib.contextmanager
def _locked(folder: Folder) -> Iterator[None]:
    folder.path.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.inside(folder.path / _LOCK)):
        for path in partials(folder.path, folder.path / "versions", *folder.path.glob("tables/*")):
            folder.inside(path).unlink()  # A killed writer's.
        yield


def _apply(
    folder: Folder, parent: Manifest | None, changes: Iterable[Change], *, replace: bool = False
) -> dict[str, TableState]:
    from replaymap.snapshot.edit import TableEdit

    states = parent.tables if parent else {}
    edits: dict[type[Record], TableEdit[Any]] = {}

    @functools.cache
    def edit_of(kind: type[Record]) -> TableEdit[Any]:
        state = states.get(TABLE_OF[kind], TableState())
        return edits.setdefault(kind, TableEdit(folder, kind, state, replace=replace))

    for change in changes:
        if isinstance(change, Record):
            edit_of(type(change)).put(change)
        elif isinstance(change, Removal):
            edit_of(change.kind).remove(change.key)
        else:
            edit_of(TABLES[change.table]).add(change)
    return states | {TABLE_OF[kind]: edit.finish() for kind, edit in edits.items()}


def _publish(
    folder: Folder,
    parent: Manifest | None,
    states: dict[str, TableState],
    message: str,
    terms: Mapping[str, Terms] | None = None,
    recorded_for: Iterable[str] = (),
    tag: str | None = None,
) -> Commit:
    version = version_id(states)
    catalogue = folder.catalogue() if folder.exists else Catalogue(version, ())
    if version in catalogue.versions:
        updated, manifest = catalogue, folder.manifest(version)
    else:
        updated = structs.replace(catalogue, versions=(*catalogue.versions, version))
        created = datetime.now(UTC).isoformat(timespec="seconds")
        manifest = Manifest(version, parent.id if parent else None, created, message, states, {})
    # These two are no part of the id, so a commit that changes no row can still add to them.
    known = TERMS | (parent.terms if parent else {}) | manifest.terms | dict(terms or {})
    tasks = {*recorded_for, *manifest.recorded_for, *(parent.recorded_for if parent else ())}
    origins = sorted({origin for state in states.values() for origin in state.origins})
    described = structs.replace(
        manifest,
        terms={origin: known.get(origin, UNKNOWN) for origin in origins},
        recorded_for=tuple(sorted(tasks)),
    )
    if described != manifest or updated is not catalogue:
        folder.save(described)
    if tag is None:
        updated = structs.replace(updated, head=version)
    else:
        updated = structs.replace(updated, tags=catalogue.tags | {tag: version})
    if updated != catalogue:
        folder.save(updated)
    return Commit(version, changed=parent is None or version != parent.id)
