"""Importing files: reading each in its format, and committing them all as one version."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from replaymap.backends.recording import storable_rows
from replaymap.core.imagery import Panorama, Picture, Shape
from replaymap.core.records import Place, Record
from replaymap.core.terms import TERMS, Terms
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.datum import Datum
from replaymap.ingest.areas import Area
from replaymap.ingest.origins import OriginGuard, default_origin
from replaymap.ingest.urls import local_paths
from replaymap.parallel import seldom_collecting
from replaymap.snapshot.commit import Change, commit, commit_journal, writable
from replaymap.snapshot.manifest import Folder
from replaymap.snapshot.schemas import TABLE_OF
from replaymap.snapshot.shards import Shard, encode_shard
from replaymap.snapshot.store import Snapshot, SnapshotName, folder_name, open_snapshot
from replaymap.sources import corpus, place_rows
from replaymap.sources.formats import FileFormat, inputs_at
from replaymap.sources.row_ids import Ids
from replaymap.tabular import PARQUET_SUFFIXES

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Provenance:
    """The origin, licence and datum of tables, corpora and imagery, whose files lack them."""

    origin: str = ""
    """The data set that the files belong to. By default each file is its own, named after it."""
    licence: str = ""
    """The licence under which it may be shared. Without one, it is restricted."""
    credit: str = ""
    datum: Datum | None = None
    """The datum of a place table's coordinates. One in China needs it, unless its format says."""

    def __post_init__(self) -> None:
        if self.origin and not re.fullmatch(r"\w[\w.-]{0,63}", self.origin):
            raise InputError(f"{self.origin!r} can't be an origin: use letters, digits and . - _")
        if self.origin in TERMS and (self.licence or self.credit):
            raise InputError(f"{self.origin} has known terms: drop --licence and --credit")


@dataclass(frozen=True)
class Import:
    version: str
    changed: bool
    read: dict[str, dict[str, int]]
    """Rows by origin, then by table, whether or not the snapshot had them already."""


@seldom_collecting()
def import_files(
    snapshot: SnapshotName | Snapshot,
    files: Sequence[str | Path],
    provenance: Provenance | None = None,
    *,
    kind: FileFormat | None = None,
    replace: bool = False,
    synthetic_streets: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
    area: Area | None = None,
) -> Import:
    """Commits all the files, in order, as one version, or nothing if one of them is bad.

    Args:
        snapshot: A folder, which is made if it is new.
        files: Files, URLs, folders, other snapshots, or the word `gazetteer` for the embedded one.
        provenance: Applies to every table, corpus and image among them.
        kind: Overrides the detected format.
        replace: Removes the other rows that the files' origins have in the tables that they fill.
        synthetic_streets: Adds panoramas along the streets of the files, or else of the snapshot.
        options: The files' text encoding, and which columns hold which fields.
        area: Leaves out the rows that lie elsewhere. Those with no position, such as pages, stay.

    Raises:
        InputError: If a file is bad, or would change another data set's rows or licence.
    """
    snapshot = folder_name(snapshot)
    if unknown := options.columns.keys() - {*place_rows.COLUMNS, *corpus.COLUMNS}:
        fields = ", ".join({**place_rows.COLUMNS, **corpus.COLUMNS})
        raise InputError(f"no field is called {min(unknown)}: use {fields}")
    folder, provenance = writable(snapshot), provenance or Provenance()
    reader = _Reader(provenance, options, OriginGuard(folder, provenance.origin, replace), area)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with local_paths(files, area) as paths:
        inputs = [found for path in paths for found in inputs_at(path, kind, options)]
        if not inputs and not synthetic_streets:
            raise InputError("name at least one file to import")
        rows: Iterator[Change] = (row for found in inputs for row in reader.read(*found))
        if area and inputs:
            rows = _within(area, rows)
        if replace and not any(each in (FileFormat.OSM, FileFormat.SNAPSHOT) for _, each in inputs):
            rows = _refusing_to_replace_extract(folder, rows)
        if synthetic_streets:
            rows = _with_synthetic_streets(folder, rows)
        subject = paths[0].name if len(paths) == 1 else f"{len(inputs):,} files"
        replaced = head.tables if replace and (head := folder.head()) else {}
        commit_journal(snapshot, storable_rows)  # First, so that the import is the later word.
        done = commit(
            snapshot,
            _counted(rows, counts),
            message=f"Import {subject}" if files else "Add synthetic streets",
            terms=reader.guard.terms,
            replace=replace,
            recorded_for=reader.recorded_for,
        )
    if done.changed:
        after = folder.manifest(done.version)
        for origin, terms in after.terms.items():
            if terms.restricted and origin in counts:
                log.warning("%s is restricted, so exports leave it out. %s", origin, terms.note)
        for table, state in after.tables.items():
            for origin, now in state.origins.items():
                had = table in replaced and replaced[table].origins.get(origin)
                if had and table in counts.get(origin, ()):
                    log.warning(f"Replaced the {had:,} {table} of {origin} with {now:,}")
    return Import(done.version, done.changed, {name: dict(n) for name, n in counts.items()})


class NothingInAreaError(InputError):
    """Every row that was read lies outside the area."""


