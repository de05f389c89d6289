"""The units of a build's work. Each fetches what it needs, and writes a shard: a small snapshot."""

import functools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

import msgspec
import shapely

from replaymap import __version__
from replaymap.core.imagery import Picture
from replaymap.core.messages import split_url
from replaymap.core.queries import MapView
from replaymap.core.records import Record
from replaymap.errors import InputError, ProviderError
from replaymap.geo.tiles import TILE_PX, Tile
from replaymap.images import image_type
from replaymap.ingest.areas import Area
from replaymap.ingest.build.source import on_mirror
from replaymap.ingest.importing import NothingInAreaError, Provenance, import_files
from replaymap.providers import panoramax
from replaymap.providers.image_replies import is_damaged
from replaymap.snapshot.commit import commit
from replaymap.snapshot.manifest import short_hash
from replaymap.sources import geonames, photon, remote
from replaymap.sources.formats import FileFormat
from replaymap.sources.pmtiles import Archive, Span
from replaymap.sources.remote import Downloads, RemoteFile

log = logging.getLogger(__name__)

PHOTOS_IN_A_CELL: Final = 20
_PIECES: Final = ".pieces"


class BuildJob(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    """The recipe of one shard. Equal jobs give equal rows."""

    size: int = 0
    """The bytes that it fetches, or an estimate."""
    file: RemoteFile | None = None
    outline: bytes = b""
    """The area to keep as WKB, or empty for everything."""

    @property
    def name(self) -> str:
        return short_hash(msgspec.msgpack.encode((__version__, self)))

    @property
    def area(self) -> Area | None:
        return Area(shapely.from_wkb(self.outline)) if self.outline else None

    def run(self, out: Path, downloads: Downloads) -> None:
        """Commits the shard's rows to the snapshot `out`."""
        raise NotImplementedError

    def followers(self, out: Path) -> Sequence["BuildJob"]:
        """The jobs that read what this one left in `out`."""
        return ()

    def _import(self, out: Path, path: Path | None, kind: FileFormat, origin: str = "") -> None:
        try:
            if path:
                import_files(out, [path], Provenance(origin), kind=kind, area=self.area)
                return
        except NothingInAreaError:
            pass
        commit(out)


class Towns(BuildJob, frozen=True):
    def run(self, out: Path, downloads: Downloads) -> None:
        commit(out, geonames.towns_in((self.area or Area.world()).__contains__))


class OsmExtract(BuildJob, frozen=True):
    def run(self, out: Path, downloads: Downloads) -> None:
        assert self.file
        self._import(out, downloads.fetch(self.file), FileFormat.OSM)


class PhotonDump(BuildJob, frozen=True):
    """Only cuts the dump into pieces, which other jobs read side by side."""

    piece_bytes: int

    def run(self, out: Path, downloads: Downloads) -> None:
        assert self.file
        (out / _PIECES).mkdir(parents=True, exist_ok=True)
        photon.split(downloads.fetch(self.file), out / _PIECES, self.piece_bytes)
        commit(out)

    def followers(self, out: Path) -> Sequence[BuildJob]:
        pieces = sorted((out / _PIECES).glob("[!.]*"), key=lambda p: int(p.name.partition(".")[0]))
        return [PhotonPiece(f"{self.name}/{_PIECES}/{piece.name}") for piece in pieces]


class PhotonPiece(BuildJob, frozen=True):
    path: str
    """From the folder of shards."""

    def run(self, out: Path, downloads: Downloads) -> None:
        commit(out, photon.read_photon(out.parent / self.path))


class OverturePlaces(BuildJob, frozen=True):
    groups: tuple[int, ...]

    def run(self, out: Path, downloads: Downloads) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        from replaymap.sources.remote_parquet import RemoteParquet, rows_in

        def keep(batch: pa.RecordBatch) -> pa.Array:
            is_named = pc.is_valid(pc.struct_field(batch["names"], "primary"))
            return pc.and_(is_named, rows_in(area.outline)(batch)) if area else is_named

        assert self.file
        area, parquet = self.area, RemoteParquet(self.file, downloads)
        self._import(out, parquet.copy(self.groups, keep), FileFormat.PLACES)


class WikipediaArticles(BuildJob, frozen=True):
    groups: tuple[int, ...]
    ids_name: str
    """Under which the plan kept the ids of the pages wanted. There may be a million."""

    def run(self, out: Path, downloads: Downloads) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        from replaymap.sources.remote_parquet import RemoteParquet

        def forgotten() -> bytes:
            raise remote.SourceChangedError("another of Wikipedia's files has changed")

        def keep(batch: pa.RecordBatch) -> pa.Array:
            # The few ids of a batch make the hash table, and not the many that are wanted.
            return pc.is_in(batch["id"], wanted.filter(pc.is_in(wanted, batch["id"])))

        assert self.file
        wanted = pa.array(downloads.kept(self.ids_name, forgotten).decode().split())
        path = RemoteParquet(self.file, downloads).copy(self.groups, keep)
        self._import(out, path, FileFormat.PAGES, "wikipedia")


class ArchiveTiles(BuildJob, frozen=True):
    origin: str
    span: Span

    def run(self, out: Path, downloads: Downloads) -> None:
        assert self.file
        commit(out, archive_at(self.file, downloads).records(self.span, self.origin))


def archive_at(file: RemoteFile, downloads: Downloads) -> Archive:
    return Archive(remote.shown(file.url), functools.partial(downloads.read, file))


class SatelliteTiles(BuildJob, frozen=True):
    origin: str
    template: str
    cell: Tile
    zooms: tuple[int, ...]

    def run(self, out: Path, downloads: Downloads) -> None:
        commit(out, self._pictures(downloads))

    def _pictures(self, downloads: Downloads) -> Iterator[Picture]:
        area = self.area or Area.world()
        for tile in (tile for zoom in self.zooms for tile in area.cells(zoom, self.cell)):
            url = self.template.replace("{z}/{y}/{x}", f"{tile.zoom}/{tile.y}/{tile.x}")
            if content := _kept_image(url, downloads):
                view = MapView(tile.centre, tile.zoom, TILE_PX, TILE_PX, "satellite")
                yield Picture.of_ground(self.origin, view, content)


class PanoramaxPhotos(BuildJob, frozen=True):
    cells: tuple[Tile, ...]
    mirror: str

    def run(self, out: Path, downloads: Downloads) -> None:
        commit(out, self._records(downloads))

    def _records(self, downloads: Downloads) -> Iterator[Record]:
        area, lost_hosts = self.area or Area.world(), set[str]()
        for cell in self.cells:
            for item in search_panoramax(cell, self.mirror, downloads):
                url = on_mirror(item.image_url, self.mirror)
                if item.panorama.point not in area or (host := split_url(url)[0]) in lost_hosts:
                    continue
                try:
                    content = _kept_image(url, downloads)
                except ProviderError as error:
                    # Images are on many independent servers. If the search answers, we are online.
                    if split_url(search := _search_url(cell, self.mirror))[0] == host:
                        raise
                    remote.get(search)
                    log.error("Left out some street views: %s", error)
                    lost_hosts.add(host)
                    continue
                if content:
                    yield from (item.panorama, item.picture(content))


def search_panoramax(cell: Tile, mirror: str, downloads: Downloads) -> list[panoramax.Item]:
    def fetch() -> bytes:
        reply = remote.require(url)
        panoramax.read_items(reply)  # A bad reply must not be kept.
        return reply

    url = _search_url(cell, mirror)
    return panoramax.read_items(downloads.kept(url, fetch))[:PHOTOS_IN_A_CELL]


def _search_url(cell: Tile, mirror: str) -> str:
    return on_mirror(panoramax.search_url(cell.box, PHOTOS_IN_A_CELL), mirror)


def _kept_image(url: str, downloads: Downloads) -> bytes:
    """An image, or no bytes if the server has none there."""

    def fetch() -> bytes:
        content = remote.get(url) or b""
        if content and (not image_type(content) or is_damaged(content)):
            raise InputError(f"{remote.shown(url)} is not a whole image")
        return content

    return downloads.kept(url, fetch)
