"""OpenStreetMap extracts as places and shapes."""

import tempfile
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from replaymap.core import ranks
from replaymap.core.imagery import Shape
from replaymap.core.records import Place, Record
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.extent import enclosing
from replaymap.geo.point import Box
from replaymap.providers.nominatim.writing import is_displayed
from replaymap.snapshot.batches import conformed, records_of
from replaymap.sources.left_out import described, report_left_out
from replaymap.sources.osm import objects as osm_objects
from replaymap.sources.osm.addresses import AddressResolver
from replaymap.sources.osm.collector import AddressCollector
from replaymap.sources.osm.features import SCHEMA, Features, features_of
from replaymap.sources.osm.geometry import extents_of
from replaymap.sources.osm.shapes import shapes_of
from replaymap.tabular.arrays import among, flags_of, per_distinct
from replaymap.tabular.cells import Entries

# Tags that `Place.address` takes over.
_ADDRESS_TAGS = ("addr:housenumber", "addr:street", "addr:postcode", "addr:country", "addr:place")

Batch = tuple[type[Record], pa.RecordBatch]


def read_osm(path: Path) -> Iterator[Record]:
    """The places and shapes in a PBF, XML or JSON file, with the origin `osm`."""
    for kind, batch in read_batches(path):
        yield from records_of(kind, batch)


def read_batches(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Batch]:
    """As `read_osm`, in Arrow batches.

    Streets and areas stay in memory. Other places are spooled to disk until those are all known.
    """
    with tempfile.TemporaryFile() as spool:
        with pa.ipc.new_stream(spool, SCHEMA) as writer:
            resolver = yield from _shapes(path, options, writer)
        yield from (_places(features, parts) for features, parts in resolver.held() if features)
        spool.seek(0)
        for features in filter(None, map(Features, pa.ipc.open_stream(spool))):
            yield _places(features, resolver.addresses(features))


def _shapes(
    path: Path, options: ReadOptions, spool: pa.RecordBatchStreamWriter
) -> Generator[Batch, None, AddressResolver]:
    """The first pass, which also collects what the second needs."""
    left_out: Counter[str] = Counter()
    collector, is_empty = AddressCollector(), True
    with osm_objects.opened(path, left_out, options) as (relations, batches):
        for objects in batches:
            (is_shape, shapes), (is_place, features) = shapes_of(objects), features_of(objects)
            if len(shapes):
                yield Shape, shapes
            spool.write_batch(collector.collect(objects, features))
            is_used = is_shape | is_place
            left_out["whose tags make neither a place nor a shape"] += int((~is_used).sum())
            is_empty &= not is_used.any()
    if is_empty:
        raise InputError(
            f"{path} holds no OpenStreetMap place or shape ({described(left_out) or 'no tags'})"
            ". In Overpass, end the query with `out geom` or `out center`"
        )
    report_left_out(path, left_out)
    return AddressResolver(collector, relations)


def _places(features: Features, parts: Entries) -> Batch:
    rows, count, names = features.rows, len(features), features.names
    address, lines = _address_and_lines(features, parts)
    # To OpenStreetMap's precision. Halves go up, as in PostGIS, so that no place seems to move.
    lon, lat = np.floor(np.array((features.lon, features.lat)) * 1e7 + 0.5) / 1e7
    columns = {
        "origin": pa.repeat("osm", count),
        "id": rows["id"],
        "name": names.under("name").column(count),
        "lat": lat,
        "lon": lon,
        "category": pc.binary_join_element_wise(rows["key"], rows["value"], "="),
        "names": names.filter(pc.not_equal(names.keys, "name")).maps(count),
        "address": address.maps(count),
        "address_line": lines,
        "rank": rows["rank"],
        "importance": per_distinct(ranks.importance_at, rows["rank"], pa.float64()),
        "tags": _further_tags(features.tags, address).maps(count),
        "extent": _extents(features),
        # Only reverse geocoding reads outlines, and it never answers with a park or a river.
        "geometry": pc.if_else(features.address_rank > 0, rows["wkb"], None),
    }
    return Place, conformed(Place, pa.record_batch(columns))


def _address_and_lines(features: Features, parts: Entries) -> tuple[Entries, pa.Array]:
    """A street or an area is the first part of its own address."""
    is_large = (features.rank < ranks.STREET) | features.has_key("highway")
    own = np.flatnonzero(features.is_named & is_large & (features.rank < ranks.ADDRESS))
    own_parts = features.take(own).own_parts()
    listed = Entries.chained(own_parts.moved_to(own), parts)
    # Of two parts with one key, the first counts. The line is needed only if that hides something.
    firsts = listed.firsts()
    is_hidden = flags_of(pc.not_equal(listed.values, listed.values.take(firsts)))
    needs_line = np.isin(parts.rows, parts.rows[is_hidden[len(own_parts) :]])
    shown = parts.filter(needs_line & parts.has_key(is_displayed)).maps(len(features))
    lines = pc.binary_join(pa.ListArray.from_arrays(shown.offsets, shown.items), ", ")
    return Entries.in_rows(listed.filter(firsts == np.arange(len(listed)))), lines


def _further_tags(tags: Entries, address: Entries) -> Entries:
    """Without the address tags that say what the address does."""
    tags = tags.filter(~among(tags.keys, _ADDRESS_TAGS))
    is_address = flags_of(pc.starts_with(tags.keys, "addr:"))
    address = address.filter(np.isin(address.rows, tags.rows[is_address]))
    both = Entries.chained(address, tags.filter(is_address))
    is_repeat = Entries(both.rows, both.keys, both.values).firsts()[len(address) :] < len(address)
    is_address[is_address] = is_repeat
    return tags.filter(~is_address)


def _extents(features: Features) -> pa.Array:
    geometries = features.geometries
    bounds = shapely.bounds(geometries)
    # One of several parts may lie across the antimeridian.
    for at in np.flatnonzero(shapely.get_type_id(geometries) == shapely.GeometryType.MULTIPOLYGON):
        west, south, east, north = shapely.bounds(shapely.get_parts(geometries[at])).T.tolist()
        bounds[at] = enclosing(map(Box, south, west, north, east)).edges
    return extents_of(bounds, features.is_point)
