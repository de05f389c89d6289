"""Simulated web search over a synthetic corpus, with the queries that real agents wrote.

python -m benchmarks.web_search CALLS.jsonl [PAGES [FOLDER]]

CALLS.jsonl has tool calls: `{"tool": "web_search", "args": {"query": ...}}`. FOLDER keeps the
snapshot between runs.

A page has about 300 words, drawn by their real frequencies (wordfreq) in one of eight languages.
Words drawn one by one seldom make a phrase, so each quoted phrase of the queries is also written
into one page in 10,000. A hundred sites, with those that the queries name, share the pages by
Zipf's law, and the largest is en.wikipedia.org. The snapshot also has the demo's places.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import wordfreq

import replaymap
from benchmarks.measure import in_fresh_process, memory_mb, print_table
from replaymap.core.queries import WebSearch
from replaymap.core.records import Page
from replaymap.providers.registry import PROVIDERS
from replaymap.simulate.pages import PageIndex
from replaymap.snapshot.commit import commit
from replaymap.text.web_query import parse_web_query

LANGUAGES = {
    "en": 0.6,
    "de": 0.08,
    "ru": 0.08,
    "zh": 0.08,
    "ja": 0.04,
    "es": 0.04,
    "fr": 0.04,
    "pt": 0.04,
}
VOCABULARY = 200_000
SENTENCE_WORDS = 18


def read_queries(path: Path) -> list[str]:
    calls = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    asked = (call["args"].get("query") for call in calls if call["tool"] == "web_search")
    return list(dict.fromkeys(filter(None, asked)))


def synthetic_pages(count: int, queries: Sequence[str]) -> Iterator[Page]:
    rng, parsed = np.random.default_rng(0), list(map(parse_web_query, queries))
    phrases = sorted({" ".join(p) for query in parsed for group in query.required for p in group})
    named = sorted({site for query in parsed for site in query.sites if "." in site})
    sites = list(dict.fromkeys(["en.wikipedia.org", *named]))
    sites += [f"site{number}.example" for number in range(100 - len(sites))]
    site_shares = np.cumsum(1 / np.arange(1, len(sites) + 1))
    for language, share in LANGUAGES.items():
        frequencies = list(wordfreq.get_frequency_dict(language).items())[:VOCABULARY]
        words = np.array([word for word, _ in frequencies], object)
        shares = np.cumsum([frequency for _, frequency in frequencies])
        space, stop = ("", "。") if language in ("zh", "ja") else (" ", ". ")
        for number in range(round(count * share)):
            length = 20 + int(rng.lognormal(5.3, 0.8))
            drawn = words[shares.searchsorted(rng.random(length) * shares[-1])].tolist()
            for _ in range(rng.poisson(len(phrases) / 10_000)):
                drawn.insert(rng.integers(length), f" {phrases[rng.integers(len(phrases))]} ")
            sentences = (drawn[at : at + SENTENCE_WORDS] for at in range(0, length, SENTENCE_WORDS))
            site = sites[site_shares.searchsorted(rng.random() * site_shares[-1])]
            yield Page(
                "synthetic",
                f"{language}{number}",
                f"https://{site}/{language}/{number}",
                space.join(drawn[-4:]),
                stop.join(map(space.join, sentences)),
            )


def build(snapshot: Path) -> tuple[float, float]:
    """CPU seconds and peak memory to index the pages."""
    before = time.process_time()
    PageIndex(replaymap.open(snapshot).pages)
    return time.process_time() - before, memory_mb("VmHWM")


def search(snapshot: Path, queries: Sequence[str]) -> list[tuple[object, ...]]:
    """CPU time of whole replies in Serper's dialect, with ten results and their snippets."""
    backend = replaymap.ReplayBackend(snapshot)
    backend.send(PROVIDERS["serper"].write_request(WebSearch("warm up")))  # Opens the indexes.
    times_ms, answered = {}, {}
    for query in queries:
        request = PROVIDERS["serper"].write_request(WebSearch(query))
        before = time.process_time()
        answered[query] = backend.send(request).source == "simulated"
        times_ms[query] = (time.process_time() - before) * 1e3
    kinds = {
        "All": queries,
        "Plain words": [query for query in queries if '"' not in query and "site:" not in query],
        "With quotes": [query for query in queries if '"' in query],
        "With site:": [query for query in queries if "site:" in query],
    }
    return [
        (
            kind,
            len(some),
            *np.percentile([times_ms[query] for query in some], (50, 90, 99)).tolist(),
            f"{np.mean([answered[query] for query in some]):.0%}",
        )
        for kind, some in kinds.items()
    ]


def main(calls: Path, count: int, snapshot: Path) -> None:
    queries = read_queries(calls)
    if not (snapshot / "snapshot.json").exists():
        commit(snapshot, synthetic_pages(count, queries))
    commit(snapshot, replaymap.open("demo").places)
    built = in_fresh_process(build, snapshot)
    print_table("Indexing pages", ("Pages", "CPU s", "Peak, MB"), [(count, *built)])
    header = ("Queries", "Count", "Median, ms", "p90, ms", "p99, ms", "Answered")
    print_table("Web search", header, in_fresh_process(search, snapshot, queries))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        calls, count, folder = (*sys.argv[1:], *("1000000", scratch)[len(sys.argv) - 2 :])
        main(Path(calls), int(count), Path(folder))
