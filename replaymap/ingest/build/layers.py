"""Each layer of a build: where its source keeps its files, and the jobs that read them."""

import datetime
import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

import msgspec
import numpy as np
import shapely

from replaymap.agent.builtin_tools.maps import PAPER_ZOOM
from replaymap.core.imagery import VECTOR_ORIGIN
from replaymap.core.terms import TERMS, UNKNOWN, Terms
from replaymap.errors import InputError, input_errors
from replaymap.files import ReadOptions
from replaymap.geo.tiles import Tile
from replaymap.ingest.areas import MAX_CELLS, Area
from replaymap.ingest.build import jobs
from replaymap.ingest.build.jobs import BuildJob
from replaymap.ingest.build.regions import Geofabrik, Region
from replaymap.ingest.build.source import SourceServer
from replaymap.ingest.origins import default_origin
from replaymap.parallel import batched
from replaymap.providers import panoramax
from replaymap.simulate.maps.mosaic import SATELLITE_ENLARGED_ZOOMS
from replaymap.snapshot.manifest import short_hash
from replaymap.sources import remote
from replaymap.sources.remote import RemoteFile
from replaymap.tabular import read_lines

if TYPE_CHECKING:
    from replaymap.sources.remote_parquet import RemoteParquet

log = logging.getLogger(__name__)

JOB_BYTES = 64 * 2**20
"""Of a file that can be read in parts."""
PHOTON_PIECE_BYTES = 128 * 2**20
"""Decompressed."""

_PHOTON_URL: Final = (
    "https://download1.graphhopper.com/public/photon-dump-planet-1.0-latest.jsonl.zst"
)
_OVERTURE_URL: Final = "https://stac.overturemaps.org"
_PROTOMAPS_LIST_URL: Final = "https://build-metadata.protomaps.dev/builds.json"
_PROTOMAPS_URL: Final = "https://build.protomaps.com"
_GEO_TAGS_URL: Final = "https://dumps.wikimedia.org/enwiki/latest/enwiki-latest-geo_tags.sql.gz"
_WIKIPEDIA_EDITION: Final = "20231101.en"
_WIKIPEDIA_LIST_URL: Final = "https://huggingface.co/api/datasets/wikimedia/wikipedia/tree/main"
_WIKIPEDIA_FILES_URL: Final = "https://huggingface.co/datasets/wikimedia/wikipedia/resolve/main"
# A row of the table begins with its id, the page's, the globe, whether it is primary, and where.
_GEO_TAG: Final = re.compile(r"\(\d+,(\d+),'earth',1,(-?[\d.]+),(-?[\d.]+),")
_TAGS_AT_ONCE: Final = 10_000
_SENTINEL_YEAR: Final = "2022"
_SENTINEL_URL: Final = (
    f"https://tiles.maps.eox.at/wmts/1.0.0/s2cloudless-{_SENTINEL_YEAR}_3857/default/g/"
    "{z}/{y}/{x}.jpg"
)
_SENTINEL_TERMS: Final = Terms.under(
    "CC BY-NC-SA 4.0",
    f"Sentinel-2 cloudless by EOX IT Services GmbH (s2maps.eu), from Copernicus {_SENTINEL_YEAR}",
)
SENTINEL_ZOOM: Final = 14
"""About 10 m a pixel, which is all that the satellites resolve."""
_TILE_BYTES: Final = 15_000
_LEVELS_IN_A_JOB: Final = 5
_STREET_CELLS: Final = 10_000
_STREET_ZOOM: Final = 17
_SAMPLED_CELLS: Final = 32
_CELLS_IN_A_JOB: Final = 64
_PHOTO_BYTES: Final = 400_000
_REQUESTS_AT_ONCE: Final = 4


class Cost(NamedTuple):
    """For each byte fetched. Those of Overture and of extracts were measured on samples."""

    stored: float
    indexed: float
    cpu_s_per_mb: float


_AS_FETCHED: Final = Cost(1.1, 0.05, 0.05)


@dataclass(frozen=True)
class LayerPlan:
    source: SourceServer | None
    release: str
    terms: dict[str, Terms]
    """By origin."""
    jobs: Sequence[BuildJob]
    cost: Cost = _AS_FETCHED
    note: str = ""
    requests: int = 0
    """Of a source that is asked tile by tile. Few such jobs run at once, to spare its server."""

    @property
    def has_followers(self) -> bool:
        return any(isinstance(job, jobs.PhotonDump) for job in self.jobs)

    @property
    def most_at_once(self) -> int:
        is_public = self.requests and self.source and not self.source.mirror
        return _REQUESTS_AT_ONCE if is_public else 2**31


