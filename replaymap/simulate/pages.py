"""Full-text search over a snapshot's web pages, with tantivy's BM25.

BM25's statistics would count replaced rows, and tantivy breaks ties by where a page is stored.
So the index is built from the rows in force, in the order of their keys' hashes and by one thread.
Equal tables then have equal indexes, however their files are laid out.
"""

import functools
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

import tantivy
from tantivy import Occur, Query

from replaymap.core.messages import split_url
from replaymap.core.records import Page
from replaymap.snapshot.table import Table
from replaymap.text.keywords import is_bigram, keywords, tokenize
from replaymap.text.web_query import Phrase, WebQuery

# A shard must fit in the writer's memory, since merges of what it spills run in no fixed order.
_PAGES_PER_SHARD = 250_000
_WRITER_BYTES = 3_000_000_000
_DEPTHS = (12, 100)
"""How many pages are ranked: few at first, and more if the caller reads on."""
_TITLE_BOOST = 0.75
"""On top of a title's words counting as text."""
_BREAK = "¶"
"""A token that no search has, so that no phrase runs from the title into the text."""

_SCHEMA: Final = (
    tantivy.SchemaBuilder()
    .add_text_field("key", stored=True, tokenizer_name="raw", index_option="basic")
    .add_text_field("site", tokenizer_name="whitespace", index_option="basic")
    .add_text_field("title", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("text", tokenizer_name="whitespace", index_option="position")
    .add_text_field("bigrams", tokenizer_name="whitespace", index_option="freq")
    .build()
)


def domains_of(url: str) -> list[str]:
    """A URL's host, and each domain above it."""
    labels = split_url(url)[0].partition(":")[0].split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


class PageIndex:
    """The pages of one version. Each shard is a uniform sample, with its own BM25 statistics."""

    def __init__(self, table: Table[Page]) -> None:
        self._table, count = table, math.ceil(len(table) / _PAGES_PER_SHARD)
        self._shards = [
            table.derived(
                f"words{at}of{count}", functools.partial(_build, table.shard(at, count)), _open
            )
            for at in range(count)
        ]

    def search(self, query: WebQuery, sites: Sequence[Sequence[str]]) -> Iterator[Page]:
        """The pages that the query's operators allow, at one site of each list, best first."""
        compiled, seen = _compile(query, sites), set()
        for depth in _DEPTHS:
            keys = self._best_keys(compiled, depth)
            yield from filter(None, (self._table.get(key) for key in keys if key not in seen))
            if len(keys) < depth:
                return
            seen.update(keys)

    def _best_keys(self, query: Query, count: int) -> list[str]:
        hits = sorted(
            (-score, at, address.doc, address.segment_ord)
            for at, shard in enumerate(self._shards)
            for score, address in shard.search(query, count, count=False).hits
        )
        return [
            self._shards[at].doc(tantivy.DocAddress(segment, document))["key"][0]
            for _, at, document, segment in hits[:count]
        ]


def _compile(query: WebQuery, sites: Sequence[Sequence[str]]) -> Query:
    """One flat union of terms is scored, which lets tantivy skip blocks (block-max WAND)."""
    terms = [_term("bigrams" if is_bigram(word) else "text", word) for word in query.keywords]
    terms += [Query.boost_query(_term("title", word), _TITLE_BOOST) for word in query.keywords]
    if not (query.required or query.excluded or query.excluded_sites or sites):
        return _any_of(terms)
    clauses = [(Occur.Should if query.required else Occur.Must, _any_of(terms))]
    clauses += [(Occur.Must, _any_of(map(_phrase, group))) for group in query.required]
    clauses += [(Occur.Must, Query.const_score_query(_at_any(some), 0)) for some in sites]
    clauses += [(Occur.MustNot, _phrase(phrase)) for phrase in query.excluded]
    if query.excluded_sites:
        clauses.append((Occur.MustNot, _at_any(query.excluded_sites)))
    return Query.boolean_query(clauses)


def _term(field: str, token: str) -> Query:
    return Query.term_query(_SCHEMA, field, token, index_option="freq")


def _phrase(tokens: Phrase) -> Query:
    if len(tokens) == 1:
        return _term("text", tokens[0])
    return Query.phrase_query(_SCHEMA, "text", list(tokens))


def _at_any(sites: Sequence[str]) -> Query:
    return _any_of(Query.term_query(_SCHEMA, "site", site, index_option="basic") for site in sites)


def _any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _build(pages: Iterable[Page], folder: Path) -> None:
    try:
        _write(pages, folder)
    except ValueError as error:  # tantivy's only exception, even for a full disk.
        raise OSError(f"the index of web pages could not be written: {error}") from error


def _write(pages: Iterable[Page], folder: Path) -> None:
    writer = tantivy.Index(_SCHEMA, str(folder)).writer(_WRITER_BYTES, num_threads=1)
    for page in pages:
        (title, title_bigrams), (text, bigrams) = tokenize(page.title), tokenize(page.text)
        document = tantivy.Document()
        document.add_text("key", page.key)
        document.add_text("site", " ".join(domains_of(page.url)))
        document.add_text("title", " ".join(keywords(page.title)))
        document.add_text("text", f"{title} {_BREAK} {text}")
        document.add_text("bigrams", f"{title_bigrams} {bigrams}")
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def _open(folder: Path) -> tantivy.Searcher:
    """Through links, because tantivy writes a lock file and the cache may be read-only."""
    # A thread of tantivy's may write the lock file again while the folder is being removed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as links:
        for path in folder.iterdir():
            if path.suffix != ".lock":
                Path(links, path.name).symlink_to(path.resolve())
        index = tantivy.Index.open(links)
        index.config_reader("manual")
        return index.searcher()
