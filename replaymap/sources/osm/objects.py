"""Assembling a file's nodes, ways and relations into tagged geometries."""

import contextlib
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

import shapely

from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.sources.osm.elements import Element, ElementReader
from replaymap.sources.osm.pbf import PbfReader
from replaymap.sources.osm.xml_json import XmlJsonReader

_AREA_TYPES: Final = ("multipolygon", "boundary")
_NO_GEOMETRY: Final = "without a geometry in the file"


class OsmObject(NamedTuple):
    id: str
    """Such as `N123`."""
    tags: dict[str, str]
    geometry: shapely.Geometry
    """In longitude and latitude. A closed way is a polygon, whatever its tags."""


@dataclass
class Relations:
    """What relations say about other objects. They come last in a file, so take a first pass."""

    located: list[Element] = field(default_factory=list)
    """The areas, and any other relation that has a centre."""
    labels: dict[str, str] = field(default_factory=dict)
    """By boundary, its label node."""
    streets: dict[str, list[str]] = field(default_factory=dict)
    """By house, the ways of its associated street."""


@contextlib.contextmanager
def opened(
    path: Path, left_out: Counter[str] | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[Relations, Iterator[OsmObject]]]:
    """A file's relations, and its objects: nodes, then ways, then relations.

    Tagged elements that give no object are counted in `left_out`, by reason.
    """
    left_out = Counter() if left_out is None else left_out
    try:
        is_pbf = path.suffix.lower() == ".pbf"
        reader: ElementReader = PbfReader(path) if is_pbf else XmlJsonReader(path, options)
        left_out["marked as deleted"] += reader.deleted
        relations = _read_relations(reader, left_out)
        yield relations, _read_objects(reader, relations, left_out)
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{error.filename or path}: {error.strerror}") from error
        raise InputError(f"{path} is not a readable OpenStreetMap extract: {error}") from error


def _read_relations(reader: ElementReader, left_out: Counter[str]) -> Relations:
    relations = Relations()
    for relation in reader.relations():
        kind, members = relation.tags.get("type"), relation.members
        if kind == "associatedStreet":
            street = [member for member, role in members if role == "street"]
            relations.streets |= {member: street for member, role in members if role == "house"}
        elif kind in _AREA_TYPES:
            relations.located.append(relation)
            if labels := [member for member, role in members if role == "label"]:
                relations.labels[relation.id] = labels[-1]
        elif relation.geometry:
            relations.located.append(relation._replace(members=()))
        else:
            left_out["relations that are not areas"] += 1
    return relations


def _read_objects(
    reader: ElementReader, relations: Relations, left_out: Counter[str]
) -> Iterator[OsmObject]:
    ways: dict[str, shapely.LineString | None]
    ways = {way: None for area in relations.located for way, _ in area.members if way[0] == "W"}
    for osm_id, tags, geometry, _ in reader.nodes_and_ways(ways):
        is_line = isinstance(geometry, shapely.LineString)
        if is_line and osm_id in ways:
            ways[osm_id] = geometry
        if tags and geometry is None:
            left_out[_NO_GEOMETRY] += 1
        elif tags:
            yield OsmObject(osm_id, tags, _filled(geometry) if is_line else geometry)
    for osm_id, tags, centre, members in relations.located:
        lines = [line for way in dict(members) if (line := ways.get(way))]
        if geometry := (lines and shapely.build_area(shapely.multilinestrings(lines))) or centre:
            yield OsmObject(osm_id, tags, geometry)
        else:
            left_out[_NO_GEOMETRY] += 1


def _filled(line: shapely.LineString) -> shapely.Geometry:
    if line.is_closed and len(corners := shapely.get_coordinates(line)) > 3:
        polygon = shapely.polygons(corners)
        return polygon if polygon.is_valid else line
    return line