@dataclass(frozen=True)
class Planner:
    """Has a method for each of `LAYERS`. They fetch catalogues and footers, but no rows."""

    region: Region
    sources: Callable[[str], SourceServer]
    geofabrik: Geofabrik
    satellite_zoom: int | None = None

    @property
    def _area(self) -> Area:
        return self.region.area or Area.world()

    @property
    def _outline(self) -> bytes:
        return shapely.to_wkb(self.region.area.outline) if self.region.area else b""

    def towns(self) -> LayerPlan:
        job = jobs.Towns(outline=self._outline)
        return LayerPlan(None, "embedded", {"geonames": TERMS["geonames"]}, [job])

    def places(self) -> LayerPlan:
        from replaymap.sources.remote_parquet import RemoteParquet

        source, planned = self.sources("overture"), []
        release = source.document(source.url(f"{_OVERTURE_URL}/catalog.json"), _Catalogue).latest
        listing = source.url(f"{_OVERTURE_URL}/{release}/collections.parquet")
        for url in _overture_files(listing, source.content(listing), self._area):
            parquet = RemoteParquet(file := source.file(source.url(url)), source.downloads)
            planned += [
                jobs.OverturePlaces(groups, file=file, size=size, outline=self._outline)
                for groups, size in _runs(parquet, parquet.groups_in(self._area.outline))
            ]
        return LayerPlan(
            source, release, {"overture": TERMS["overture"]}, planned, Cost(0.8, 3.2, 0.08)
        )

    def addresses(self) -> LayerPlan:
        terms = {"osm": TERMS["osm"]}
        if self.region.area is None:
            source = self.sources("photon")
            file = source.file(source.url(_PHOTON_URL))
            dump = jobs.PhotonDump(PHOTON_PIECE_BYTES, file=file, size=file.size or 0)
            return LayerPlan(source, _dates([file]), terms, [dump], Cost(2.5, 8, 1))
        source, files = self.sources("geofabrik"), self.geofabrik.files_for(self.region)
        outline = b"" if self.region.extracts else self._outline
        planned = [jobs.OsmExtract(file=f, size=f.size or 0, outline=outline) for f in files]
        return LayerPlan(source, _dates(files), terms, planned, Cost(2.6, 14, 0.3))

    def roads(self) -> LayerPlan:
        source = self.sources("protomaps")
        if url := source.archive_url:
            return self._archive(source, url, is_vector=True)
        builds = source.document(source.url(_PROTOMAPS_LIST_URL), list[_ProtomapsBuild])
        if not builds:
            raise InputError("Protomaps lists no build")
        latest = max(build.key for build in builds)
        plan = self._archive(source, source.url(f"{_PROTOMAPS_URL}/{latest}"), is_vector=True)
        return replace(plan, release=latest.removesuffix(".pmtiles"))

    def _archive(self, source: SourceServer, url: str, *, is_vector: bool) -> LayerPlan:
        archive = jobs.archive_at(file := source.file(url), source.downloads)
        if archive.is_vector != is_vector:
            wanted = "vector tiles" if is_vector else "images"
            raise InputError(f"{remote.shown(url)} has no {wanted}, which {source.name} must have")
        if not is_vector:
            _advise_on(archive.max_zoom)
        origin = VECTOR_ORIGIN if is_vector else default_origin(Path(remote.file_name(url)))
        spans = archive.spans(self.region.area.outline if self.region.area else None)
        planned = [jobs.ArchiveTiles(origin, span, file=file, size=span.size) for span in spans]
        return LayerPlan(source, _dates([file]), {origin: TERMS.get(origin, UNKNOWN)}, planned)

    def satellite(self) -> LayerPlan:
        source, area = self.sources("satellite"), self._area
        if source.archive_url:
            return self._archive(source, source.archive_url, is_vector=False)
        template = source.url(_SENTINEL_URL)
        source.content(template.replace("{z}/{y}/{x}", "0/0/0"))  # A wrong mirror fails now.
        zoom = self.satellite_zoom
        if zoom is None:
            zoom = _finest_zoom(area, MAX_CELLS, SENTINEL_ZOOM)
        _advise_on(zoom)
        # A job has one cell's tiles at the finest zooms, and a last one has the coarser zooms.
        top, world = max(0, zoom + 1 - _LEVELS_IN_A_JOB), Tile(0, 0, 0)
        parts = [(cell, range(top, zoom + 1)) for cell in area.cells(top, world)]
        planned, requests = [], 0
        for cell, zooms in [*parts, *[(world, range(top))] * bool(top)]:
            inside = area.clipped_to(cell.box)
            share = inside.map_share
            count = sum(math.ceil(share * 4**each) for each in zooms)
            requests += count
            planned.append(
                jobs.SatelliteTiles(
                    "sentinel-2",
                    template,
                    cell,
                    tuple(zooms),
                    size=count * _TILE_BYTES,
                    outline=shapely.to_wkb(inside.outline),
                )
            )
        terms = {"sentinel-2": _SENTINEL_TERMS}
        return LayerPlan(
            source, _SENTINEL_YEAR, terms, planned, note=f"zoom {zoom}", requests=requests
        )

    def streets(self) -> LayerPlan:
        source, area = self.sources("panoramax"), self._area
        cells = area.cells(zoom := _finest_zoom(area, _STREET_CELLS, _STREET_ZOOM), Tile(0, 0, 0))
        sample = cells[:: math.ceil(len(cells) / _SAMPLED_CELLS)]
        found = (jobs.search_panoramax(cell, source.mirror, source.downloads) for cell in sample)
        photos = (sum(map(len, found)) + 1) / len(sample)  # In a cell.
        planned = []
        for part in map(tuple, batched(cells, _CELLS_IN_A_JOB)):
            size = round(len(part) * photos * _PHOTO_BYTES)
            planned.append(
                jobs.PanoramaxPhotos(part, source.mirror, size=size, outline=self._outline)
            )
        today = source.downloads.kept("today", lambda: str(datetime.date.today()).encode()).decode()
        terms, requests = {panoramax.ORIGIN: panoramax.TERMS}, round(len(cells) * (1 + photos))
        return LayerPlan(source, today, terms, planned, note=f"zoom {zoom}", requests=requests)

    def pages(self) -> LayerPlan:
        from replaymap.sources.remote_parquet import RemoteParquet

        source, planned = self.sources("wikipedia"), []
        page_ids = self._geotagged_pages(source)
        source.downloads.kept(ids_name := short_hash(ids := " ".join(page_ids)), ids.encode)
        listing = source.url(f"{_WIKIPEDIA_LIST_URL}/{_WIKIPEDIA_EDITION}")
        for path in sorted(entry.path for entry in source.document(listing, list[_HubFile])):
            if page_ids and path.endswith(".parquet"):
                file = source.file(source.url(f"{_WIKIPEDIA_FILES_URL}/{path}"))
                parquet = RemoteParquet(file, source.downloads)
                planned += [
                    jobs.WikipediaArticles(groups, ids_name, file=file, size=size)
                    for groups, size in _runs(parquet, parquet.groups_with("id", page_ids))
                ]
        # Few of a row group's articles are in the area. They take about 2 kB each.
        share = min(1, 2000 * len(page_ids) / max(1, sum(job.size for job in planned)))
        cost = Cost(share, 5 * share, 0.02 + 0.1 * share)
        terms, note = {"wikipedia": TERMS["wikipedia"]}, f"geotags: {len(page_ids):,}"
        return LayerPlan(source, _WIKIPEDIA_EDITION, terms, planned, cost, note)

    def _geotagged_pages(self, source: SourceServer) -> list[str]:
        path = source.downloads.fetch(source.file(source.url(_GEO_TAGS_URL)))
        page_ids, has_tags = set[str](), False
        # Latin-1, as the table's names are bytes, cut at a length that may split a character.
        lines = read_lines(path, ReadOptions(encoding="latin-1"))
        tags = (tag for line in lines for tag in _GEO_TAG.findall(line))
        for batch in batched(tags, _TAGS_AT_ONCE):
            ids, lats, lons = np.array(batch).T
            xy = lons.astype(float), lats.astype(float)
            page_ids.update(ids[shapely.intersects_xy(self._area.outline, *xy)].tolist())
            has_tags = True
        if not has_tags:
            raise InputError(f"{path.name} is not a dump of Wikipedia's geo_tags table")
        return sorted(page_ids)


