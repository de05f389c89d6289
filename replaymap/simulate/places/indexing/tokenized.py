"""Tokenizing a column of texts, with one call of the tokenizer for each distinct word."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replaymap.simulate.postings_writer import term_array
from replaymap.tabular.arrays import among, concatenated, flags_of, values_of
from replaymap.tabular.cells import Cells
from replaymap.text import tokens as rules

_tokenize = functools.lru_cache(maxsize=1 << 18)(rules.tokenize)


class Tokenized:
    """A property of tokens is an array with an item for each distinct token, as `stems` is."""

    def __init__(self, texts: Cells) -> None:
        self.texts = texts
        # No rule of the tokenizer looks across white space.
        words = Cells(np.arange(len(texts)), texts.values)
        words = words.flattened(pc.ascii_split_whitespace(words.values))
        distinct = words.values.dictionary_encode()
        lists = _tokens_of(distinct.dictionary)
        encoded = lists.flatten().dictionary_encode()
        each = words.flattened(
            pa.ListArray.from_arrays(lists.offsets, encoded.indices).take(distinct.indices)
        )
        self._owners, self._ids = each.rows, each.values.to_numpy().astype(np.intp)
        lengths = np.bincount(self._owners, minlength=len(texts))
        self._offsets = np.append(0, lengths.cumsum())
        self.tokens = encoded.dictionary
        self.stems = _stems_of(self.tokens)
        self.key_parts = pc.if_else(among(self.stems, rules.UNKEYED_WORDS), "", self.stems)
        self.has_key = self.has_any(flags_of(pc.not_equal(self.key_parts, "")))
        self.has_cjk = self.has_any(are_cjk(self.tokens))

    @functools.cached_property
    def keys(self) -> pa.Array:
        return self.joined(self.key_parts)

    def joined(self, parts: pa.Array) -> pa.Array:
        """For each text, its tokens' parts without spaces."""
        return concatenated(parts.take(self._ids), self._offsets)

    def has_any(self, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each text, whether any of its tokens is flagged."""
        found = np.zeros(len(self.texts), np.bool_)
        found[self._owners[flags[self._ids]]] = True
        return found

    def terms(self, field: str, parts: pa.Array, flags: NDArray[np.bool_] | None = None) -> Cells:
        """By place, the term of each token's part. With `flags`, of those tokens only."""
        flags = np.ones(len(parts), np.bool_) if flags is None else flags
        terms = np.zeros(len(parts), np.uint64)
        distinct = parts.filter(flags).dictionary_encode()
        terms[flags] = term_array(field, distinct.dictionary).take(distinct.indices)
        kept = np.flatnonzero(flags.take(self._ids) & self.has_key.take(self._owners))
        return Cells(self.texts.rows[self._owners[kept]], pa.array(terms[self._ids[kept]]))


def are_cjk(tokens: pa.Array) -> NDArray[np.bool_]:
    flags = ~flags_of(pc.string_is_ascii(tokens))
    flags[flags] = list(map(rules.is_cjk, values_of(tokens.filter(flags))))
    return flags


def _stems_of(tokens: pa.Array) -> pa.Array:
    has_ending = flags_of(pc.match_substring_regex(tokens, rules.STEMMED_ENDINGS))
    may_differ = has_ending | among(tokens, rules.STEMMED_WORDS)
    stems = pa.array(map(rules.stem, values_of(tokens.filter(may_differ))), pa.string())
    return pc.replace_with_mask(tokens, may_differ, stems)


def _tokens_of(words: pa.Array) -> pa.Array:
    """A word of English letters alone, or of digits alone, is its own token."""
    is_plain = flags_of(pc.or_(pc.ascii_is_alpha(words), pc.ascii_is_decimal(words)))
    plain = pc.ascii_lower(words.filter(is_plain))
    lists = pa.ListArray.from_arrays(np.arange(len(plain) + 1, dtype=np.int32), plain)
    others = pa.array(map(_tokenize, values_of(words.filter(~is_plain))), lists.type)
    order = np.where(is_plain, is_plain.cumsum(), len(plain) + (~is_plain).cumsum()) - 1
    return pa.concat_arrays([lists, others]).take(order)
