"""Reading an OpenStreetMap extract as a stream of tagged geometries."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import osmium
import shapely
from osmium.osm import NODE, RELATION, WAY

from replaymap.errors import InputError

_OUTLINED = ("multipolygon", "boundary")


class OsmObject(NamedTuple):
    id: str
    """Such as `N123`."""
    tags: dict[str, str]
    geometry: shapely.Geometry
    """In longitude and latitude. A closed way is a polygon, whatever its tags."""


@dataclass
class Relations:
    """What relations say about other objects. They come last in a file, so are read first."""

    outlined: list[tuple[int, dict[str, str], list[int]]] = field(default_factory=list)
    """The id, tags and ways of each area."""
    labels: dict[str, str] = field(default_factory=dict)
    """The node that stands for a boundary."""
    streets: dict[str, list[str]] = field(default_factory=dict)
    """The ways of the street that a house belongs to."""


@contextlib.contextmanager
def opened(path: Path) -> Iterator[tuple[Relations, Iterator[OsmObject]]]:
    """An extract's relations, and its objects: nodes, then ways, then relations."""
    with tempfile.TemporaryDirectory(prefix="replaymap-") as scratch:
        try:
            path.open("rb").close()
            source = path if path.suffix.lower() == ".pbf" else _sorted(path, Path(scratch))
            # An absolute path, since osmium would fetch a name that starts with `http:`.
            file = osmium.io.File(str(source.absolute()), "pbf")
            relations = _read_relations(file)
            yield relations, _read_objects(file, relations)
        except OSError as error:
            raise InputError(f"{error.filename or path}: {error.strerror}") from error
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            raise InputError(f"{path} is not a readable OpenStreetMap extract: {error}") from error


def _sorted(path: Path, scratch: Path) -> Path:
    """Overpass lists ways before their nodes, and some objects twice."""
    layout = {".gz": "osm.gz", ".bz2": "osm.bz2"}.get(path.suffix.lower(), "osm")
    reader = osmium.MergeInputReader()
    reader.add_buffer(path.read_bytes(), layout)
    with osmium.SimpleWriter(scratch / "sorted.pbf") as writer:
        reader.apply(writer, simplify=False)
    return scratch / "sorted.pbf"


def _read_relations(file: osmium.io.File) -> Relations:
    relations = Relations()
    relation: Any
    for relation in osmium.FileProcessor(file, RELATION):
        kind = relation.tags.get("type")
        if kind not in (*_OUTLINED, "associatedStreet"):
            continue
        members = [(f"{m.type.upper()}{m.ref}", m.role) for m in relation.members]
        if kind in _OUTLINED:
            ways = [int(member[1:]) for member, _ in members if member[0] == "W"]
            relations.outlined.append((relation.id, _tags(relation), ways))
            relations.labels |= {f"R{relation.id}": m for m, role in members if role == "label"}
        else:
            street = [member for member, role in members if role == "street"]
            relations.streets |= {member: street for member, role in members if role == "house"}
    return relations


def _read_objects(file: osmium.io.File, relations: Relations) -> Iterator[OsmObject]:
    member_ways: dict[int, shapely.LineString | None]
    member_ways = {way: None for _, _, ways in relations.outlined for way in ways}
    untagged_nodes = osmium.filter.EmptyTagFilter()
    untagged_nodes.enable_for(NODE)
    factory = osmium.geom.WKBFactory()
    item: Any
    for item in osmium.FileProcessor(file, NODE | WAY).with_locations().with_filter(untagged_nodes):
        if item.is_node():
            if (at := item.location).valid():
                yield OsmObject(f"N{item.id}", _tags(item), shapely.points((at.lon, at.lat)))
        elif (item.tags or item.id in member_ways) and (line := _line(item, factory)) is not None:
            if item.id in member_ways:
                member_ways[item.id] = line
            if item.tags:
                yield OsmObject(f"W{item.id}", _tags(item), _filled(line))
    for number, tags, ways in relations.outlined:
        lines = [line for way in dict.fromkeys(ways) if (line := member_ways[way]) is not None]
        if lines and not (area := shapely.build_area(shapely.multilinestrings(lines))).is_empty:
            yield OsmObject(f"R{number}", tags, area)


def _tags(item: Any) -> dict[str, str]:
    # Stopping short of the end spares osmium a C++ exception, which would take most of the time.
    return dict(itertools.islice(item.tags, len(item.tags)))


def _line(way: Any, factory: osmium.geom.WKBFactory) -> shapely.LineString | None:
    try:
        return shapely.from_wkb(factory.create_linestring(way))
    except (RuntimeError, osmium.InvalidLocationError):
        # The edge of an extract cuts ways short.
        corners = [(node.lon, node.lat) for node in way.nodes if node.location.valid()]
        return shapely.linestrings(corners) if len(set(corners)) > 1 else None


def _filled(line: shapely.LineString) -> shapely.Geometry:
    if line.is_closed and len(corners := shapely.get_coordinates(line)) > 3:
        polygon = shapely.polygons(corners)
        return polygon if polygon.is_valid else line
    return line
