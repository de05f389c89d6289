"""A snapshot's folder: the catalogue, each version's manifest, and the files that they name."""

import contextlib
import hashlib
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, TypeVar

import msgspec

from replaymap.core.records import Record
from replaymap.core.terms import Terms
from replaymap.errors import InputError, SnapshotError
from replaymap.files import sync, write_whole
from replaymap.snapshot import schemas
from replaymap.snapshot.shards import Shard

if TYPE_CHECKING:
    from replaymap.snapshot.batches import Changes
    from replaymap.tabular.parquet import ParquetReader

FORMAT: Final = 1
CATALOGUE: Final = "snapshot.json"
REPLIES: Final = "[!.]*.reply"

# Names come from files that a stranger may have written, and end up in paths.
Hash = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Digest = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]+\Z")]
Count = Annotated[int, msgspec.Meta(ge=1, le=2**53)]


class DataFile(msgspec.Struct, frozen=True, omit_defaults=True):
    name: Hash
    """The start of its SHA-256."""
    rows: Count
    continues: bool = False
    """Whether it came in one commit with the file before it, and so shares its indexes."""


class TableState(msgspec.Struct, frozen=True):
    files: tuple[DataFile, ...] = ()
    """Oldest first. Of the rows with one key, the last is in force."""
    origins: dict[str, Count] = {}
    """How many rows in force each origin has."""
    digest: Digest = "0"

    @property
    def count(self) -> int:
        return sum(self.origins.values())

    def plus(self, added: Iterable[DataFile], origins: Counter[str], digest: int) -> "TableState":
        """The state after a commit that adds files, and these differences to the totals."""
        marked = (DataFile(file.name, file.rows, at > 0) for at, file in enumerate(added))
        counts = dict(sorted((Counter(self.origins) + origins).items()))
        total = (int(self.digest, 16) + digest) % schemas.DIGEST_MODULUS
        return TableState((*self.files, *marked), counts, f"{total:x}")


class Sealed(msgspec.Struct, frozen=True, kw_only=True):
    """A JSON file that holds its own checksum."""

    format: int = FORMAT
    checksum: str = ""


class Manifest(Sealed, frozen=True):
    id: Hash
    parent: Hash | None
    created: str
    message: str
    tables: dict[str, TableState]
    terms: dict[str, Terms]
    """By origin."""
    recorded_for: tuple[str, ...] = ()
    """Hashes of the tasks that steered what was recorded, in this version or before it."""


class Catalogue(Sealed, frozen=True):
    """Replacing this one file is what makes a version exist."""

    head: Hash
    versions: tuple[Hash, ...]
    """Oldest first."""
    tags: dict[str, Hash] = {}

    def tags_of(self, version: str) -> list[str]:
        return sorted(tag for tag, tagged in self.tags.items() if tagged == version)

    def resolve(self, ref: str | None) -> str:
        """The version that a tag, an id or the start of an id names."""
        if ref is None:
            return self.head
        if ref in self.tags:
            return self.tags[ref]
        matches = [version for version in self.versions if ref and version.startswith(ref)]
        if len(matches) != 1:
            problem = "matches several versions" if matches else "is no tag or version"
            raise InputError(f"{ref!r} {problem} of this snapshot: see `replaymap log`")
        return matches[0]


S = TypeVar("S", bound=Sealed)
T = TypeVar("T")


def short_hash(content: str | bytes) -> str:
    if isinstance(content, str):
        content = content.encode(errors="replace")
    return hashlib.sha256(content).hexdigest()[:32]


