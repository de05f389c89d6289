"""The terms of fuzzy search for a batch of places: what a query for each `Document` looks up."""

import functools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.core import ranks
from replaymap.simulate.places.areas import area_key
from replaymap.simulate.places.filters import TOWN_PARTS
from replaymap.simulate.places.fuzzy import documents as rules
from replaymap.simulate.places.indexing.columns import TERM, PlaceColumns
from replaymap.simulate.places.indexing.tokenized import Tokenized, are_cjk
from replaymap.simulate.postings import term
from replaymap.simulate.postings_writer import term_array, terms_of
from replaymap.tabular.arrays import among, flags_of, per_distinct
from replaymap.tabular.cells import Cells
from replaymap.text.alphabets import CYRILLIC_OR_GREEK, transliterated
from replaymap.text.lexicon import brands
from replaymap.text.romanize import join_syllables, syllables
from replaymap.text.tokens import DIRECTIONS, FUNCTION_WORDS, STREET_TYPES, initials

_TEXT = pa.string()


def fuzzy_terms(places: PlaceColumns) -> tuple[list[Cells], pa.Array]:
    """The places' terms, and the words of their names that a typo or a prefix may stand for."""
    houses = _house_terms(places)
    names, is_own = _names(places, places.has(houses))
    terms = [
        houses,
        *_word_terms(names),
        *_whole_terms(names, is_own & names.has_key),
        _address_terms(places),
        _street_terms(places, names),
        *_phone_terms(places),
        places.address.under(*TOWN_PARTS).map(_town_term, TERM),
    ]
    words = pc.unique(pa.concat_arrays([names.tokens, names.stems]))
    return terms, words.filter(pc.greater(pc.utf8_length(words), rules.LONGEST_PREFIX))


def _names(
    places: PlaceColumns, has_house: NDArray[np.bool_]
) -> tuple[Tokenized, NDArray[np.bool_]]:
    """Every variant of every name, and whether it is the place's own, and not its building's."""
    weights = per_distinct(rules.name_weight, places.names.keys, pa.float64()).to_numpy()
    is_borrowed = (weights <= rules.BUILDING_WEIGHT) & places.has(places.name)[places.names.rows]
    foreign = places.name.where(pc.invert(pc.string_is_ascii(places.name.values)))
    latin = foreign.where(foreign.matching(CYRILLIC_OR_GREEK)).map(transliterated, _TEXT)
    own = _variants(Cells.joined(places.name, latin, places.names.where(~is_borrowed)))
    borrowed = _variants(places.names.where(is_borrowed))
    names = Tokenized(Cells.joined(own, borrowed))
    is_own = np.arange(len(names.texts)) < len(own)
    # A geocoder's reply for a town or a park has its name only in the address.
    is_named = places.has(names.texts.where(names.has_key)) | has_house
    if lines := places.address_line.where(~is_named[places.address_line.rows]):
        starts = lines.map(lambda line: line.partition(",")[0], _TEXT)
        names = Tokenized(Cells.joined(names.texts, starts))
        is_own = np.append(is_own, np.ones(len(starts), np.bool_))
    return names, is_own


def _variants(texts: Cells) -> Cells:
    has_others = texts.matching(rules.HAS_VARIANTS)
    others = texts.where(has_others).flat_map(lambda text: [*rules.variant_texts(text)], _TEXT)
    return Cells.joined(texts.where(~has_others), others)


def _word_terms(names: Tokenized) -> Iterator[Cells]:
    yield names.terms(rules.NAME, names.tokens)
    yield names.terms(rules.NAME, names.stems, flags_of(pc.not_equal(names.stems, names.tokens)))
    lengths = pc.utf8_length(names.tokens).to_numpy()
    for length in range(1, rules.LONGEST_PREFIX + 1):
        prefixes = pc.utf8_slice_codeunits(names.tokens, 0, length)
        yield names.terms(rules.PREFIX, prefixes, lengths > length)
    yield names.texts.where(names.has_cjk).flat_map(_cjk_name_terms, TERM)


