"""Computing each place's address by Nominatim's rules.

A shop or house takes the address of its street. Distances are in plain degrees, as in Nominatim.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replaymap.core import ranks
from replaymap.geo import gazetteer
from replaymap.ndarrays import Ints
from replaymap.sources.osm.areas import Areas, Countries, Parents
from replaymap.sources.osm.collector import AddressCollector
from replaymap.sources.osm.elements import BATCH
from replaymap.sources.osm.features import Features, address_tags, postcodes_in
from replaymap.sources.osm.linking import linked
from replaymap.sources.osm.objects import Relations
from replaymap.sources.osm.postcodes import Postcodes
from replaymap.sources.osm.streets import Streets
from replaymap.tabular.arrays import flags_of, per_distinct, values_of
from replaymap.tabular.cells import Entries


class AddressResolver:
    """Finds a place's street, enclosing areas, postcode and country, with R-trees."""

    def __init__(self, collector: AddressCollector, relations: Relations) -> None:
        self._areas = Areas(linked(Features.joined(collector.areas), relations.labels))
        self._countries = Countries(self._areas.features)
        self._postcodes = Postcodes(collector.postcodes, self._countries)
        self._borrowers, self._lent = collector.borrowed()
        self._streets = Streets(Features.joined(collector.streets), relations.streets)
        streets = self._streets.features
        parents = [self._areas.parents_of(batch) for _, batch in _in_batches(streets)]
        self._street_parents: Parents = np.concatenate(parents)
        self._street_countries = self._countries.at(streets.lon, streets.lat)
        self._street_postcodes = postcodes_in(streets.tags, len(streets))

    def held(self) -> Iterator[tuple[Features, Entries]]:
        """The areas and the streets, in batches, each with its `addresses`."""
        for _, areas in _in_batches(self._areas.features):
            yield areas, self.addresses(areas)
        for numbers, streets in _in_batches(self._streets.features):
            yield streets, self.addresses(streets, numbers)

    def addresses(self, features: Features, as_streets: Ints | None = None) -> Entries:
        """The parts of each address, from small to large, without the feature's own name.

        Two may have the same key. `as_streets` has the features' numbers if they are streets.
        """
        count, is_house = len(features), features.rank >= ranks.ADDRESS
        tags = self._house_tags(features)
        number, place, name = (
            tags.under(f"addr:{key}").column(count) for key in ("housenumber", "place", "street")
        )
        is_by_place = flags_of(pc.and_(place.is_valid(), name.is_null()))
        street, at = np.full(count, -1), np.flatnonzero(is_house & ~is_by_place)
        ids = features.rows["id"].take(at)
        street[at] = self._streets.nearest(ids, features.geometries[at], name.take(at))
        streets = pa.array(street, mask=street < 0)

        like = street if as_streets is None else np.where(street < 0, as_streets, street)
        parents, countries = self._surroundings(features, like)
        postcodes = pc.coalesce(
            pc.if_else(is_house, postcodes_in(tags, count), postcodes_in(features.tags, count)),
            self._street_postcodes.take(streets),
            self._areas.postcodes_of(parents),
        )
        return Entries.in_rows(
            Entries.of_column("house_number", number),
            Entries.of_column("locality", pc.if_else(is_by_place, place, None)),
            Entries.of_column("road", self._streets.features.labels.take(streets)),
            self._areas.parts_of(self._areas.with_tagged(parents, features, tags)),
            Entries.of_column("postcode", self._postcodes.filled(postcodes, features, countries)),
            Entries.of_column("country", per_distinct(_country_name, countries, pa.string())),
            Entries.of_column("country_code", countries),
        )

    def _house_tags(self, features: Features) -> Entries:
        """The address tags of houses and shops, or those of the buildings that they are in."""
        own, is_house = address_tags(features.tags), features.rank >= ranks.ADDRESS
        points = np.flatnonzero(is_house & features.is_point)
        ids = values_of(features.rows["id"].take(points))
        lent = Entries.of_maps(self._lent.take(pa.array(map(self._borrowers.get, ids), pa.int64())))
        return Entries.in_rows(own.filter(is_house[own.rows]), lent.moved_to(points))

    def _surroundings(self, features: Features, streets: Ints) -> tuple[Parents, pa.Array]:
        """The areas and the country of each feature's street or, where that is -1, its own."""
        has_street = streets >= 0
        alone, known = features.take(np.flatnonzero(~has_street)), streets[has_street]
        parents = np.concatenate((self._areas.parents_of(alone), self._street_parents[known]))
        countries = self._countries.at(alone.lon, alone.lat), self._street_countries.take(known)
        order = has_street.argsort(kind="stable").argsort()
        return parents[order], pa.concat_arrays(countries).take(order)


def _in_batches(features: Features) -> Iterator[tuple[Ints, Features]]:
    """At least one, each with the numbers of its features."""
    for numbers in np.array_split(np.arange(len(features)), len(features) // BATCH + 1):
        yield numbers, features.take(numbers)


def _country_name(code: str) -> str:
    return gazetteer.countries()[code].local_name
