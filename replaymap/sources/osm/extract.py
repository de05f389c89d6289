"""OpenStreetMap extracts as places and shapes."""

import operator
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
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
from replaymap.sources.osm.addresses import AddressResolver
from replaymap.sources.osm.elements import BATCH, Objects
from replaymap.sources.osm.features import Address, AddressCollector, OsmPlace, own_parts
from replaymap.sources.osm.geometry import boxes_of
from replaymap.sources.osm.shapes import shapes_of

_Description = tuple[str, str, dict[str, str], dict[str, str], int, int]
_SPOOLED = operator.attrgetter("id", "key", "value", "names", "tags", "rank", "address_rank")
# Tags that `Place.address` takes over.
_ADDRESS_TAGS = ("addr:housenumber", "addr:street", "addr:postcode", "addr:country", "addr:place")


def read_osm(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Record]:
    """The places and shapes in a PBF, XML or JSON file, with the origin `osm`.

    Streets and areas stay in memory. Other places are spooled to disk until those are all known.
    """
    left_out: Counter[str] = Counter()
    with tempfile.TemporaryFile() as spool:
        with osm_objects.opened(path, left_out, options) as (relations, batches):
            collector, is_empty = AddressCollector(relations), True
            for objects in batches:
                yield from (shapes := shapes_of(objects))
                _spool(spool, collector.collect(objects, features := _features(objects)))
                used = len({row.id for row in shapes}.union(row.id for row in features))
                left_out["whose tags make neither a place nor a shape"] += len(objects.ids) - used
                is_empty &= not used
        if is_empty:
            raise InputError(
                f"{path} holds no OpenStreetMap place or shape ({described(left_out) or 'no tags'})"
                ". In Overpass, end the query with `out geom` or `out center`"
            )
        report_left_out(path, left_out)
        resolver = AddressResolver(collector)
        held = [*resolver.areas, *collector.streets]
        for start in range(0, len(held), BATCH):
            features = held[start : start + BATCH]
            yield from _places(features, _wkb_of(features), resolver)
        for features, outlines in _unspooled(spool):
            yield from _places(features, outlines, resolver)


def _features(objects: Objects) -> list[OsmPlace]:
    dimensions = shapely.get_dimensions(objects.geometries)
    # A way or a relation that is a point comes from `out center`.
    kinds = (
        n or (0 if at[0] == "N" else None)
        for at, n in zip(objects.ids, dimensions.tolist(), strict=True)
    )
    described = objects.per_distinct(_described, kinds)
    is_place = np.fromiter(map(bool, described), np.bool_)
    (ids, _, geometries), dimensions = objects.where(is_place), dimensions[is_place]
    centres, is_line, is_area = geometries.copy(), dimensions == 1, dimensions == 2
    centres[is_line] = shapely.line_interpolate_point(geometries[is_line], 0.5, normalized=True)
    centres[is_area] = shapely.point_on_surface(geometries[is_area])
    rows = zip(ids, filter(None, described), geometries, centres, strict=True)
    return [
        OsmPlace(osm_id, *fields, geometry, centre) for osm_id, fields, geometry, centre in rows
    ]


def _described(tags: dict[str, str], dimensions: int | None) -> _Description | None:
    if not (category := osm_tags.category_of(tags)):
        return None
    key, value = category
    if dimensions is None:  # It is ranked as what it stands for.
        dimensions = 1 if key in ("highway", "waterway") else 2
    names = osm_tags.names_in(tags)
    if (key == "boundary" and dimensions < 2) or (
        key == "highway" and dimensions == 2 and tags.get("area") == "yes" and not names
    ):
        return None
    if category == ("place", "house"):
        names = {key: name for key, name in names.items() if key == "addr:housename"}
    both_ranks = osm_tags.ranks_of(key, value, tags, dimensions=dimensions)
    return key, value, names, osm_tags.extra_tags(tags, key), *both_ranks


def _wkb_of(features: list[OsmPlace]) -> list[bytes | None]:
    """None for a point."""
    geometries = np.array([None if one.is_point else one.geometry for one in features], object)
    return list(shapely.to_wkb(geometries, byte_order=1))


def _spool(file: IO[bytes], features: list[OsmPlace]) -> None:
    if features:
        centres = shapely.get_coordinates([one.centre for one in features]).tobytes()
        encoded = msgspec.msgpack.encode(
            (list(map(_SPOOLED, features)), _wkb_of(features), centres)
        )
        file.write(len(encoded).to_bytes(4) + encoded)


def _unspooled(file: IO[bytes]) -> Iterator[tuple[list[OsmPlace], list[bytes | None]]]:
    file.seek(0)
    while size := int.from_bytes(file.read(4)):
        described, outlines, lons_and_lats = msgspec.msgpack.decode(file.read(size))
        centres = shapely.points(np.frombuffer(lons_and_lats).reshape(-1, 2))
        geometries = shapely.from_wkb(np.array(outlines, object))
        geometries = np.where(shapely.is_missing(geometries), centres, geometries)
        rows = zip(described, geometries, centres, strict=True)
        yield [OsmPlace(*fields, *placed) for fields, *placed in rows], outlines


def _places(
    features: list[OsmPlace], outlines: list[bytes | None], resolver: AddressResolver
) -> Iterator[Place]:
    # To OpenStreetMap's precision. Halves go up, as in PostGIS, so that no place seems to move.
    centres = np.floor(shapely.get_coordinates([one.centre for one in features]) * 1e7 + 0.5) / 1e7
    boxes = boxes_of(np.array([one.geometry for one in features], object))
    return map(_place, features, resolver.addresses(features), centres.tolist(), boxes, outlines)


def _place(
    feature: OsmPlace, parts: Address, centre: list[float], box: Box, wkb: bytes | None
) -> Place:
    is_own_part = (
        feature.names
        and (feature.rank < ranks.STREET or feature.key == "highway")
        and feature.rank < ranks.ADDRESS
    )
    listed, line = own_parts(feature) + parts if is_own_part else parts, ""
    if len(address := dict(listed)) < len(listed):
        address.update(reversed(listed))  # Of two parts with one key, the first counts.
        # The line is needed only where it has more than `address` can hold.
        if any(address[key] != text for key, text in parts):
            line = ", ".join(display_parts(parts))
    if type(feature.geometry) is shapely.MultiPolygon:  # It may lie across the antimeridian.
        box = enclosing(boxes_of(shapely.get_parts(feature.geometry)))
    names = dict(feature.names)
    return Place(
        "osm",
        feature.id,
        name=names.pop("name", ""),
        lat=centre[1],
        lon=centre[0],
        category=f"{feature.key}={feature.value}",
        names=names,
        address=address,
        address_line=line,
        rank=feature.rank,
        importance=ranks.importance_at(feature.rank),
        tags={
            key: text
            for key, text in feature.tags.items()
            if not (key in _ADDRESS_TAGS or (key.startswith("addr:") and text in address.values()))
        },
        extent=box if wkb else None,
        # Only reverse geocoding reads outlines, and it never answers with a park or a river.
        geometry=wkb if wkb and feature.address_rank else b"",
    )
