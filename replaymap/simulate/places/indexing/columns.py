"""A batch of places, and the terms by which any search can filter them."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replaymap.core import ranks
from replaymap.geo import gazetteer
from replaymap.ndarrays import Ints, Mask
from replaymap.simulate.places import filters
from replaymap.simulate.postings import term
from replaymap.tabular.arrays import flags_of, non_empty
from replaymap.tabular.cells import Cells, Entries

TERM = pa.uint64()

_ADDRESS_CATEGORY = "^(highway|place|boundary|landuse|railway)="


class PlaceColumns:
    def __init__(self, batch: pa.RecordBatch) -> None:
        self.batch, self.count = batch, len(batch)
        self.name, self.category = Cells.of(batch["name"]), Cells.of(batch["category"])
        self.address_line = Cells.of(batch["address_line"])
        self.names, self.address, self.tags = (
            Entries.of_maps(batch[name]) for name in ("names", "address", "tags")
        )
        self.lat, self.lon = (batch[axis].to_numpy(zero_copy_only=False) for axis in ("lat", "lon"))
        rank = batch["rank"].fill_null(0).to_numpy()
        self.effective_rank = np.where(rank, rank, ranks.POI)

    @functools.cached_property
    def label(self) -> pa.Array:
        first = self.names.under_least_key(self.count)
        return pc.coalesce(non_empty(self.batch["name"]), first, "")

    @functools.cached_property
    def road(self) -> pa.Array:
        return self.address.under("road").column(self.count).fill_null("")

    def has(self, cells: Cells) -> Mask:
        """For each place, whether it has any of some cells."""
        found = np.zeros(self.count, np.bool_)
        found[cells.rows] = True
        return found

    def category_matches(self, pattern: str) -> Mask:
        encoded = self.batch["category"].dictionary_encode()
        return flags_of(pc.match_substring_regex(encoded.dictionary, pattern).take(encoded.indices))


def filter_terms(places: PlaceColumns) -> list[Cells]:
    is_address = places.category_matches(_ADDRESS_CATEGORY) & (
        places.effective_rank < ranks.ADDRESS
    )
    is_poi = flags_of(pc.not_equal(places.label, "")) & ~is_address
    codes = places.address.under("country_code")
    codes = codes.where(pc.not_equal(codes.values, ""))
    lacks_code = np.flatnonzero(~places.has(codes) & ~np.isnan(places.lat + places.lon))
    lats, lons = (
        np.array([round(degrees, 1) for degrees in axis[lacks_code].tolist()])
        for axis in (places.lat, places.lon)
    )
    nearest = Cells(lacks_code, pa.array(gazetteer.nearest_countries(lats, lons), pa.string()))
    return [
        places.category.flat_map(_category_terms, TERM),
        _each(places.tags.under(*filters.NOTABLE_TAGS).rows, filters.NOTABLE),
        _each(np.flatnonzero(is_poi), term(filters.CATEGORY, filters.ANY_POI)),
        Cells.joined(codes, nearest).map(lambda code: term(filters.COUNTRY, code.lower()), TERM),
    ]


def _each(rows: Ints, value: int) -> Cells:
    return Cells(rows, pa.array(np.full(len(rows), value, np.uint64)))


def _category_terms(category: str) -> list[int]:
    return [term(filters.CATEGORY, text) for text in (category, category.partition("=")[0]) if text]
