"""The simulator against a real Nominatim on the same extracts.

python -m benchmarks.fidelity EXTRACT... [--keep FOLDER]
"""

import argparse
import random
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from replaymap.backends.base import Backend
from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.backends.local_nominatim import local_nominatim
from replaymap.drift.fidelity import Agreement, Trial, fidelity
from replaymap.geo import gazetteer
from replaymap.geo.point import Point
from replaymap.ingest import osm_objects
from replaymap.ingest.osm import read_osm
from replaymap.providers.exchanges import rows_of
from replaymap.providers.messages import Request
from replaymap.providers.queries import Answer, Reverse, Search
from replaymap.providers.records import Place
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit

NOMINATIM = provider_named("nominatim")
PLACE_KEYS = ("amenity", "shop", "tourism", "leisure", "office", "craft", "historic", "healthcare")
SEARCHES, STREET_SEARCHES, POINTS = 1000, 100, 300
SCATTER_DEG = 0.0005
WRONG_CITIES = ("Lisbon", "Nairobi", "Lima", "Hanoi", "Ottawa")

RECORDED = "Reworded searches, every named place recorded once by name"
KNOWABLE = "The same, without those that live answers with an object in no recording"
IMPORTED = "Reworded searches, from the extract"
STREETS = "Reworded searches for streets, from the extract"
REVERSE = "Reverse, the same object"
SAME_STREET = "Reverse, the same street where live names one"


def named_objects(extract: Path) -> tuple[list[tuple[str, Point]], list[str]]:
    """The places with their positions, and the streets' names. The importer has no say in it."""
    places, streets = [], set()
    with osm_objects.opened(extract) as (_, objects):
        for _, tags, geometry in objects:
            if "name" in tags and any(key in tags for key in PLACE_KEYS):
                places.append((tags["name"], Point(geometry.centroid.y, geometry.centroid.x)))
            elif "name" in tags and "highway" in tags and geometry.length:
                streets.add(tags["name"])
    return places, sorted(streets)


def misread(name: str, chance: random.Random) -> str:
    """With one letter replaced by another of the same script."""
    letters = [at for at, letter in enumerate(name) if letter.isalpha()]
    if not letters:
        return name
    at = chance.choice(letters)
    close = (chr(ord(name[at]) + step) for step in range(-12, 13))
    others = [c for c in close if c.isalpha() and c.lower() != name[at].lower()]
    return name[:at] + chance.choice(others or "x") + name[at + 1 :]


def rewordings(name: str, found: Place | None, chance: random.Random) -> list[str]:
    address = found.address if found else {}
    city = address.get("city") or address.get("town") or address.get("suburb")
    if not city and found and found.point:
        city = gazetteer.nearest_town(found.point).name
    half = len(name) // 2
    pieces = (
        name.split() if " " in name or name.isascii() or name < "⺀" else [name[:half], name[half:]]
    )
    plain = "".join(c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))
    return [
        name.upper(),
        unicodedata.normalize("NFC", plain.lower()),
        f"{name}, {city}" if city else name,
        f"{name} {address['road']}" if address.get("road", name) != name else name,
        " ".join(pieces[:-1] if chance.random() < 0.5 else pieces[1:]),
        " ".join(reversed(pieces)),
        misread(name, chance),
        f"{name}, {chance.choice(WRONG_CITIES)}",
    ]


def reworded(answers: dict[str, Answer], count: int, chance: random.Random) -> list[Request]:
    texts = {
        text
        for name, answer in answers.items()
        for text in rewordings(name, next(iter(answer.places), None), chance)
        if text.strip() and text not in answers
    }
    chosen = chance.sample(sorted(texts), min(count, len(texts)))
    return [NOMINATIM.write_request(Search(text)) for text in chosen]


def trials(extract: Path, live: Backend, seed: int = 0) -> Iterator[tuple[str, list[Trial]]]:
    chance = random.Random(seed)
    places, streets = named_objects(extract)
    calls = {name: live.ask(NOMINATIM, Search(name)) for name in dict(places)}
    searches = reworded({name: call.answer for name, call in calls.items()}, SEARCHES, chance)
    streets = chance.sample(streets, min(len(streets), STREET_SEARCHES // 2))
    by_street = {name: live.ask(NOMINATIM, Search(name)).answer for name in streets}
    points = [
        Point(*(round(chance.gauss(degrees, SCATTER_DEG), 6) for degrees in (at.lat, at.lon)))
        for _, at in chance.choices(places, k=POINTS)
    ]
    seen = {place.key for call in calls.values() for place in call.answer.places}
    with tempfile.TemporaryDirectory() as scratch:
        recorded, imported = Path(scratch, "recorded"), Path(scratch, "imported")
        exchanges = (NOMINATIM.exchange(call.request, call.reply, None) for call in calls.values())
        commit(recorded, (row for exchange in exchanges for row in rows_of(exchange)))
        commit(imported, read_osm(extract))
        for case, snapshot, requests in (
            (RECORDED, recorded, searches),
            (IMPORTED, imported, searches),
            (STREETS, imported, reworded(by_street, STREET_SEARCHES, chance)),
            (REVERSE, imported, [NOMINATIM.write_request(Reverse(point)) for point in points]),
        ):
            result = fidelity(snapshot, live, requests)
            if result.unreachable:
                raise SystemExit(f"{extract.name}: {result.unreachable[0]}")
            yield case, result.trials
            if case == RECORDED:
                yield (
                    KNOWABLE,
                    [t for t in result.trials if not t.live or t.live.places[0].key in seen],
                )


def street_of(answer: Answer) -> str | None:
    return answer.places[0].address.get("road") if answer else None


def report(title: str, cases: dict[str, list[Trial]]) -> None:
    print(f"\n{title}\n\n| Case | Requests | Agree | Live answers | Agree |\n|---|---|---|---|---|")
    for case, group in cases.items():
        if (found := Agreement.of(group)).answered:
            shares = f"{found.agreement:.1%} | {found.answered:,} | {found.agreement_answered:.1%}"
            print(f"| {case} | {found.n:,} | {shares} |")
    if named := [trial for trial in cases[REVERSE] if street_of(trial.live)]:
        same = sum(street_of(trial.live) == street_of(trial.simulated) for trial in named)
        print(f"| {SAME_STREET} | | | {len(named):,} | {same / len(named):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extracts", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to reuse Nominatim's imports")
    arguments = parser.parse_args()
    pooled: dict[str, list[Trial]] = defaultdict(list)
    for extract in arguments.extracts:
        with (
            local_nominatim(extract, keep=arguments.keep) as url,
            LiveBackend(LiveOptions({"nominatim": url})) as live,
        ):
            cases = dict(trials(extract, live))
        report(extract.name, cases)
        for case, group in cases.items():
            pooled[case] += group
    report("Pooled", pooled)


if __name__ == "__main__":
    main()
