"""Plans that record all that a provider has in an area: its places, street views or tiles."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

from replaymap.agent.builtin_tools.street import PROBE_HEADINGS, probe_query, view_query
from replaymap.backends.live import LiveOptions
from replaymap.core.messages import Reply, Request, split_url
from replaymap.core.queries import (
    FindPanorama,
    MapView,
    Nearby,
    Query,
    Reverse,
    Search,
    StreetView,
)
from replaymap.errors import InputError
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import TILE_PX, Tile
from replaymap.ingest.areas import Area, reach_m
from replaymap.ingest.plans import Job
from replaymap.providers.base import Provider
from replaymap.providers.registry import provider_named

log = logging.getLogger(__name__)

LAYERS: Final = ("places", "streets", "road", "satellite")
TILE_ZOOM: Final = 18

_PAGE_SIZE: Final = 40
_MAX_PAGES: Final = 10
_WIDEST_CELL_M: Final = 20_000
_NARROWEST_CELL_M: Final = 20
_ADDRESS_SPACING_M: Final = 50
_PANORAMA_SPACING_M: Final = 20

# Heading and pitch of a cube's faces. A view in any direction can be joined from them.
_FACES: Final = ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90))

_SAMPLE_POINT: Final = Point(0, 0)


@dataclass(frozen=True)
class Sweep:
    """One layer of one provider."""

    provider: Provider
    layer: str
    keywords: tuple[str, ...] = ()
    """Only the places that a search for one of these finds."""
    zooms: tuple[int, ...] = (TILE_ZOOM,)

    @classmethod
    def parse(
        cls, text: str, live: LiveOptions, keywords: Sequence[str] = (), zooms: Sequence[int] = ()
    ) -> Self:
        """`PROVIDER` for its first layer, or `PROVIDER:LAYER`. Its server must allow sweeps."""
        name, _, layer = text.partition(":")
        provider = provider_named(name)
        layers = [layer for layer in LAYERS if _has_layer(provider, layer)]
        if not layers:
            raise InputError(f"{name} can't list what is in an area: use --requests")
        if layer and layer not in layers:
            raise InputError(f"{name} has no layer {layer!r}: use {' or '.join(layers)}")
        host = split_url(live.upstreams.get(name) or provider.url_for("/"))[0].rstrip(".")
        if not provider.sweeps_allowed and host in provider.hosts:
            raise InputError(
                f"{host} forbids area sweeps: import an OpenStreetMap extract instead "
                f"(replaymap import SNAP city.osm.pbf), or ask your own server with --upstream"
            )
        return cls(provider, layer or layers[0], tuple(keywords), tuple(zooms) or (TILE_ZOOM,))

    @property
    def walks(self) -> bool:
        """Whether panoramas are found one at a time, and each view of them is a request."""
        return self.layer == "streets" and _supports(self.provider, StreetView(FindPanorama("a:b")))


def plan_area(area: Area, sweeps: Sequence[Sweep]) -> list[Job]:
    return [job for sweep in sweeps for job in _jobs(area, sweep)]


def plan_walk(provider: Provider, start: FindPanorama, moves: int) -> Job:
    """Every view from a panorama, and from each one that is within so many moves of it."""
    return Job(provider.write_request(start), then=_Visit(moves))


def _has_layer(provider: Provider, layer: str) -> bool:
    samples: dict[str, list[Query]] = {
        "places": [Nearby(_SAMPLE_POINT, 1), Reverse(_SAMPLE_POINT)],
        "streets": [FindPanorama(near=_SAMPLE_POINT)],
    }
    views = [MapView(_SAMPLE_POINT, 1, layer=layer)]
    return any(_supports(provider, query) for query in samples.get(layer, views))


def _supports(provider: Provider, query: Query) -> bool:
    try:
        provider.write_request(query)
    except InputError:
        return False
    return True


def _jobs(area: Area, sweep: Sweep) -> Iterator[Job]:
    provider = sweep.provider
    if sweep.layer in ("road", "satellite"):
        yield from (Job(request) for zoom in sweep.zooms for request in _tiles(area, sweep, zoom))
    elif sweep.walks:
        for cell in area.cells(area.zoom_for(_PANORAMA_SPACING_M)):
            spot = FindPanorama(near=cell.centre, radius_m=math.ceil(reach_m(cell)))
            yield plan_walk(provider, spot, moves=0)
    elif sweep.layer == "places" and not (
        sweep.keywords or _supports(provider, Nearby(_SAMPLE_POINT, 1))
    ):
        # A geocoder can't list places, but it names the one at any point.
        cells = area.cells(area.zoom_for(_ADDRESS_SPACING_M))
        yield from (Job(provider.write_request(Reverse(cell.centre))) for cell in cells)
    else:
        side_m = min(
            area.width_m, _WIDEST_CELL_M, math.sqrt(2) * (provider.max_radius_m or math.inf)
        )
        cells = area.cells(area.zoom_for(max(side_m, 2 * _NARROWEST_CELL_M)))
        for text in (sweep.layer == "places" and sweep.keywords) or ("",):
            yield from (_Cell(sweep, area, cell, text).job() for cell in cells)


def _tiles(area: Area, sweep: Sweep, zoom: int) -> Iterator[Request]:
    datum = sweep.provider.datum
    for tile in area.in_datum(datum).cells(zoom):
        centre = convert(tile.centre, datum, Datum.WGS84)
        yield sweep.provider.write_request(MapView(centre, zoom, TILE_PX, TILE_PX, sweep.layer))


@dataclass(frozen=True)
class _Cell:
    """A search of one cell, which splits in four (a quadtree) if its results were truncated."""

    sweep: Sweep
    area: Area
    tile: Tile
    text: str

    def job(self, tasks: tuple[str, ...] = ()) -> Job:
        return Job(self.sweep.provider.write_request(self._query()), tasks, _MAX_PAGES, self)

    def __call__(self, job: Job, reply: Reply) -> list[Job]:
        answer = job.provider.read_reply(job.request, reply)
        if answer is None or not answer.more:
            return []
        centre, radius_m = self.tile.centre, reach_m(self.tile)
        around = Box.around(centre, 2 * radius_m)
        points = [place.point for place in answer.places] + [one.point for one in answer.panoramas]
        # Some searches pad a page with whatever is nearest, and would split for ever.
        if answer and not any(point and point in around for point in points):
            return []
        if radius_m < _NARROWEST_CELL_M:
            spot = f"{centre.lat:.5f}, {centre.lon:.5f}"
            log.warning(
                "%s has more results at %s than it will list: some are missing.",
                job.provider.name,
                spot,
            )
            return []
        quarters = self.area.cells(self.tile.zoom + 1, within=self.tile)
        return [replace(self, tile=quarter).job(job.tasks) for quarter in quarters]

    def _query(self) -> Query:
        if self.sweep.layer == "streets":
            return FindPanorama(within=self.tile.box)
        circle = Nearby(
            self.tile.centre, math.ceil(reach_m(self.tile)), self.text, limit=_PAGE_SIZE
        )
        if _supports(self.sweep.provider, circle):
            return circle
        return Search(self.text, limit=_PAGE_SIZE, within=self.tile.box)


@dataclass(frozen=True)
class _Visit:
    """What to record at a panorama that has been found, with so many moves left."""

    moves: int

    def __call__(self, job: Job, reply: Reply) -> Iterator[Job]:
        answer = job.provider.read_reply(job.request, reply)
        for panorama in answer.panoramas if answer else ():
            for heading, pitch in _FACES:
                view = view_query(panorama.key, heading, pitch)
                yield Job(job.provider.write_request(view), job.tasks)
            # Street View's metadata names no neighbours, so they must be looked for.
            for heading in PROBE_HEADINGS if self.moves else ():
                probe = probe_query(panorama, heading)
                yield replace(plan_walk(job.provider, probe, self.moves - 1), tasks=job.tasks)
