"""The index terms of a batch of places for Nominatim's dialect.

They are what `PlaceTerms` has of each place, worked out once for each distinct text.
"""

import functools
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replaymap.core import ranks
from replaymap.ndarrays import Mask, are_in
from replaymap.simulate.places import place_terms as rules
from replaymap.simulate.places.indexing.columns import TERM, PlaceColumns
from replaymap.simulate.postings import term
from replaymap.simulate.postings_writer import term_array
from replaymap.tabular.arrays import codes_of, flags_of, per_distinct, per_distinct_row
from replaymap.tabular.cells import Cells
from replaymap.text.folding import words
from replaymap.text.romanize import is_east_asian, romanize
from replaymap.text.spellings import Splitter, Words, spellings

_TEXT = pa.string()


def strict_terms(places: PlaceColumns) -> list[Cells]:
    is_locality, is_asian = places.effective_rank < ranks.ADDRESS, _are_east_asian(places)
    texts = _Texts(places, is_locality)
    written = _Spelt(texts, words, np.ones(places.count, np.bool_))
    romanized = _Spelt(texts, romanize, is_asian)
    name_words = Cells.joined(_of(written.name_words, ~is_asian), romanized.name_words)
    unshown = _without(_of(name_words, is_locality), _shown_words(places, is_locality))
    localities = np.flatnonzero(is_locality)
    postcodes = places.address.under("postcode")
    romanized_address = _without(romanized.address_words(), written.address_words(is_asian))
    return [
        *written.whole_terms(),
        *romanized.whole_terms(),
        _terms(rules.NAME, written.name_words),
        _terms(rules.ADDRESS, written.houses.split(" ")),
        texts.address.flat_map(_address_terms, TERM),
        _terms(rules.ADDRESS_PART, _unspaced(romanized.address())),
        _terms(
            rules.ROMANIZED_NAME, _without(romanized.name_words, _of(written.name_words, is_asian))
        ),
        _terms(rules.ROMANIZED_ADDRESS, romanized_address),
        _terms(rules.OTHER_NAME, unshown),
        _terms(rules.LOCALITY, Cells(localities, pa.repeat("", len(localities)))),
        postcodes.where(pc.not_equal(postcodes.values, "")).map(rules.postcode_term, TERM),
    ]


class _Texts:
    """What places are called and where they are, as written."""

    def __init__(self, places: PlaceColumns, is_locality: Mask) -> None:
        self.is_locality, self.name = is_locality, places.name
        self.names = Cells.joined(places.name, places.names)
        self.large_names = _of(self.names, places.effective_rank < ranks.HAMLET)
        self.buildings = _of(places.names.under("addr:housename"), places.has(places.name))
        numbers = places.address.under("house_number")
        roads = places.road.take(numbers.rows)
        roads = pc.if_else(pc.string_is_ascii(roads), "", roads)
        typed = per_distinct_row(rules.house_number_on, (numbers.values, roads), _TEXT)
        self.numbers = Cells(numbers.rows, typed)
        parts = places.address.where(~places.address.has_key("house_number".__eq__))
        # A street or an area is not in itself.
        is_own = is_locality[parts.rows] & (np.diff(parts.rows, prepend=-1) > 0)
        labels = places.label.take(parts.rows[is_own])
        is_own[is_own] = flags_of(pc.equal(parts.values.filter(is_own), labels))
        self.address = Cells.joined(
            parts.where(~is_own),
            places.address_line.split(", "),
            places.tags.under(*rules.AREA_TAGS),
        )


class _Spelt:
    """The spellings of some places' texts, each as words with spaces between."""

    def __init__(self, texts: _Texts, split: Splitter, wanted: Mask) -> None:
        self._texts, self._split, self._wanted = texts, split, wanted
        self.names = Cells.joined(
            self._spelt(texts.names), self._spelt(texts.large_names, rules.names_without_division)
        )
        self.name_words = self.names.split(" ")
        self.houses = self._spelt(texts.numbers, rules.house_numbers)

    def address(self, wanted: Mask | None = None) -> Cells:
        return self._spelt(_of(self._texts.address, self._wanted if wanted is None else wanted))

    def address_words(self, wanted: Mask | None = None) -> Cells:
        houses = self.houses if wanted is None else _of(self.houses, wanted)
        return Cells.joined(self.address(wanted), houses).split(" ")

    def whole_terms(self) -> list[Cells]:
        texts, in_building = self._texts, np.zeros_like(self._wanted)
        in_building[texts.buildings.rows] = True
        borrowed = _without(self._spelt(texts.buildings), self._spelt(_of(texts.name, in_building)))
        first_words = pc.list_element(pc.split_pattern(self.houses.values, " "), 0)
        return [
            _terms(rules.WHOLE, _unspaced(_without(self.names, borrowed))),
            _terms(rules.BUILDING, _unspaced(borrowed)),
            _terms(rules.LOCALITY, _unspaced(_of(self.names, texts.is_locality))),
            _terms(rules.HOUSE, _unspaced(self.houses)),
            _terms(rules.HOUSE, Cells(self.houses.rows, first_words)),
        ]

    def _spelt(
        self, texts: Cells, rule: Callable[[str, Splitter], Iterable[Words]] = spellings
    ) -> Cells:
        return _of(texts, self._wanted).flat_map(
            lambda text: list(map(" ".join, rule(text, self._split))), _TEXT
        )


def _are_east_asian(places: PlaceColumns) -> Mask:
    found = np.zeros(places.count, np.bool_)
    for texts in (places.name, places.address_line, places.names, places.address, places.tags):
        maybe = texts.where(~flags_of(pc.string_is_ascii(texts.values)))
        found[maybe.where(per_distinct(is_east_asian, maybe.values, pa.bool_())).rows] = True
    return found


def _shown_words(places: PlaceColumns, is_locality: Mask) -> Cells:
    """The words by which a street or an area stands in the addresses that lie in it."""
    rows = np.flatnonzero(is_locality)
    some = places.batch.take(rows)
    columns = (
        some["origin"],
        some["category"].fill_null(""),
        pa.array(places.effective_rank[rows]),
        some["extent"].is_valid(),
    )
    rows = rows[per_distinct_row(rules.reach_of, columns, pa.float64()).to_numpy() == 0]
    return Cells(rows, places.label.take(rows)).flat_map(romanize, _TEXT)


@functools.lru_cache(maxsize=1 << 16)
def _address_terms(text: str) -> list[int]:
    """The terms of one part of an address, which many places share."""
    parts = spellings(text, words)
    whole = (term(rules.ADDRESS_PART, "".join(part)) for part in parts)
    return [*whole, *(term(rules.ADDRESS, word) for part in parts for word in part)]


def _terms(field: str, texts: Cells) -> Cells:
    encoded = texts.values.dictionary_encode()
    return Cells(texts.rows, pc.take(term_array(field, encoded.dictionary), encoded.indices))


def _of(cells: Cells, places: Mask) -> Cells:
    return cells.where(places[cells.rows])


def _unspaced(texts: Cells) -> Cells:
    return Cells(texts.rows, pc.replace_substring(texts.values, " ", ""))


def _without(cells: Cells, others: Cells) -> Cells:
    """The cells whose row has no equal one among `others`."""
    if not len(others):
        return cells
    both = Cells.joined(cells, others)
    pairs = both.rows << 32 | codes_of(both.values)
    own, known = pairs[: len(cells)], np.sort(pairs[len(cells) :])
    return cells.where(~are_in(own, known))
