"""Where a build covers: the world, a box, or whole countries and regions in Geofabrik's outlines.

A snapshot that is detailed only around its tasks gives their answers away, so tasks choose
countries, and nothing smaller.
"""

import difflib
import functools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Final

import msgspec
import shapely

from replaymap.agent.task import Task
from replaymap.errors import InputError
from replaymap.geo import gazetteer
from replaymap.geo.point import Point
from replaymap.ingest.areas import Area
from replaymap.ingest.build.source import SourceServer
from replaymap.sources import geojson
from replaymap.sources.remote import RemoteFile

log = logging.getLogger(__name__)

WORLD: Final = "world"
LARGEST_EXTRACT_BYTES = 500 * 2**20
"""A larger one is read as its sub-regions if it has any, to bound memory and use more cores."""

_INDEX_URL: Final = "https://download.geofabrik.de/index-v1.json"
# Extracts that only repeat others.
_COMPOSITES: Final = (
    "alps", "dach", "britain-and-ireland", "south-africa-and-lesotho", "sea",
    "us-midwest", "us-northeast", "us-pacific", "us-south", "us-west",
)  # fmt: skip


class _Properties(msgspec.Struct):
    id: str
    urls: dict[str, str]
    name: str = ""
    parent: str = ""
    codes: list[str] = msgspec.field(default_factory=list, name="iso3166-1:alpha2")


class _Feature(msgspec.Struct):
    properties: _Properties
    geometry: dict[str, Any]


class _Index(msgspec.Struct):
    features: list[_Feature]


@dataclass(frozen=True, eq=False)
class Extract:
    """One of Geofabrik's regions."""

    id: str
    name: str
    parent: str
    country_codes: frozenset[str]
    url: str
    area: Area


@dataclass(frozen=True)
class Region:
    name: str
    area: Area | None
    """None for the world."""
    extracts: Sequence[Extract] = ()
    """Those whose outlines make up the area, if any do."""


class Geofabrik:
    """Its index, which is fetched when it is first needed."""

    def __init__(self, source: SourceServer) -> None:
        self._source = source

    def region_named(self, names: Iterable[str]) -> Region:
        """Each name is `world`, an id in the index, or a country's name or ISO code."""
        names = [name.strip() for name in names]
        if WORLD in map(str.lower, names):
            return Region(WORLD, None)
        return _region([extract for name in names for extract in self._named(name)])

    def region_of(self, tasks: Sequence[Task]) -> Region:
        """The whole of every country that has a task."""
        codes, found, lost = set[str](), list[Extract](), 0
        for task in tasks:
            if point := task.truth:
                town = gazetteer.city_at(point) or gazetteer.nearest_town(point)
                if extract := self._country_at(point, town.country_code):
                    found.append(extract)
                    # Near a border, the nearest town may be in the next country.
                    if extract is self._country_at(town.point, town.country_code):
                        codes.add(town.country_code)
                    continue
            elif code := _country_code(task.country):
                codes.add(code)
                continue
            lost += 1
        if lost == len(tasks):
            raise InputError("no task lies in a country: a label needs coordinates or a country")
        if lost:
            log.warning("%s of the tasks lie in no country, and are not covered.", f"{lost:,}")
        return _region([*found, *(each for code in codes for each in self._of_country(code))])

    def files_for(self, region: Region) -> list[RemoteFile]:
        """The extracts to read, from the smallest that cover the region."""
        assert region.area
        extracts, outline = region.extracts, region.area.outline
        if not extracts:
            covering = [each for each in self._all.values() if each.area.outline.covers(outline)]
            extracts = [min(covering, key=_size)] if covering else self._children("")
        found = (file for extract in extracts for file in self._files(extract, outline))
        return list(dict.fromkeys(found))

    def _files(self, extract: Extract, outline: shapely.Geometry) -> Iterator[RemoteFile]:
        if extract.area.outline.intersects(outline):
            file, children = self._source.file(extract.url), self._children(extract.id)
            if children and (file.size or 0) > LARGEST_EXTRACT_BYTES:
                yield from (part for child in children for part in self._files(child, outline))
            else:
                yield file

    def _named(self, name: str) -> list[Extract]:
        key = name.lower().replace(" ", "-")
        if extract := self._all.get(key):
            # A continent's outline takes in parts of countries that are not among its extracts.
            return self._children(key) if self._is_continent(extract) else [extract]
        if (code := _country_code(name)) and (extracts := self._of_country(code)):
            return extracts
        alike = [
            each
            for each in self._all.values()
            if key in (each.id.rpartition("/")[2], each.name.lower().replace(" ", "-"))
        ]
        if len(alike) == 1:
            return alike
        close = [each.id for each in alike] or difflib.get_close_matches(key, [WORLD, *self._all])
        advice = f"did you mean {' or '.join(close)}?" if close else "use a country or `world`"
        raise InputError(f"no region is called {name!r}: {advice}")

    def _of_country(self, code: str) -> list[Extract]:
        """Its own extract, and those that hold its other towns, such as the Canary Islands."""
        own = [each for each in self._countries if code in each.country_codes]
        places = gazetteer.towns_of(code) or ([] if own else [gazetteer.countries()[code]])
        away = (each.point for each in places if not any(each.point in e.area for e in own))
        return [*own, *filter(None, (self._country_at(point, code) for point in away))]

    def _country_at(self, point: Point, code: str) -> Extract | None:
        """Outlines are drawn wide, so near a border the likely country's `code` decides."""
        around = (each for each in self._countries if point in each.area)
        return min(around, key=lambda e: (code not in e.country_codes, _size(e)), default=None)

    @functools.cached_property
    def _countries(self) -> list[Extract]:
        tops = self._children("")
        continents = [top for top in tops if self._is_continent(top)]
        below = [child for top in continents for child in self._children(top.id)]
        return [*below, *(top for top in tops if top not in continents)]

    def _is_continent(self, extract: Extract) -> bool:
        return not (extract.parent or extract.country_codes) and any(self._children(extract.id))

    def _children(self, parent: str) -> list[Extract]:
        return [e for e in self._all.values() if e.parent == parent and e.id not in _COMPOSITES]

    @functools.cached_property
    def _all(self) -> dict[str, Extract]:
        index = self._source.document(self._source.url(_INDEX_URL), _Index)
        extracts = {}
        for feature in sorted(index.features, key=lambda feature: feature.properties.id):
            if url := (given := feature.properties).urls.get("pbf"):
                extracts[given.id] = Extract(
                    given.id,
                    given.name,
                    # The index files `us/texas` under North America, beside `us`.
                    given.id.rpartition("/")[0] or given.parent,
                    frozenset(map(str.lower, given.codes)),
                    self._source.url(url),
                    Area(shapely.make_valid(geojson.shape_of(feature.geometry))),
                )
        return extracts


def _size(extract: Extract) -> float:
    return float(extract.area.outline.area)


def _country_code(name: str) -> str:
    entries = (*gazetteer.coded(name), *gazetteer.named(name)) if name else ()
    return next((entry.country_code for entry in entries if entry.kind == "country"), "")


def _region(extracts: Iterable[Extract]) -> Region:
    chosen = sorted(set(extracts), key=lambda extract: extract.id)
    outline = shapely.union_all([extract.area.outline for extract in chosen])
    return Region(", ".join(extract.id for extract in chosen), Area(outline), chosen)
