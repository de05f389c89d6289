"""Synthetic recordings: Nominatim searches in several scripts, with replies of about 2 KB."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from replaymap import Reply, Request
from replaymap.providers.registry import provider_for
from replaymap.snapshot.commit import commit

HOST = "http://nominatim.openstreetmap.org"
_WORDS = (
    *("cafe", "bakery", "museum", "station", "market", "golden", "old", "royal", "park", "hotel"),
    *("pharmacy", "bank", "church", "school", "Köln", "São", "Москва", "公园"),
)


def url(number: int) -> str:
    text = " ".join((*random.Random(number).choices(_WORDS, k=2), str(number)))
    return Request.get(f"{HOST}/search", {"q": text, "format": "jsonv2", "limit": 5}).url


def recordings(numbers: Iterable[int]) -> Iterator[tuple[str, Reply]]:
    for number in numbers:
        chance = random.Random(number)
        results = [
            {
                "place_id": chance.getrandbits(28),
                "licence": "Synthetic data for a benchmark, which describes no real place at all",
                "osm_type": "node",
                "osm_id": chance.getrandbits(32),
                "lat": f"{chance.uniform(-60, 70):.7f}",
                "lon": f"{chance.uniform(-180, 180):.7f}",
                "category": "amenity",
                "type": chance.choice(_WORDS),
                "name": " ".join(chance.choices(_WORDS, k=2)),
                "display_name": ", ".join(chance.choices(_WORDS, k=12)),
                "boundingbox": [f"{chance.uniform(-60, 70):.7f}" for _ in range(4)],
            }
            for _ in range(5)
        ]
        yield url(number), Reply.of_json(results)


def write_snapshot(folder: Path, pairs: Iterable[tuple[str, Reply]]) -> None:
    commit(folder, (provider_for(at).exchange(Request(at), reply, None) for at, reply in pairs))