LAYERS: Final = {
    plan.__name__: plan
    for plan in (
        Planner.towns,
        Planner.places,
        Planner.addresses,
        Planner.roads,
        Planner.satellite,
        Planner.streets,
        Planner.pages,
    )
}


class _Catalogue(msgspec.Struct):
    latest: str


class _ProtomapsBuild(msgspec.Struct):
    key: str


class _HubFile(msgspec.Struct):
    path: str


def _overture_files(url: str, listing: bytes, area: Area) -> list[str]:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from replaymap.sources.remote_parquet import ARROW_ERRORS, edges_of, touches

    with input_errors(f"{remote.shown(url)} is not Overture's list of files", *ARROW_ERRORS):
        table = pq.ParquetFile(pa.BufferReader(listing)).read(["collection", "bbox", "assets"])
        table = table.filter(pc.equal(table["collection"], "place"))
        is_near = touches(area.outline, *edges_of(table["bbox"].combine_chunks()))
        urls = pc.struct_field(table["assets"], ["aws", "href"]).filter(is_near).to_pylist()
    if not table.num_rows:
        raise InputError(f"{remote.shown(url)} lists no file of places")
    return sorted(urls)


def _advise_on(tile_zoom: int) -> None:
    if (finest := tile_zoom + SATELLITE_ENLARGED_ZOOMS) < PAPER_ZOOM:
        advice = "Satellite tiles end at zoom %d: set a system's satellite_zoom to %d or less."
        log.warning(advice, tile_zoom, finest)


def _finest_zoom(area: Area, most_cells: int, limit: int) -> int:
    share = area.map_share
    return max(zoom for zoom in range(limit + 1) if share * 4**zoom <= most_cells)


def _runs(parquet: "RemoteParquet", groups: Sequence[int]) -> Iterator[tuple[tuple[int, ...], int]]:
    """Row groups, gathered into jobs, with their size."""
    run, size = list[int](), 0
    for group in groups:
        run.append(group)
        size += len(parquet.span(group))
        if size >= JOB_BYTES or group == groups[-1]:
            yield tuple(run), size
            run, size = [], 0


def _dates(files: Sequence[RemoteFile]) -> str:
    dates = sorted({file.date for file in files if file.date}) or ["undated"]
    return " to ".join(dict.fromkeys((dates[0], dates[-1])))