def _within(area: Area, rows: Iterable[Change]) -> Iterator[Change]:
    dropped: set[str] = set()  # Panoramas, whose images follow them and have no position.
    is_empty = True
    for row in rows:
        if isinstance(row, Record) and (box := row.bounds) and not area.touches(box):
            dropped.update([row.key] if isinstance(row, Panorama) else ())
        elif not (isinstance(row, Picture) and row.panorama in dropped):
            is_empty = False
            yield row
    if is_empty:
        raise NothingInAreaError("nothing in these files lies in the area, WEST,SOUTH,EAST,NORTH")


def _counted(rows: Iterable[Change], counts: dict[str, Counter[str]]) -> Iterator[Change]:
    for row in rows:
        if isinstance(row, Record):
            counts[row.origin][TABLE_OF[type(row)]] += 1
        elif isinstance(row, Shard):
            for origin, count in row.origins.items():
                counts[origin][row.table] += count
        yield row


def _refusing_to_replace_extract(folder: Folder, rows: Iterable[Change]) -> Iterator[Change]:
    """Nominatim's places share their origin with an extract's, but can't replace it."""
    has_extract = folder.exists and len(Snapshot(folder).shapes) > 0
    for row in rows:
        if has_extract and isinstance(row, Place) and row.origin == "osm":
            raise InputError(
                "--replace would remove the places of the snapshot's OpenStreetMap extract: "
                "drop --replace, or name the extract too"
            )
        yield row


def _with_synthetic_streets(folder: Folder, rows: Iterable[Change]) -> Iterator[Change]:
    from replaymap.sources.panoramas import synthetic_panoramas

    shapes: list[Any] = []
    for row in rows:
        if isinstance(row, Shape):
            shapes.append(row)
        elif isinstance(row, Shard) and row.table == TABLE_OF[Shape]:
            shapes += row.records()
        yield row
    if not shapes and folder.exists:
        shapes = list(Snapshot(folder).shapes)
    if not shapes:
        raise InputError("synthetic streets need an OpenStreetMap extract: import one")
    yield from synthetic_panoramas(shapes)


@dataclass
class _Reader:
    """Dispatches inputs to their readers, and collects their metadata for the manifest."""

    provenance: Provenance
    options: ReadOptions
    guard: OriginGuard
    area: Area | None
    """Readers of shards keep to it themselves."""
    recorded_for: set[str] = field(default_factory=set)
    ids: Ids = field(default_factory=Ids)

    def read(self, path: Path, kind: FileFormat) -> Iterable[Change]:
        # Each reader has its own heavy libraries, so only the one that is needed loads.
        match kind:
            case FileFormat.CASSETTE:
                from replaymap.sources.cassettes import read_cassette

                return read_cassette(path, self.options)
            case FileFormat.HAR:
                from replaymap.sources.har import read_har

                return read_har(path, self.options)
            case FileFormat.TOOL_CACHE:
                from replaymap.sources.tool_cache import read_tool_cache

                return read_tool_cache(path, self.options)
            case FileFormat.OSM:
                from replaymap.sources.osm.extract import read_batches

                return self._shards(read_batches(path, self.options))
            case FileFormat.PHOTON:
                from replaymap.sources.photon import read_photon

                return read_photon(path)
            case FileFormat.GAZETTEER:
                from replaymap.sources.geonames import gazetteer_places

                return gazetteer_places()
            case FileFormat.SNAPSHOT:
                other = open_snapshot(path)
                self.recorded_for.update(other.manifest.recorded_for)
                rows = (row for table in TABLE_OF for row in other.table(table))
                return self.guard.checked(path, rows, other.terms)
            case FileFormat.PLACES if path.suffix.lower() in PARQUET_SUFFIXES:
                from replaymap.sources import geoparquet, overture

                if (terms := geoparquet.exported_terms(path)) is not None:
                    return self.guard.checked(path, geoparquet.read_exported_places(path), terms)
                is_plain = not self.options.columns and self.provenance.datum in (None, Datum.WGS84)
                if is_plain and overture.is_as_published(path):
                    return overture.read_shards(path, self.area.outline if self.area else None)
        given = self.provenance
        origin, offered = given.origin or default_origin(path), {}
        if given.licence or given.credit:
            offered[origin] = Terms.under(given.licence, given.credit or origin)
        return self.guard.checked(path, self._read_as(origin, path, kind), offered)

    def _shards(self, batches: "Iterable[tuple[type[Record], pa.RecordBatch]]") -> Iterator[Shard]:
        for kind, batch in batches:
            if self.area:
                from replaymap.snapshot.spatial import boxes_of

                batch = batch.filter(self.area.touches_each(boxes_of(batch)))
            if len(batch):
                yield encode_shard(kind, batch)

    def _read_as(self, origin: str, path: Path, kind: FileFormat) -> Iterable[Record]:
        """Reads a format that does not say whose data it holds."""
        match kind:
            case FileFormat.PAGES:
                return corpus.read_corpus(path, origin, self.ids, self.options.only(corpus.COLUMNS))
            case FileFormat.GEOTIFF:
                from replaymap.sources.rasters import read_raster

                return read_raster(path, origin)
            case FileFormat.PMTILES:
                from replaymap.sources.pmtiles import read_archive

                return read_archive(path, origin, self.area.outline if self.area else None)
            case FileFormat.PHOTOS:
                from replaymap.sources.panoramas import read_panoramas

                return read_panoramas(path, origin)
        from replaymap.sources.place_tables import read_place_table

        options = self.options.only(place_rows.COLUMNS)
        return read_place_table(path, origin, self.ids, self.provenance.datum, options)