def _cjk_name_terms(text: str) -> list[int]:
    tokens = rules.name_of(text).tokens
    # People write the start of a name in pinyin, and its kind in English: `Chengfu Road`.
    sounds = syllables(tokens[:4])
    starts = (join_syllables(sounds[:count]) for count in (2, 3) if count < len(sounds))
    return [term(rules.NAME, text) for text in (*rules.bigrams(tokens), *starts)]


def _whole_terms(names: Tokenized, is_whole: NDArray[np.bool_]) -> Iterator[Cells]:
    rows = names.texts.rows
    yield terms_of(rules.WHOLE, Cells(rows, names.keys).where(is_whole))
    yield from _typo_terms(Cells(rows, names.joined(names.tokens)).where(is_whole))
    # Most names have no alias but their initials.
    has_more = names.has_cjk | _may_be_brand(names)
    yield names.texts.where(is_whole & has_more).flat_map(_alias_terms, TERM)
    letters = pc.utf8_slice_codeunits(names.tokens, 0, 1)
    silent = among(names.tokens, [word for word in FUNCTION_WORDS if not initials([word])])
    letters = names.joined(pc.if_else(silent, "", letters))
    is_word = flags_of(pc.utf8_is_alpha(letters)) & (pc.utf8_length(letters).to_numpy() > 1)
    marked = Cells(rows, pc.utf8_replace_slice(letters, 0, 0, rules.INITIALS))
    yield terms_of(rules.WHOLE, marked.where(is_whole & ~has_more & is_word))


def _alias_terms(text: str) -> list[int]:
    return [term(rules.WHOLE, alias) for alias in rules.aliases(rules.name_of(text))]


def _may_be_brand(names: Tokenized) -> NDArray[np.bool_]:
    """Whether each name is a brand's, or starts as a brand's long name does."""
    keys, starts = _brand_keys()
    return flags_of(pc.or_(pc.is_in(names.keys, keys), pc.is_in(_first_bytes(names.keys), starts)))


@functools.cache
def _brand_keys() -> tuple[pa.Array, pa.Array]:
    """All of them, and the first bytes of the long ones."""
    keys = pa.array(list(brands()), _TEXT)
    is_long = pc.greater(pc.binary_length(keys), rules.SHORT_BRAND_BYTES)
    return keys, pc.unique(_first_bytes(keys.filter(is_long)))


def _first_bytes(keys: pa.Array) -> pa.Array:
    return pc.binary_slice(keys.cast(pa.binary()), 0, rules.SHORT_BRAND_BYTES + 1)


def _typo_terms(texts: Cells) -> Iterator[Cells]:
    """`typo_terms` of each text."""
    lengths = pc.utf8_length(texts.values).to_numpy()
    shortest = np.where(flags_of(pc.less(texts.values, rules.FIRST_CJK)), *rules.SHORTEST_TYPO_KEYS)
    fits = (shortest <= lengths) & (lengths <= rules.LONGEST_TYPO_KEY)
    texts, lengths = texts.where(fits), lengths[fits].astype(np.uint64)
    end = rules.LONGEST_TYPO_KEY
    letters = (pc.utf8_slice_codeunits(texts.values, at, end, 4) for at in range(4))
    groups = [term_array(rules.TYPO, group) for group in letters]
    for first, second in rules.TYPO_PAIRS:
        terms = rules.typo_term(groups, lengths, first, second)
        yield Cells(texts.rows, pa.array(terms)).where(lengths > second)


def _address_terms(places: PlaceColumns) -> Cells:
    parts = places.address.where(~among(places.address.keys, ["country_code"]))
    # A street or an area is not in itself.
    is_first = np.diff(parts.rows, prepend=-1) > 0
    is_own = flags_of(pc.equal(parts.values, places.label.take(parts.rows)))
    parts = parts.where(~(is_first & is_own & (places.effective_rank[parts.rows] < ranks.ADDRESS)))
    lines, tags = places.address_line.split(", "), places.tags.under(*rules.ADDRESS_TAGS)
    return Cells.joined(parts, lines, tags).flat_map_columns(_address_part_terms)


