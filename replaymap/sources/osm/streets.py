"""Finding the street that a house or a shop is on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from replaymap.geo.hilbert import hilbert_order
from replaymap.ndarrays import Ints, Mask, are_in
from replaymap.sources.osm.elements import Geometries
from replaymap.sources.osm.features import Features
from replaymap.sources.osm.geometry import NearestIndex
from replaymap.tabular.arrays import distinct_rows, values_of
from replaymap.text.spellings import Words, spellings

_STREET_REACH_DEG = 0.015
_ANY_ROAD_REACH_DEG = 0.05


class Streets:
    """A street is made of pieces, which are numbered as in `features`."""

    def __init__(self, pieces: Features, associated: dict[str, list[str]]) -> None:
        """`associated` has, by house, the ways of its street."""
        # Of the streets that touch a building, Nominatim takes the first along a Hilbert curve.
        west, south, east, north = shapely.bounds(pieces.geometries).T
        order = hilbert_order((south + north) / 2, (west + east) / 2).argsort(kind="stable")
        self.features = pieces.take(order)
        self._index, self._associated = NearestIndex(pieces.geometries[order]), associated
        members = {way for ways in associated.values() for way in ways}
        ids = values_of(self.features.rows["id"]) if members else []
        self._numbers = {way: number for number, way in enumerate(ids) if way in members}
        # Pieces with the same names have the same number here.
        firsts, self._namings = distinct_rows([self.features.rows["names"]])
        self._named: dict[Words, list[int]] = defaultdict(list)
        names = self.features.take(firsts).names
        for naming, name in zip(names.rows.tolist(), values_of(names.values), strict=True):
            for spelling in spellings(name):
                self._named[spelling].append(naming)

    def nearest(self, ids: pa.Array, geometries: Geometries, names: pa.Array) -> Ints:
        """The nearest piece of the street that a relation or a name gives, or of any, or -1."""
        outlines = shapely.envelope(geometries)
        chosen: Ints = np.full(len(ids), -1)
        is_associated = np.zeros(len(ids), np.bool_)
        if self._numbers:
            listed = [self._pieces_of(house) for house in values_of(ids)]
            is_associated = np.fromiter(map(bool, listed), np.bool_)
            own, every = np.arange(len(ids)), np.arange(len(self.features))
            chosen = self._nearest_listed(outlines, own, listed, every)
        distinct = pc.if_else(is_associated, "", names.fill_null("")).dictionary_encode()
        listed = list(map(self._namings_of, values_of(distinct.dictionary)))
        by_name = self._nearest_listed(outlines, distinct.indices.to_numpy(), listed, self._namings)
        chosen = np.maximum(chosen, by_name)
        chosen[chosen < 0] = self._index.nearest(outlines[chosen < 0], _ANY_ROAD_REACH_DEG)[0]
        return chosen

    def _pieces_of(self, house: str) -> list[int]:
        return [
            self._numbers[way] for way in self._associated.get(house, ()) if way in self._numbers
        ]

    def _namings_of(self, name: str) -> list[int]:
        return [naming for words in spellings(name) for naming in self._named.get(words, ())]

    def _nearest_listed(
        self, outlines: Geometries, groups: Ints, listed: Sequence[Iterable[int]], labels: Ints
    ) -> Ints:
        """For each outline, the nearest piece whose label is listed for the outline's group."""
        pairs = (group << 32 | label for group, own in enumerate(listed) for label in own)
        allowed = np.unique(np.fromiter(pairs, np.int64))
        wanted = np.flatnonzero(np.isin(groups, allowed >> 32))
        shifted = groups[wanted].astype(np.int64) << 32

        def allows(own: Ints, pieces: Ints) -> Mask:
            return are_in(shifted[own] | labels[pieces], allowed)

        chosen = np.full(len(outlines), -1)
        first, distances = self._index.nearest(outlines[wanted], _STREET_REACH_DEG, allows)
        chosen[wanted] = np.where(distances < _STREET_REACH_DEG, first, -1)
        return chosen