def version_id(states: Mapping[str, TableState]) -> str:
    digests = sorted((name, state.digest) for name, state in states.items() if state.count)
    return short_hash(msgspec.json.encode(digests))


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def exists(self) -> bool:
        """Whether any version has been committed."""
        return (self.path / CATALOGUE).exists()

    def catalogue(self) -> Catalogue:
        if not self.exists:
            if any(self.path.glob(f"journal/{REPLIES}")) and not (self.path / "versions").exists():
                raise SnapshotError(
                    f"{self.path} has no version yet: record or import into it, "
                    "which commits the replies that wait in its journal"
                )
            reason = f"it has no {CATALOGUE}" if self.path.exists() else "no such folder"
            raise SnapshotError(f"{self.path} is not a snapshot: {reason}")
        return self._unseal(self.path / CATALOGUE, Catalogue)

    def manifest(self, version: str) -> Manifest:
        path = self.manifest_path(version)
        manifest = self._unseal(path, Manifest)
        if not manifest.id == version == version_id(manifest.tables):
            raise SnapshotError(f"{path} is damaged: it describes another version")
        if unknown := sorted(manifest.tables.keys() - schemas.TABLES.keys()):
            raise SnapshotError(f"{path} has a table {unknown[0]!r}: upgrade replaymap to open it")
        return manifest

    def head(self) -> Manifest | None:
        """The default version, if there is one yet."""
        return self.manifest(self.catalogue().head) if self.exists else None

    def manifest_path(self, version: str) -> Path:
        return self.path / "versions" / f"{version}.json"

    def data_path(self, table: str, file: DataFile) -> Path:
        return self.path / "tables" / table / f"{file.name}.parquet"

    def data(self, table: str, file: DataFile) -> bytes:
        """A Parquet file's bytes, checked against its name."""
        path = self.data_path(table, file)
        content = self.read(path)
        if short_hash(content) != file.name:
            raise SnapshotError(f"{path} is damaged: its content does not match its name")
        return content

    @contextlib.contextmanager
    def parquet(self, table: str, file: DataFile) -> Iterator["ParquetReader"]:
        """Opens a file that matches its name and its manifest, and is no decompression bomb."""
        import pyarrow as pa

        from replaymap.tabular.parquet import ParquetReader

        path = self.data_path(table, file)
        try:
            reader = ParquetReader(path, pa.BufferReader(self.data(table, file)))
            if reader.metadata.num_rows != file.rows:
                raise SnapshotError(f"{path} does not have the {file.rows:,} rows that it should")
            yield reader
        except InputError as error:
            raise SnapshotError(str(error)) from error
        except (pa.ArrowException, OSError, ValueError, KeyError) as error:
            raise SnapshotError(f"{path} is not a table of {table}: {error}") from error

    def batches(
        self, kind: type[Record], file: DataFile, function: "Callable[[Changes], T]"
    ) -> Iterator[T]:
        """Maps a function over a file's rows. If they make it fail, the error names the file."""
        from replaymap.snapshot.batches import Changes, unknown_columns

        table = schemas.TABLE_OF[kind]
        with self.parquet(table, file) as reader:
            for batch in reader.large_batches():
                if unknown := unknown_columns(kind, batch):
                    path = self.data_path(table, file)
                    raise SnapshotError(f"{path} has a column {unknown[0]!r}: upgrade replaymap")
                yield function(Changes.of(kind, batch))

    def add_data(self, shard: Shard) -> DataFile:
        """Writes a Parquet file. It is part of no version until a manifest names it."""
        file = DataFile(short_hash(shard.content), len(shard.hashes) // 8)
        self._write(self.data_path(shard.table, file), shard.content)
        return file

    def save(self, content: Manifest | Catalogue) -> None:
        path = self.path / CATALOGUE
        if isinstance(content, Manifest):
            path = self.manifest_path(content.id)
        blank = msgspec.json.encode(msgspec.structs.replace(content, checksum=""), order="sorted")
        self._write(path, blank.replace(_seal(""), _seal(short_hash(blank)), 1))

    def _unseal(self, path: Path, kind: type[S]) -> S:
        content = self.read(path)
        try:
            sealed = msgspec.json.decode(content, type=Sealed)
            if short_hash(content.replace(_seal(sealed.checksum), _seal(""), 1)) != sealed.checksum:
                raise SnapshotError(f"{path} is damaged: its checksum does not match")
            if sealed.format > FORMAT:
                raise SnapshotError(f"{path} has format {sealed.format}: upgrade replaymap")
            return msgspec.json.decode(content, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise SnapshotError(f"{path} is damaged: {error}") from error

    def inside(self, path: Path) -> Path:
        """The path, unless a link takes it out of the snapshot."""
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path)):
            raise SnapshotError(f"{path} is a link that leads out of the snapshot")
        return path

    def read(self, path: Path, start: int = 0, length: int = -1) -> bytes:
        try:
            if not stat.S_ISREG(self.inside(path).stat().st_mode):  # A pipe would never end.
                raise SnapshotError(f"{path} is not a plain file")
            with path.open("rb") as file:
                file.seek(start)
                return file.read(length)
        except OSError as error:
            raise SnapshotError(f"{path}: {error.strerror}") from error

    def make(self, path: Path) -> None:
        """Makes a folder in the snapshot, so that it outlasts a power cut."""
        if not self.inside(path).is_dir():
            path.mkdir(parents=True, exist_ok=True)
            for parent in path.parents:
                if parent.is_relative_to(self.path):
                    sync(parent)

    def _write(self, path: Path, content: bytes) -> None:
        self.make(path.parent)
        write_whole(path, content)


def _seal(checksum: str) -> bytes:
    return f'"checksum":"{checksum}"'.encode()
