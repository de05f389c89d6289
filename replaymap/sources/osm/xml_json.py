"""OpenStreetMap's XML and JSON, as its API, Overpass, JOSM and Osmosis write them.

osmium reads neither JSON, nor Overpass's `out geom` and `out center`, nor JOSM's edits. Elements
may come in any order and more than once, so a file is held in memory.
"""

import bz2
import gzip
import hashlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final
from xml.parsers import expat

import msgspec
import shapely

from replaymap.errors import InputError
from replaymap.files import ReadOptions, check_expansion, sha256_of
from replaymap.sources.documents import MAX_NESTING, read_json
from replaymap.sources.osm.elements import Element, Objects, as_objects
from replaymap.tabular import format_suffix

MAX_XML_BYTES: Final = 2 * 2**30

_CHUNK_BYTES: Final = 4 * 2**20
_KINDS: Final = ("node", "way", "relation")
_ATTRIBUTES: Final = ("lat", "lon", "version", "visible", "action")
# Above every real id, and below those that simulated Nominatim replies give other origins.
_FIRST_NEW_ID: Final = 10**13


class _Position(msgspec.Struct, gc=False):
    lat: float = math.nan
    lon: float = math.nan

    @property
    def lon_lat(self) -> tuple[float, float] | None:
        """At OpenStreetMap's precision, or None if there is no valid position."""
        is_valid = abs(self.lat) <= 90 and abs(self.lon) <= 180
        return (round(self.lon, 7), round(self.lat, 7)) if is_valid else None


class _Bounds(msgspec.Struct, gc=False):
    minlat: float
    minlon: float
    maxlat: float
    maxlon: float


class _Member(msgspec.Struct, gc=False):
    type: str
    ref: int
    role: str = ""
    geometry: list[_Position | None] = []


class _Item(_Position):
    """An element in the layout of Overpass's JSON."""

    type: str = ""
    id: int = 0
    version: int = 0
    visible: bool = True
    action: str = ""
    tags: dict[str, str] | None = None
    nodes: list[int] | None = None
    geometry: list[_Position | None] | None = None
    members: list[_Member] | None = None
    center: _Position | None = None
    bounds: _Bounds | None = None


class _Response(msgspec.Struct):
    elements: list[_Item]
    remark: str = ""


class XmlJsonReader:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        if format_suffix(path) == ".json":
            response = read_json(path, _Response, "Overpass's JSON", options)
        else:
            response = _XmlParser().parse(path)
        if "error" in response.remark:
            cause = " ".join(response.remark.split())[:200]
            raise InputError(f"{path} is incomplete: download it again. The server said: {cause}")
        self._items: dict[str, dict[int, _Item]] = {kind: {} for kind in _KINDS}
        for item in response.elements:
            # Other types, such as Overpass's `count` and `area`, are no part of the map.
            if (items := self._items.get(item.type)) is not None:
                items[item.id] = _merged(items[item.id], item) if item.id in items else item
        self.deleted = 0
        for items in self._items.values():
            for item in [it for it in items.values() if it.action == "delete" or not it.visible]:
                self.deleted += 1
                del items[item.id]
        for relation in self._items["relation"].values():
            for member in relation.members or ():
                if member.type == "way" and member.geometry:
                    way = self._items["way"].setdefault(member.ref, _Item(id=member.ref))
                    way.geometry = way.geometry or member.geometry
        self._file_hash = sha256_of(path)

    def relations(self) -> Iterator[Element]:
        for number, item in sorted(self._items["relation"].items()):
            members = [(self._id(m.type, m.ref), m.role) for m in item.members or ()]
            yield Element(self._id("relation", number), item.tags or {}, _centre(item), members)

    def nodes_and_ways(self) -> Iterator[Objects]:
        """The nodes that have tags, and then all ways."""
        return as_objects(self._nodes_and_ways())

    def _nodes_and_ways(self) -> Iterator[Element]:
        for number, item in sorted(self._items["node"].items()):
            if item.tags:
                yield Element(self._id("node", number), item.tags, _point(item))
        for number, item in sorted(self._items["way"].items()):
            yield Element(self._id("way", number), item.tags or {}, self._way_geometry(item))

    def _way_geometry(self, way: _Item) -> shapely.Geometry | None:
        nodes = way.geometry or [self._items["node"].get(ref) for ref in way.nodes or ()]
        known = [lon_lat for node in nodes if node and (lon_lat := node.lon_lat)]
        corners = [lon_lat for lon_lat, _ in itertools.groupby(known)]
        line = shapely.linestrings(corners) if len(corners) > 1 else None
        # Without `out geom`, the few nodes that are known may be only those that matched too.
        return line if line and (way.geometry or len(known) == len(nodes)) else _centre(way) or line

    def _id(self, kind: str, number: int) -> str:
        if number < 0:  # An editor's new objects count from -1 in every file, so they would clash.
            digest = hashlib.sha256(f"{self._file_hash}{number}".encode()).digest()
            number = _FIRST_NEW_ID + int.from_bytes(digest) % _FIRST_NEW_ID
        return f"{kind[:1].upper()}{number}"


