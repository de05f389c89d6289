"""Searches in Google's dialect among the synthetic places that `importing scale` has imported."""

import itertools
import json
import os
import random
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote_plus

import numpy as np

import replaymap
from benchmarks.fidelity import misread
from benchmarks.measure import in_fresh_process, memory_mb, print_table
from replaymap.core.records import Place

GOOGLE = "https://maps.googleapis.com/maps/api/place/textsearch/json?query="

_TIMED, _HELD_OUT = range(1001), range(10_000, 10_500)
_KINDS: dict[str, Callable[[Place, str], str]] = {
    "`Name, Town`": lambda place, town: f"{place.name}, {town}",
    "`name town`": lambda place, town: f"{place.name} {town}".lower(),
    "`where is Name in Town?`": lambda place, town: f"where is {place.name} in {town}?",
    '`"NAME" red sign Town`': lambda place, town: f'"{place.name.upper()}" red sign {town}',
    "A typo, and the town": lambda place, town: (
        f"{misread(place.name, random.Random(place.key))}, {town}"
    ),
    "The name and the address": lambda place, town: f"{place.name}, {place.address_line or town}",
    "A phone number": lambda place, _: place.tags.get("phone", ""),
}


def some_places(work: Path, numbers: range) -> list[Place]:
    os.environ["REPLAYMAP_CACHE"] = str(work / "cache")
    places = replaymap.open(work / "snapshot").places
    return list(itertools.islice(places, numbers.start, numbers.stop))


def _times(work: Path) -> list[tuple[object, ...]]:
    """Opening and a first search, the median and p99 of 1,000 more in ms, and private memory."""
    texts = [f"{one.name}, {one.address.get('city', '')}" for one in some_places(work, _TIMED)]
    urls = [GOOGLE + quote_plus(text) for text in texts]
    replaymap.ReplayBackend(work / "snapshot").send(replaymap.Request(urls[0]))  # Imports.
    stamps = [(time.process_time(), time.perf_counter())]
    backend = replaymap.ReplayBackend(work / "snapshot")
    for url in urls:
        backend.send(replaymap.Request(url))
        stamps.append((time.process_time(), time.perf_counter()))
    return [
        (name, times[0], *np.percentile(times[1:], (50, 99)), memory_mb())
        for name, times in zip(("CPU", "Clock"), np.diff(stamps, axis=0).T * 1e3, strict=True)
    ]


def _by_kind(work: Path) -> list[tuple[object, ...]]:
    """A place is found if one of the first three has its name and its town."""
    places = [one for one in some_places(work, _HELD_OUT) if one.name and not one.closed]
    backend, rows = replaymap.ReplayBackend(work / "snapshot"), list[tuple[object, ...]]()
    for kind, text_of in _KINDS.items():
        found, times_ms = [], []
        for place in places:
            if (town := place.address.get("city")) and (text := text_of(place, town)):
                began = time.process_time()
                reply = backend.send(replaymap.Request(GOOGLE + quote_plus(text)))
                times_ms.append((time.process_time() - began) * 1e3)
                first = json.loads(reply.body)["results"][:3]
                names = (one["name"].lower() for one in first if town in one["formatted_address"])
                found.append(place.name.lower() in names)
        rows.append((kind, len(found), 100 * np.mean(found), *np.percentile(times_ms, (50, 99))))
    return rows


def print_searches(work: Path) -> None:
    header = "Time", "Open, ms", "Median, ms", "p99, ms", "Private, MB"
    print_table("Searches for a name and its town", header, in_fresh_process(_times, work))
    header = "A model types", "Texts", "Found, %", "Median, CPU ms", "p99, CPU ms"
    print_table("Searches of other kinds", header, in_fresh_process(_by_kind, work))
