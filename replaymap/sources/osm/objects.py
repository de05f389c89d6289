"""Assembling a file's nodes, ways and relations into tagged geometries."""

import contextlib
import itertools
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import shapely

from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.sources.osm.elements import AREA_TYPES, STREET_TYPE, Element, Objects, as_objects
from replaymap.sources.osm.geometry import area_within, is_ring, polygons_of
from replaymap.sources.osm.pbf import PbfReader
from replaymap.sources.osm.xml_json import XmlJsonReader
from replaymap.tabular.arrays import values_of


class Relations(msgspec.Struct):
    """What relations say about other objects. They come last in a file, so take a first pass."""

    located: list[Element] = []
    """The areas, and any other relation that has a centre."""
    labels: dict[str, str] = {}
    """By boundary, its label node."""
    streets: dict[str, list[str]] = {}
    """By house, the ways of its associated street."""


@contextlib.contextmanager
def opened(
    path: Path, left_out: Counter[str], options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[Relations, Iterator[Objects]]]:
    """A file's relations, and its objects: nodes, then ways, then relations.

    Geometries are in longitude and latitude. A closed way is a polygon, whatever its tags.
    Tagged elements that give no object are counted in `left_out`, by reason.
    """
    if path.name.lower().endswith((".pbf.gz", ".pbf.bz2")):
        raise InputError(f"{path} is a compressed PBF file: unpack it first")
    try:
        is_pbf = path.suffix.lower() == ".pbf"
        reader = PbfReader(path) if is_pbf else XmlJsonReader(path, options)
        left_out["marked as deleted"] += reader.deleted
        relations = _read_relations(reader, left_out)
        yield relations, _read_objects(reader, relations, left_out)
    except (OSError, EOFError, IndexError, ValueError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{error.filename or path}: {error.strerror}") from error
        cause = "it is damaged" if isinstance(error, IndexError) else error
        raise InputError(f"{path} is not a readable OpenStreetMap extract: {cause}") from error


def _read_relations(reader: PbfReader | XmlJsonReader, left_out: Counter[str]) -> Relations:
    relations = Relations()
    for relation in reader.relations():
        kind, members = relation.tags.get("type"), relation.members
        if kind == STREET_TYPE:
            street = [member for member, role in members if role == "street"]
            relations.streets |= {member: street for member, role in members if role == "house"}
        elif kind in AREA_TYPES:
            relations.located.append(relation)
            if labels := [member for member, role in members if role == "label"]:
                relations.labels[relation.id] = labels[-1]
        elif relation.geometry:
            relations.located.append(relation._replace(members=()))
        else:
            left_out["relations that are not areas"] += 1
    return relations


def _read_objects(
    reader: PbfReader | XmlJsonReader, relations: Relations, left_out: Counter[str]
) -> Iterator[Objects]:
    ways: dict[str, shapely.LineString | None]
    ways = {way: None for area in relations.located for way, _ in area.members if way[0] == "W"}

    def located(objects: Objects) -> Objects:
        has_tags = np.diff(objects.tags.offsets) > 0
        is_missing = shapely.is_missing(objects.geometries) | shapely.is_empty(objects.geometries)
        left_out["without a geometry in the file"] += int((has_tags & is_missing).sum())
        return objects.where(has_tags & ~is_missing)

    def assembled(relation: Element) -> Element:
        lines = [line for way in dict(relation.members) if (line := ways.get(way))]
        return relation._replace(geometry=(lines and area_within(lines)) or relation.geometry)

    for objects in reader.nodes_and_ways():
        ids = values_of(objects.ids)
        for at in itertools.compress(range(len(ids)), map(ways.__contains__, ids)):
            if isinstance(line := objects.geometries[at], shapely.LineString):
                ways[ids[at]] = line
        objects = located(objects)
        # A closed line becomes a polygon, if that is a valid one.
        rings = np.flatnonzero(is_ring(objects.geometries))
        polygons = polygons_of(objects.geometries[rings])
        is_valid = shapely.is_valid(polygons)
        objects.geometries[rings[is_valid]] = polygons[is_valid]
        yield objects
    yield from map(located, as_objects(map(assembled, relations.located)))