def _merged(old: _Item, new: _Item) -> _Item:
    """The later version. Overpass repeats one version with fewer fields, as in `out skel`."""
    if old.version and new.version and old.version != new.version:
        return max(old, new, key=lambda item: item.version)
    fields = msgspec.structs.asdict(new).items()
    return msgspec.structs.replace(old, **{k: v for k, v in fields if v and v is not math.nan})


def _point(position: _Position | None) -> shapely.Point | None:
    return shapely.points(lon_lat) if position and (lon_lat := position.lon_lat) else None


def _centre(item: _Item) -> shapely.Point | None:
    if (box := item.bounds) and not item.center:
        return _point(_Position((box.minlat + box.maxlat) / 2, (box.minlon + box.maxlon) / 2))
    return _point(item.center)


class _XmlParser:
    """Turns XML into the layout of the JSON."""

    def __init__(self) -> None:
        self._response = _Response([])
        self._open: list[str] = []
        self._fields: dict[str, Any] = {}
        self._expat = expat.ParserCreate()
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end

    def parse(self, path: Path) -> _Response:
        opener: Any = {".gz": gzip.open, ".bz2": bz2.open}.get(path.suffix.lower(), open)
        file_bytes = path.stat().st_size
        with opener(path, "rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                check_expansion(path, file.tell(), file_bytes)
                if max(file.tell(), file_bytes) > MAX_XML_BYTES:
                    limit = f"{MAX_XML_BYTES >> 30} GB"
                    raise InputError(f"{path} is over {limit} of XML: convert it to PBF")
                self._feed(chunk)
        self._feed(b"")
        return self._response

    def _feed(self, chunk: bytes) -> None:
        try:
            self._expat.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            is_cut = self._open and not chunk
            raise ValueError("it is cut off: download it again" if is_cut else error) from None
        except (LookupError, msgspec.ValidationError) as error:
            cause = f"no attribute {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"line {self._expat.CurrentLineNumber}: {cause}") from None

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._open.append(name)
        fields = self._fields
        match self._open:
            case ["osm", "node" | "way" | "relation"]:
                self._fields = {"type": name, "id": attributes["id"]}
                self._fields |= {key: attributes[key] for key in _ATTRIBUTES if key in attributes}
            case [_, _, "tag"]:
                fields.setdefault("tags", {})[attributes["k"]] = attributes["v"]
            case [_, "way", "nd"]:
                fields.setdefault("nodes", []).append(attributes.get("ref", 0))
                if "lat" in attributes:
                    fields.setdefault("geometry", []).append(attributes)
            case [_, "relation", "member"]:
                fields.setdefault("members", []).append({**attributes, "geometry": []})
            case [_, "relation", "member", "nd"]:
                fields["members"][-1]["geometry"].append(attributes)
            case [_, "way" | "relation", "center" | "bounds"]:
                fields[name] = attributes
            case [_, "remark" | "error"]:
                self._note("error: " if name == "error" else " ")
                self._expat.CharacterDataHandler = self._note
            case [root] if root != "osm":
                raise ValueError(f"it starts with <{root[:40]}>, not <osm>")
            case _ if len(self._open) > MAX_NESTING:
                raise ValueError(f"it is nested over {MAX_NESTING} deep")

    def _end(self, name: str) -> None:
        self._open.pop()
        if len(self._open) == 1:
            if name in _KINDS:
                self._response.elements.append(msgspec.convert(self._fields, _Item, strict=False))
            else:
                self._expat.CharacterDataHandler = None

    def _note(self, text: str) -> None:
        self._response.remark = (self._response.remark + text)[:10_000]
