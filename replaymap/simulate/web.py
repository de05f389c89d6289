"""Simulated web search: the snapshot's pages, and a page of facts for each of its places."""

import heapq
import itertools
import re
from collections.abc import Iterator

from replaymap.core.queries import Answer, Search, WebSearch
from replaymap.core.records import Page, Place
from replaymap.simulate.pages import LEAST_SHARE, PageIndex, RankedPage, domains_of
from replaymap.simulate.places import forgiving
from replaymap.simulate.places.duplicates import Distinct
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope, importance
from replaymap.simulate.places.phrases import MAX_CHARACTERS, MAX_WORDS, read_phrases
from replaymap.simulate.places.search import search
from replaymap.simulate.places.wording import NAME, WHOLE
from replaymap.simulate.postings import term
from replaymap.text.excerpts import FILLER, keywords

_MOST_PAGES = 100
_MOST_PLACES = 10
_MOST_NAMES = 8
_SITE = re.compile(r"(-?)\bsite:(?:https?://)?([\w.-]+)\S*")
_OSM_TYPES = {"N": "node", "W": "way", "R": "relation"}
_FACTS = ("description", "cuisine", "population", "opening_hours", "phone", "website", "wikipedia")


def web_search(pages: PageIndex, places: PlaceIndex, query: WebSearch) -> Answer:
    sites = _SITE.findall(query.text[:MAX_CHARACTERS].lower())
    within = [*query.domains, *(site for minus, site in sites if not minus)]
    outside = [*query.excluded_domains, *(site for minus, site in sites if minus)]
    text = _SITE.sub(" ", query.text[: MAX_CHARACTERS - 1])
    if not (sought := list(dict.fromkeys(keywords(text)))[:MAX_WORDS]):
        return Answer()
    # Each list keeps its own order. They take turns by how much of the search a result covers.
    merged = heapq.merge(
        pages.best(sought, _MOST_PAGES, within, outside),
        _place_pages(places, text),
        key=lambda ranked: -round(ranked.share, 6),
    )
    by_url: dict[str, Page] = {}
    for _, page in merged:
        domains = set(domains_of(page.url))
        if domains.isdisjoint(outside) and not (within and domains.isdisjoint(within)):
            by_url.setdefault(page.url or page.key, page)
    end = query.offset + query.limit
    return Answer(pages=tuple(by_url.values())[query.offset : end], more=len(by_url) > end)


def _place_pages(index: PlaceIndex, text: str) -> Iterator[RankedPage]:
    ranked = itertools.islice(_mentioned(index, text), _MOST_PLACES)
    found = [(share, place) for share, place in ranked if share >= LEAST_SHARE]
    if not found:  # A map search also knows prefixes and misread names.
        places = search(index, Search(text, limit=_MOST_PLACES, forgiving=True)).places
        found = [(LEAST_SHARE, place) for place in places]
    return (RankedPage(share, _page_of(place)) for share, place in found)


def _mentioned(index: PlaceIndex, text: str) -> Iterator[tuple[float, Place]]:
    """Places with a word of a text in their name, each with the share of the text that it fits."""
    phrases = read_phrases(text)
    sought = [word for word in dict.fromkeys(phrases.words) if word not in FILLER]
    names = [term(WHOLE, "".join(run)) for run in forgiving.runs(phrases.words)]
    pools = [[AnyOf([name])] for name in names] + [[AnyOf([term(NAME, word)])] for word in sought]
    found = {w.place.key: w for needs in pools for w in index.best(needs, Scope(), _MOST_PLACES)}
    ranked = []
    for key, wording in found.items():
        known = wording.name_words.union(wording.address_words, wording.kind_words)
        letters = sum(len(word) for word in sought if word in known)
        is_whole = any(set(name) <= set(phrases.words) for name in wording.names)
        ranked.append((-letters, not is_whole, -importance(wording.place), key))
    distinct = Distinct(whole_streets=True)
    for letters, _, _, key in sorted(ranked):
        if letters and distinct.is_new(found[key]):
            yield -letters / sum(map(len, sought)), found[key].place


def _page_of(place: Place) -> Page:
    key, _, value = place.category.partition("=")
    kind = (key if value == "yes" else "street" if place.rank in (26, 27) else value).replace(
        "_", " "
    )
    address = place.postal_address
    others = (
        name for key, text in place.names.items() if "name" in key for name in text.split(";")
    )
    aliases = [name for name in dict.fromkeys(others) if name != place.label][:_MOST_NAMES]
    facts = {
        "Kind": kind,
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
