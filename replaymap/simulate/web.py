"""Simulated web search: the snapshot's pages, and a page of facts for each of its places."""

import dataclasses
import functools
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from replaymap.core import ranks
from replaymap.core.queries import Answer, Search, WebSearch
from replaymap.core.records import Page, Place
from replaymap.simulate.pages import PageIndex, domains_of
from replaymap.text.keywords import tokenize
from replaymap.text.web_query import WebQuery, parse_web_query

# A result must hold this share of the search's letters, or this many of its keywords.
_LEAST_COVERAGE, _LEAST_KEYWORDS = 1 / 3, 2
_MOST_PLACES = 10
_MOST_NAMES = 8
_LONGEST_PLACE_QUERY = 6
"""In a search of more words or phrases than this, places come after the pages."""
_LONGEST_MISSPELT_KEYWORDS = 2
_OSM_TYPES = {"N": "node", "W": "way", "R": "relation"}
_FACTS = ("description", "cuisine", "population", "opening_hours", "phone", "website", "wikipedia")

_PlacePages = Callable[[], Sequence[Page]]


class _Result(NamedTuple):
    """A page, with the share of the search that it holds and whether that is enough."""

    page: Page
    coverage: float
    is_relevant: bool


def web_search(
    index: PageIndex, find_places: Callable[[Search], Answer], asked: WebSearch
) -> Answer:
    """Pages in the order of their BM25 scores, among the places that a map search finds."""
    query = parse_web_query(asked.text)
    if not (query.keywords or query.required):
        return Answer()
    query = dataclasses.replace(query, excluded_sites=query.excluded_sites + asked.excluded_domains)
    sites, end = [some for some in (query.sites, asked.domains) if some], asked.offset + asked.limit

    @functools.cache
    def place_pages() -> list[Page]:
        found = find_places(Search(query.text, limit=_MOST_PLACES, forgiving=True))
        return list(map(_page_of, found.places))

    best = functools.partial(_best_pages, index, place_pages, sites, end + 1)
    pages = best(query)
    # As live engines do, quotes that match nothing count as plain words, unless they are all.
    if not pages and query.required and len(query.groups) > 1:
        pages = best(dataclasses.replace(query, required=()))
    return Answer(pages=tuple(pages[asked.offset : end]), more=len(pages) > end)


def _best_pages(
    index: PageIndex,
    place_pages: _PlacePages,
    sites: Sequence[Sequence[str]],
    count: int,
    query: WebQuery,
) -> list[Page]:
    """Up to `count` pages, one for each URL."""
    ranked = (_measured(query, page) for page in index.search(query, sites))
    pages = (result for result in ranked if query.required or result.is_relevant)
    places = _fitting_places(query, sites, place_pages)
    merged: Iterable[_Result]
    if len(query.groups) > _LONGEST_PLACE_QUERY:
        merged = itertools.chain(pages, places)  # Enough pages spare the map search.
    else:
        # Each list keeps its own order. They take turns by how much of the search a result covers.
        merged = heapq.merge(pages, places, key=lambda result: -result.coverage)
    by_url: dict[str, Page] = {}
    for page, _, _ in merged:
        by_url.setdefault(page.url or page.key, page)
        if len(by_url) == count:
            break
    return list(by_url.values())


def _fitting_places(
    query: WebQuery, sites: Sequence[Sequence[str]], pages: _PlacePages
) -> Iterator[_Result]:
    """The pages of places that pass the tests which the index applies to its own."""
    for page in pages():
        domains, result = set(domains_of(page.url)), _measured(query, page)
        is_at_site = all(map(domains.intersection, sites))
        is_allowed = is_at_site and domains.isdisjoint(query.excluded_sites)
        # A map search also knows misspelt names.
        is_short = len(query.keywords) <= _LONGEST_MISSPELT_KEYWORDS
        is_match = is_short or result.coverage >= _LEAST_COVERAGE
        if is_allowed and is_match and query.allows(page.text):
            yield result


def _measured(query: WebQuery, page: Page) -> _Result:
    tokens = " {} {} ".format(*tokenize(f"{page.title} {page.text}"))
    found = {word for word in query.keywords if f" {word} " in tokens}
    coverage = query.coverage(found)
    return _Result(page, coverage, coverage >= _LEAST_COVERAGE or len(found) >= _LEAST_KEYWORDS)


def _page_of(place: Place) -> Page:
    """A page that lists a place's stored facts."""
    key, _, value = place.category.partition("=")
    is_street = place.rank in (ranks.STREET, ranks.PATH)
    kind = key if value == "yes" else "street" if is_street else value
    address = place.postal_address
    texts = (text for key, text in place.names.items() if "name" in key)
    others = (name for text in texts for name in text.split(";"))
    aliases = [name for name in dict.fromkeys(others) if name != place.label][:_MOST_NAMES]
    facts = {
        "Kind": kind.replace("_", " "),
        "Address": address,
        "Coordinates": place.point and f"{place.lat:.6f}, {place.lon:.6f}",
        "Also known as": ", ".join(aliases),
    } | {fact.replace("_", " ").capitalize(): place.tags.get(fact) for fact in _FACTS}
    title = place.label or address
    text = " ".join([f"{title}.", *(f"{label}: {fact}." for label, fact in facts.items() if fact)])
    return Page(place.origin, place.id, url=_url_of(place), title=title, text=text)


def _url_of(place: Place) -> str:
    if place.origin == "osm" and place.id[0] in _OSM_TYPES:
        return f"https://www.openstreetmap.org/{_OSM_TYPES[place.id[0]]}/{place.id[1:]}"
    if place.origin == "geonames" and place.id.isdecimal():
        return f"https://www.geonames.org/{place.id}"
    return place.tags.get("website") or (f"geo:{place.lat},{place.lon}" if place.point else "")
