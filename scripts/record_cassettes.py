"""Records the demo's two cassettes from a real Nominatim. Afterwards, run `make snapshot`."""

import random
import tempfile
from pathlib import Path

import osmium

from replaymap import LiveBackend, LiveOptions, Point, RecordingBackend
from replaymap.backends.local_nominatim import local_nominatim
from replaymap.core.queries import Query, Reverse, Search
from replaymap.core.records import Place
from replaymap.demo import EDITED_CASSETTE, EXTRACT, FIRST_CASSETTE
from replaymap.drift.audit import audit
from replaymap.ingest.exporting import export
from replaymap.providers.registry import provider_named
from replaymap.sources.osm.extract import read_osm

# These edits are made up. cassettes/README.md discloses them.
RENAMED, MOVED, CLOSED = 4745464002, 4754875476, 1621458422
ALWAYS_ASKED = ("Ateneum", "Kiasma", "Kirjava Lintu", "Sininen Tulppaani", "Palmroth")


def queries() -> list[Query]:
    chance = random.Random(0)
    places = (row for row in read_osm(EXTRACT) if isinstance(row, Place))
    names = sorted({place.name for place in places if place.name} - set(ALWAYS_ASKED))
    points = [
        Point(round(chance.uniform(60.165, 60.178), 5), round(chance.uniform(24.936, 24.952), 5))
        for _ in range(20)
    ]
    searches = (Search(name, limit=5) for name in (*ALWAYS_ASKED, *chance.sample(names, 75)))
    return [*searches, *map(Reverse, points)]


def write_edited_extract(path: Path) -> None:
    with osmium.SimpleWriter(path) as writer:
        for item in osmium.FileProcessor(EXTRACT):
            node = item.id if item.is_node() else None
            if node == RENAMED:
                item = item.replace(tags=dict(item.tags) | {"name": "Kirjava Lintu Books"})
            elif node == MOVED:
                item = item.replace(location=(item.lon, item.lat + 0.001))
            elif node == CLOSED:
                item = item.replace(tags=dict(item.tags) | {"shop": "vacant"})
            writer.add(item)


def recorder(snapshot: Path, url: str) -> RecordingBackend:
    return RecordingBackend(snapshot, LiveBackend(LiveOptions({"nominatim": url})))


def main(folder: Path) -> None:
    first, edited, edited_extract = folder / "first", folder / "edited", folder / "edited.osm.pbf"
    with local_nominatim(EXTRACT) as url, recorder(first, url) as backend:
        for query in queries():
            backend.ask(provider_named("nominatim"), query)
    write_edited_extract(edited_extract)
    with local_nominatim(edited_extract) as url, recorder(edited, url) as backend:
        audit(first, backend)  # So that the cassette has whatever the demo's audit will ask.
    for snapshot, cassette in ((first, FIRST_CASSETTE), (edited, EDITED_CASSETTE)):
        cassette.unlink(missing_ok=True)
        export(snapshot, cassette)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