def _address_part_terms(texts: Cells) -> Cells:
    parts = Tokenized(texts)
    # Only Chinese and Japanese have a division to leave out, and that adds no token.
    bigrams = texts.where(parts.has_cjk).flat_map(_address_bigrams, TERM)
    return Cells.joined(parts.terms(rules.ADDRESS, parts.stems, ~are_cjk(parts.stems)), bigrams)


def _address_bigrams(text: str) -> list[int]:
    return [term(rules.ADDRESS, pair) for pair in rules.bigrams(rules.name_of(text).tokens)]


def _street_terms(places: PlaceColumns, names: Tokenized) -> Cells:
    is_street = np.isin(places.effective_rank, (ranks.STREET, ranks.PATH))
    is_street &= places.category_matches("highway=")

    def terms(text: str) -> list[int]:
        name = rules.name_of(text)
        return [term(rules.STREET, name.key), term(rules.STREET, name.street_key)]

    return names.texts.where(is_street[names.texts.rows] & names.has_key).flat_map(terms, TERM)


def _house_terms(places: PlaceColumns) -> Cells:
    numbers = Cells.of(places.address.under("house_number").column(places.count))
    roads = places.road.take(numbers.rows)
    lines = places.address_line.where(~places.has(numbers)[places.address_line.rows])
    parts = lines.flattened(pc.list_slice(pc.split_pattern(lines.values, ", "), 0, 2))
    more_roads, more_numbers = _street_addresses(parts.where(parts.matching(r"\pN")))
    numbers = Cells.joined(numbers, more_numbers)
    streets = Tokenized(Cells(numbers.rows, pa.concat_arrays([roads, more_roads])))
    # By house, not by place.
    each = Cells(np.arange(len(numbers)), numbers.values).where(streets.has_key)
    each = each.flat_map(_number_stems, _TEXT)
    keys = pc.binary_join_element_wise(_street_keys(streets).take(each.rows), each.values, " ")
    return terms_of(rules.HOUSE, Cells(numbers.rows[each.rows], keys))


def _street_addresses(texts: Cells) -> tuple[pa.Array, Cells]:
    """The road and the number of each place's first text that is a `street_address`."""
    roads = numbers = pa.nulls(len(texts), _TEXT)
    for pattern in rules.STREET_ADDRESSES:
        in_re2 = pattern.pattern.replace(r"\d", r"\p{Nd}").replace(r"\D", r"\P{Nd}")
        found = pc.extract_regex(pc.if_else(roads.is_valid(), None, texts.values), f"^{in_re2}$")
        roads = pc.coalesce(roads, pc.struct_field(found, "road"))
        numbers = pc.coalesce(numbers, pc.struct_field(found, "number"))
    known = np.flatnonzero(flags_of(roads.is_valid()))
    firsts = known[np.diff(texts.rows[known], prepend=-1) > 0]
    return roads.take(firsts), Cells(texts.rows[firsts], numbers.take(firsts))


@functools.lru_cache(maxsize=1 << 15)
def _number_stems(numbers: str) -> list[str]:
    return [number.stems[0] for number in rules.house_numbers(numbers)]


def _street_keys(streets: Tokenized) -> pa.Array:
    """`Name.street_key` of each text."""
    keys = pa.repeat("", len(streets.texts))
    for left_out in (STREET_TYPES, STREET_TYPES | DIRECTIONS):
        is_kept = ~among(streets.stems, left_out)
        shorter = streets.joined(pc.if_else(is_kept, streets.key_parts, ""))
        keys = pc.if_else(streets.has_any(is_kept), shorter, keys)
    return pc.if_else(pc.equal(keys, ""), streets.keys, keys)


def _phone_terms(places: PlaceColumns) -> Iterator[Cells]:
    texts = places.tags.under(*rules.PHONE_TAGS)
    is_bare = texts.matching(rf"^\+?[0-9]{{{rules.PHONE_DIGITS},}}$")
    phones = Cells.joined(
        texts.where(is_bare), texts.where(~is_bare).flat_map(rules.phones_in, _TEXT)
    )
    for length in rules.PHONE_ENDINGS:
        endings = pc.utf8_slice_codeunits(phones.values, -length)
        yield terms_of(rules.PHONE, Cells(phones.rows, endings))


def _town_term(name: str) -> int:
    return term(rules.TOWN, area_key(name))
