"""Simulated search for places, and reverse geocoding.

`search` answers a query with one of two matchers, then deduplicates and pages the matches:

- `fuzzy` is for AMAP, Google and Serper. It parses a text, retrieves candidates, and ranks them
  with one score.
- `strict` follows Nominatim, where every word must match. `parses` lists the ways to divide a text
  into a name and an address, `parse_scorer` scores candidates under one parse, and `localities`
  adds the other names of an address's parts. `strict_search` puts `countries` and `postcodes`
  before it, and searches by category after it.

Each matcher has its own inverted index (`index`), whose terms come from `fuzzy.documents` or from
`place_terms`. Both have the terms of `filters`, and share an `order` of places with its `grid`.
`weighted_or` is fuzzy retrieval within one segment, and `distances` measures many places at once.
`areas` says whether a place is in a town, and `reverse` finds what is at a position.
"""
