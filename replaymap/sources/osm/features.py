"""The objects of an extract that are places, as columns."""

import functools
from collections.abc import Sequence
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from replaymap.core import ranks
from replaymap.ndarrays import Ints, Mask
from replaymap.sources.osm import tags as osm_tags
from replaymap.sources.osm.elements import Geometries, Objects
from replaymap.sources.osm.geometry import wkb_of
from replaymap.tabular.arrays import flags_of, non_empty, per_distinct, per_distinct_row
from replaymap.tabular.cells import TEXT_MAP, Entries

_KIND: Final = {
    "key": pa.string(),
    "value": pa.string(),
    "rank": pa.int64(),
    "address_rank": pa.int64(),
}
SCHEMA: Final = pa.schema(
    _KIND
    | {"id": pa.string(), "names": TEXT_MAP, "tags": TEXT_MAP, "dimensions": pa.int32()}
    | {"lon": pa.float64(), "lat": pa.float64(), "wkb": pa.binary()}
)
"""A feature's `lon` and `lat` are those of its centre. A point has no `wkb`."""

_PART_AT_RANK: Final = {
    2: "country", 3: "region", 4: "state", 5: "state_district", 6: "county", 7: "municipality",
    8: "city", 9: "city_district", 10: "suburb", 11: "neighbourhood", 12: "city_block",
}  # fmt: skip


class Features:
    """A batch of the objects that `tags` classifies as places, with the columns of `SCHEMA`."""

    def __init__(self, rows: pa.RecordBatch) -> None:
        self.rows = rows
        self.rank, self.address_rank, self.lon, self.lat, dimensions = (
            rows[name].to_numpy() for name in ("rank", "address_rank", "lon", "lat", "dimensions")
        )
        self.is_point, self.is_area = dimensions == 0, dimensions == 2
        self.names, self.tags = Entries.of_maps(rows["names"]), Entries.of_maps(rows["tags"])

    @classmethod
    def joined(cls, batches: Sequence[pa.RecordBatch]) -> "Features":
        return cls(pa.concat_batches([pa.RecordBatch.from_pylist([], SCHEMA), *batches]))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, numbers: Ints) -> "Features":
        return Features(self.rows.take(numbers))

    def has_key(self, key: str) -> Mask:
        return flags_of(pc.equal(self.rows["key"], key))

    @property
    def is_named(self) -> Mask:
        return np.bincount(self.names.rows, minlength=len(self)) > 0

    @functools.cached_property
    def labels(self) -> pa.Array:
        """The name, or else the first of the others."""
        own = non_empty(self.names.under("name").column(len(self)))
        return pc.coalesce(own, self.names.under_least_key(len(self)))

    @functools.cached_property
    def centres(self) -> Geometries:
        return np.asarray(shapely.points(self.lon, self.lat))

    @functools.cached_property
    def geometries(self) -> Geometries:
        found: Geometries = shapely.from_wkb(self.rows["wkb"].to_numpy(zero_copy_only=False))
        found[self.is_point] = shapely.points(self.lon[self.is_point], self.lat[self.is_point])
        return found

    def own_parts(self) -> Entries:
        """How each named feature stands in an address: its name, and any code of its own."""
        count, rows = len(self), np.arange(len(self))
        place, linked, level = (
            self.tags.under(key).column(count) for key in ("place", "linked_place", "admin_level")
        )
        kinds = *(self.rows[name] for name in ("key", "value", "address_rank")), place, linked
        codes = self.names.under("ISO3166-2")
        levels = per_distinct(_code_part, level.take(codes.rows).fill_null(""), pa.string())
        return Entries.in_rows(
            Entries(rows, self.labels, per_distinct_row(_part, kinds, pa.string())),
            Entries(codes.rows, codes.values, levels),
        )


def features_of(objects: Objects) -> tuple[Mask, Features]:
    """Which objects are places, and their features."""
    dimensions, tags = shapely.get_dimensions(objects.geometries), Entries.of_maps(objects.tags)
    # A way or a relation that is a point comes from `out center`.
    is_centre = (dimensions == 0) & ~flags_of(pc.starts_with(objects.ids, "N"))
    columns = _deciding(tags).maps(len(dimensions)), pa.array(dimensions, mask=is_centre)
    kinds = per_distinct_row(_kind, columns, pa.struct(_KIND))
    is_place = flags_of(kinds.is_valid())
    (ids, maps, geometries), dimensions = objects.where(is_place), dimensions[is_place]
    key, value, rank, address_rank = kinds.filter(is_place).flatten()

    tags = Entries.of_maps(maps)
    is_house = flags_of(pc.and_(pc.equal(key, "place"), pc.equal(value, "house")))
    is_shown = ~is_house[tags.rows] | flags_of(pc.equal(tags.keys, "addr:housename"))
    names = tags.filter(tags.has_key(osm_tags.is_name) & is_shown)
    is_category = flags_of(pc.equal(tags.keys, key.take(tags.rows)))
    extra = tags.filter(tags.has_key(osm_tags.is_extra) & ~is_category)

    centres, is_line, is_area = geometries.copy(), dimensions == 1, dimensions == 2
    centres[is_line] = shapely.line_interpolate_point(geometries[is_line], 0.5, normalized=True)
    centres[is_area] = shapely.point_on_surface(geometries[is_area])
    outlines = wkb_of(np.where(dimensions, geometries, np.array(None)))
    described = key, value, rank, address_rank, ids, names.maps(len(ids)), extra.maps(len(ids))
    placed = dimensions, *shapely.get_coordinates(centres).T, outlines
    features = Features(pa.record_batch([*described, *placed], SCHEMA))
    features.geometries = geometries
    return is_place, features


def address_tags(tags: Entries) -> Entries:
    return tags.filter(pc.starts_with(tags.keys, "addr:"))


def postcodes_in(tags: Entries, count: int) -> pa.Array:
    """Each row's, or null."""
    keys = "addr:postcode", "postal_code"
    codes = pc.coalesce(*(non_empty(tags.under(key).column(count)) for key in keys))
    return pc.if_else(pc.match_substring_regex(codes, "[;,]"), None, codes)


def _deciding(tags: Entries) -> Entries:
    """What decides an object's kind. Thousands of houses or shops are the same in that."""
    has_value = tags.has_key(osm_tags.DECIDING_KEYS.__contains__)
    tags = Entries(tags.rows, pc.if_else(has_value, tags.values, ""), tags.keys)
    return tags.filter(has_value | tags.has_key(osm_tags.decides_by_presence))


def _kind(pairs: list[tuple[str, str]], dimensions: int | None) -> tuple[str, str, int, int] | None:
    if not (category := osm_tags.category_of(tags := dict(pairs))):
        return None
    key, value = category
    if dimensions is None:  # It is ranked as what it stands for.
        dimensions = 1 if key in ("highway", "waterway") else 2
    is_paving = key == "highway" and dimensions == 2 and tags.get("area") == "yes"
    if (key == "boundary" and dimensions < 2) or (is_paving and not osm_tags.names_in(tags)):
        return None
    return key, value, *osm_tags.ranks_of(key, value, tags, dimensions=dimensions)


def _part(key: str, value: str, address_rank: int, place: str | None, linked: str | None) -> str:
    """A feature's key in an address."""
    if address_rank >= ranks.STREET:
        return "road" if address_rank < ranks.ADDRESS else key
    if place := place or linked:
        return place
    if value == "administrative":
        return _PART_AT_RANK.get(address_rank // 2, value)
    return key if value == "yes" else value


def _code_part(level: str) -> str:
    return f"ISO3166-2-lvl{osm_tags.admin_level({'admin_level': level})}"
