"""OpenStreetMap extracts as places and shapes."""

import itertools
import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec
import shapely

from replaymap.core import ranks
from replaymap.core.records import Place, Record
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.extent import enclosing
from replaymap.geo.point import Box
from replaymap.providers.nominatim.writing import display_parts
from replaymap.sources.left_out import described, report_left_out
from replaymap.sources.osm import objects as osm_objects
from replaymap.sources.osm import tags as osm_tags
from replaymap.sources.osm.addresses import AddressCollector, AddressResolver, OsmPlace, own_parts
from replaymap.sources.osm.shapes import shape_of

_DIMENSIONS = {shapely.Point: 0, shapely.LineString: 1}
# Tags that `Place.address` takes over.
_ADDRESS_TAGS = ("addr:housenumber", "addr:street", "addr:postcode", "addr:country", "addr:place")


def read_osm(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Record]:
    """The places and shapes in a PBF, XML or JSON file, with the origin `osm`.

    Streets and areas stay in memory. Other places are spooled to disk until those are all known.
    """
    left_out: Counter[str] = Counter()
    with tempfile.TemporaryFile() as spool:
        with osm_objects.opened(path, left_out, options) as (relations, objects):
            collector, is_empty = AddressCollector(relations), True
            for item in objects:
                if shape := shape_of(*item):
                    yield shape
                collector.add_postcode(item.tags, item.geometry)
                if (feature := _feature(*item)) and not collector.collect(feature):
                    _spool(spool, feature)
                if shape or feature:
                    is_empty = False
                else:
                    left_out["whose tags make neither a place nor a shape"] += 1
        if is_empty:
            raise InputError(
                f"{path} holds no OpenStreetMap place or shape ({described(left_out) or 'no tags'})"
                ". In Overpass, end the query with `out geom` or `out center`"
            )
        report_left_out(path, left_out)
        resolver = AddressResolver(collector)
        for feature in itertools.chain(resolver.areas, collector.streets, _unspooled(spool)):
            yield _place(feature, resolver)


def _feature(osm_id: str, tags: dict[str, str], geometry: shapely.Geometry) -> OsmPlace | None:
    if not (category := osm_tags.category_of(tags)):
        return None
    key, value = category
    dimensions = _DIMENSIONS.get(type(geometry), 2)
    if not dimensions and osm_id[0] != "N":  # From `out center`: rank it as what it stands for.
        dimensions = 1 if key in ("highway", "waterway") else 2
    names = osm_tags.names_in(tags)
    if (key == "boundary" and dimensions < 2) or (
        key == "highway" and dimensions == 2 and tags.get("area") == "yes" and not names
    ):
        return None
    if category == ("place", "house"):
        names = {key: name for key, name in names.items() if key == "addr:housename"}
    if isinstance(geometry, shapely.LineString):
        centre = shapely.line_interpolate_point(geometry, 0.5, normalized=True)
    else:
        centre = shapely.point_on_surface(geometry) if dimensions else geometry
    both_ranks = osm_tags.ranks_of(key, value, tags, dimensions=dimensions)
    extras = osm_tags.extra_tags(tags, key)
    return OsmPlace(osm_id, key, value, names, extras, geometry, centre, *both_ranks)


def _spool(file: IO[bytes], feature: OsmPlace) -> None:
    fields = feature.id, feature.key, feature.value, feature.names, feature.tags
    centre = shapely.get_coordinates(feature.centre)[0].tolist()
    wkb = b"" if feature.is_point else shapely.to_wkb(feature.geometry)
    encoded = msgspec.msgpack.encode((fields, wkb, centre, feature.rank, feature.address_rank))
    file.write(len(encoded).to_bytes(4) + encoded)


def _unspooled(file: IO[bytes]) -> Iterator[OsmPlace]:
    file.seek(0)
    while size := int.from_bytes(file.read(4)):
        fields, wkb, lon_lat, rank, address_rank = msgspec.msgpack.decode(file.read(size))
        osm_id, key, value, names, tags = fields
        centre = shapely.points(lon_lat)
        geometry = shapely.from_wkb(wkb) if wkb else centre
        yield OsmPlace(osm_id, key, value, names, tags, geometry, centre, rank, address_rank)


def _place(feature: OsmPlace, resolver: AddressResolver) -> Place:
    parts = resolver.address(feature)
    is_own_part = (
        feature.names
        and (feature.rank < ranks.STREET or feature.key == "highway")
        and feature.rank < ranks.ADDRESS
    )
    address: dict[str, str] = {}
    for key, text in (own_parts(feature) if is_own_part else []) + parts:
        address.setdefault(key, text)
    names = dict(feature.names)
    lon, lat = shapely.get_coordinates(feature.centre)[0].tolist()
    # Only reverse geocoding reads outlines, and it never answers with a park or a river.
    is_outlined = feature.address_rank and not feature.is_point
    return Place(
        "osm",
        feature.id,
        name=names.pop("name", ""),
        lat=_rounded(lat),
        lon=_rounded(lon),
        category=f"{feature.key}={feature.value}",
        names=names,
        address=address,
        # The line is needed only where it has more than `address` can hold.
        address_line=""
        if all(address[k] == v for k, v in parts)
        else ", ".join(display_parts(parts)),
        rank=feature.rank,
        importance=ranks.importance_at(feature.rank),
        tags={
            key: text
            for key, text in feature.tags.items()
            if not (key in _ADDRESS_TAGS or (key.startswith("addr:") and text in address.values()))
        },
        extent=None if feature.is_point else _extent(feature.geometry),
        geometry=shapely.to_wkb(feature.geometry, byte_order=1) if is_outlined else b"",
    )


def _rounded(degrees: float) -> float:
    """To OpenStreetMap's precision. Halves go up, as in PostGIS, so that no place seems to move."""
    return math.floor(degrees * 1e7 + 0.5) / 1e7


def _extent(geometry: shapely.Geometry) -> Box:
    parts = geometry.geoms if isinstance(geometry, shapely.MultiPolygon) else [geometry]
    return enclosing(
        Box(south, west, north, east) for west, south, east, north in (p.bounds for p in parts)
    )
