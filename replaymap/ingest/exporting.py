"""Writing a snapshot's content for others: a cassette, GeoParquet, or a snapshot to share."""

import contextlib
import dataclasses
import itertools
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Final, cast

import msgspec

from replaymap.core.records import Exchange, Place, Record
from replaymap.core.terms import UNKNOWN, Terms
from replaymap.errors import InputError
from replaymap.files import cache_folder
from replaymap.providers.exchanges import rescrubbed
from replaymap.snapshot import hub
from replaymap.snapshot.commit import commit, writable
from replaymap.snapshot.schemas import TABLE_OF, TABLES, R
from replaymap.snapshot.shards import Shard, encode_shard
from replaymap.snapshot.store import Snapshot, SnapshotName, is_on_hub, open_snapshot
from replaymap.tabular import PARQUET_SUFFIXES

_CASSETTE_SUFFIXES: Final = (".yaml", ".yml", ".json")
# A name that ends in one of these asks for a file, and must not become a snapshot's folder.
_OTHER_FORMATS: Final = (
    ".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".geojson", ".geojsonseq", ".gpkg", ".shp",
    ".osm", ".pbf", ".har", ".zip", ".gz", ".tar",
)  # fmt: skip

Counts = dict[str, dict[str, int]]
"""Rows by origin, then by table."""


@dataclass(frozen=True)
class Export:
    path: Path | str
    written: Counts
    left_out: Counts
    terms: dict[str, Terms]
    """The terms of each origin that was written."""
    version: str | None = None
    """The id of an exported snapshot."""
    matches_runs: bool | None = None
    """Whether it has its source's id, so that runs made on the source check against it."""


def export(
    snapshot: SnapshotName | Snapshot,
    out: str | Path,
    *,
    include: Collection[str] = (),
    include_restricted: bool = False,
    private: bool = False,
) -> Export:
    """Writes a cassette (`.yaml`, `.json`), GeoParquet (`.parquet`) or a new snapshot folder.

    If `out` is `hf://datasets/USER/NAME`, it publishes that snapshot on the Hugging Face Hub. The
    repository must be private if `private` is set, or if a restricted origin is kept.

    Origins with restricted terms are left out, unless they are in `include` or
    `include_restricted` is set. Raises an InputError if nothing remains, or `out` is unsuitable.
    """
    if is_on_hub(out):
        with tempfile.TemporaryDirectory(dir=cache_folder("exports")) as temporary:
            repo, ref = hub.parse(str(out))
            if ref:
                raise InputError(f"{out}: an export gets its own version id: drop the @{ref}")
            done = export(
                snapshot,
                Path(temporary, "s"),
                include=include,
                include_restricted=include_restricted,
            )
            return _published(done, f"hf://datasets/{repo}", private=private)
    if private:
        raise InputError("--private is for hf://datasets/USER/NAME")
    out = Path(out)
    source, suffix = open_snapshot(snapshot), out.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{out}: export writes .yaml, .json, .parquet, or a new snapshot folder")
    if unknown := sorted(set(include) - source.terms.keys()):
        raise InputError(f"the snapshot has no origin {unknown[0]!r}: {', '.join(source.terms)}")
    kinds: list[type[Record]] = list(TABLES.values())
    if suffix in _CASSETTE_SUFFIXES + PARQUET_SUFFIXES:
        kinds = [Exchange if suffix in _CASSETTE_SUFFIXES else Place]
        if out.resolve().is_relative_to(source.folder.path.resolve()):
            raise InputError(f"{out} is inside the snapshot: write it elsewhere")

    written: Counts = {}
    left_out: Counts = {}
    for origin, counts in _counts(source, kinds).items():
        restricted = source.terms.get(origin, UNKNOWN).restricted
        kept = include_restricted or origin in include or not restricted
        (written if kept else left_out)[origin] = counts
    if not written:
        raise InputError(_nothing_to_export(kinds, left_out))
    terms = {origin: source.terms.get(origin, UNKNOWN) for origin in written}

    def rows(kind: type[R]) -> Iterator[R]:
        for row in source.table(kind):
            if row.origin in written:
                yield cast(R, rescrubbed(row)) if isinstance(row, Exchange) else row

    out.parent.mkdir(parents=True, exist_ok=True)
    metadata, version = {"version": source.version, "terms": msgspec.to_builtins(terms)}, None
    if suffix in _CASSETTE_SUFFIXES:
        from replaymap.sources.cassettes import write_cassette

        write_cassette(out, rows(Exchange), {"replaymap": metadata})
    elif suffix in PARQUET_SUFFIXES:
        from replaymap.sources.geoparquet import write_places

        write_places(out, rows(Place), metadata)
    else:
        _reserve_folder(out)
        # No history is copied, since earlier versions hold what is left out. Nor are the names of
        # restricted origins, which are those of the user's private files.
        version = commit(
            out,
            itertools.chain(rows(Exchange), _shards(source, list(written))),
            message=f"Export {source.version[:12]}"
            + " without restricted origins" * bool(left_out),
            terms=terms,
            recorded_for=source.manifest.recorded_for,
        ).version
    matches_runs = version == source.version if version else None
    return Export(out, written, left_out, terms, version, matches_runs)


def _shards(source: Snapshot, origins: list[str]) -> Iterator[Shard]:
    """Some origins' rows of every table but the recordings, which are scrubbed one by one."""
    from replaymap.tabular.arrays import among

    for kind in (kind for kind in TABLE_OF if kind is not Exchange):
        for batch in source.table(kind).batches():
            if kept := batch.filter(among(batch["origin"], origins)):
                yield encode_shard(kind, kept)


def _published(done: Export, name: str, *, private: bool) -> Export:
    from replaymap.ingest.data_card import data_card

    exported = open_snapshot(done.path)
    private = private or any(terms.restricted for terms in done.terms.values())
    hub.publish(exported.folder, name, data_card(name, exported.manifest), private=private)
    return dataclasses.replace(done, path=name)


def _reserve_folder(out: Path) -> None:
    """Requires an empty folder, as another export's leftovers may hold restricted rows."""
    if writable(out).exists:
        raise InputError(f"{out} is a snapshot already: name a new folder")
    with contextlib.suppress(FileExistsError):
        if not any(out.glob("[!.]*")):
            (out / "tables").mkdir(parents=True)
            return
    raise InputError(f"{out} holds an unfinished export or recording: name a new folder")


def _counts(source: Snapshot, kinds: list[type[Record]]) -> Counts:
    counts: Counts = {}
    for kind in kinds:
        for origin, count in source.table(kind).state.origins.items():
            counts.setdefault(origin, {})[TABLE_OF[kind]] = count
    return dict(sorted(counts.items()))


def _nothing_to_export(kinds: list[type[Record]], left_out: Counts) -> str:
    what = TABLE_OF[kinds[0]] if len(kinds) == 1 else "rows"
    if not left_out:
        return f"the snapshot has no {what} to export"
    return (
        f"all the snapshot's {what} have restricted terms ({', '.join(left_out)}): "
        "if you may copy them, add --include-restricted or --include ORIGIN"
    )
