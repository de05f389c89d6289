"""Collecting what addresses are made from, in one pass over an extract."""

from array import array
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from replaymap.core import ranks
from replaymap.sources.osm.elements import Objects
from replaymap.sources.osm.features import Features, address_tags, postcodes_in
from replaymap.tabular.arrays import flags_of, values_of
from replaymap.tabular.cells import TEXT_MAP, Entries


class AddressCollector:
    """Holds the streets, the areas, the positions of postcodes and buildings' addresses."""

    def __init__(self) -> None:
        self.areas: list[pa.RecordBatch] = []
        self.streets: list[pa.RecordBatch] = []
        self.postcodes: dict[str, array[float]] = defaultdict(lambda: array("d"))
        """By postcode, a longitude and a latitude for each object that has it."""
        self._borrowers: list[pa.Array] = [pa.array([], pa.string())]
        self._lent: list[pa.Array] = [pa.array([], TEXT_MAP)]
        # Nodes come first in a file and are far fewer, so they are held and buildings are not.
        self._bare_ids, self._bare_points = pa.array([], pa.string()), np.empty(0, object)
        self._bare_tree = shapely.STRtree([])

    def collect(self, objects: Objects, features: Features) -> pa.RecordBatch:
        """Indexes a batch and its places. Returns those not now held in `areas` or `streets`."""
        self._add_postcodes(objects)
        is_part = features.is_named & (features.rank != ranks.POI)
        is_street = is_part & features.has_key("highway")
        is_area = is_part & ~is_street & (features.has_key("place") | (features.address_rank > 0))
        self.streets.append(features.rows.filter(is_street))
        self.areas.append(features.rows.filter(is_area))
        self._lend_addresses(features)
        return features.rows.filter(~(is_street | is_area))

    def borrowed(self) -> tuple[dict[str, int], pa.Array]:
        """For nodes with no address tags, those of the first building that each is in.

        By a node's id, there is its number in an array of tags.
        """
        ids = values_of(pa.concat_arrays(self._borrowers))
        numbers = dict(zip(reversed(ids), reversed(range(len(ids))), strict=True))
        return numbers, pa.concat_arrays(self._lent)

    def _add_postcodes(self, objects: Objects) -> None:
        codes = postcodes_in(Entries.of_maps(objects.tags), len(objects.ids))
        geometries = objects.geometries[flags_of(codes.is_valid())]
        positions, owners = shapely.get_coordinates(geometries, return_index=True)
        firsts = positions[owners.searchsorted(np.arange(len(geometries)))]
        distinct = pc.drop_null(codes).dictionary_encode()
        numbers = distinct.indices.to_numpy()
        groups = np.split(firsts[numbers.argsort(kind="stable")], np.bincount(numbers).cumsum())
        for code, group in zip(values_of(distinct.dictionary), groups[:-1], strict=True):
            self.postcodes[code].frombytes(group.tobytes())

    def _lend_addresses(self, features: Features) -> None:
        tags = address_tags(features.tags)
        has_tags = np.bincount(tags.rows, minlength=len(features)) > 0
        if (is_bare := features.is_point & (features.rank >= ranks.ADDRESS) & ~has_tags).any():
            self._bare_ids = pa.concat_arrays([self._bare_ids, features.rows["id"].filter(is_bare)])
            self._bare_points = np.append(self._bare_points, features.geometries[is_bare])
        if len(
            lenders := np.flatnonzero(features.is_area & (features.rank == ranks.POI) & has_tags)
        ):
            if len(self._bare_tree) < len(self._bare_points):
                self._bare_tree = shapely.STRtree(self._bare_points)
            buildings, nodes = self._bare_tree.query(features.geometries[lenders], "intersects")
            self._borrowers.append(self._bare_ids.take(nodes))
            self._lent.append(tags.maps(len(features)).take(lenders[buildings]))
