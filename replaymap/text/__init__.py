"""Text processing for names, queries and pages. Nothing here knows a snapshot.

- `folding` normalizes case, accents, width and traditional Chinese, and splits words.
- `spellings` and `romanize` give the variants and the transliteration that Nominatim indexes.
- `tokens`, `cues` and `lexicon` are for fuzzy search: stems and keys, the words that structure a
  query, and the brands and category words of open data.
- `place_words` has the words around a town's name, for the resolver of place names.
- `keywords` and `excerpts` are for web search.
"""
