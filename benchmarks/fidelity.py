"""The simulator against a real Nominatim on the same extracts.

python -m benchmarks.fidelity EXTRACT... [--keep FOLDER] [--searches N]
"""

import argparse
import random
import tempfile
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from replaymap.backends.base import Backend, Call
from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.backends.local_nominatim import local_nominatim
from replaymap.core.messages import Request
from replaymap.core.queries import Answer, Reverse, Search
from replaymap.core.records import Place, Record, Removal
from replaymap.drift.fidelity import Agreement, Trial, fidelity
from replaymap.geo import gazetteer
from replaymap.geo.point import Point
from replaymap.providers.exchanges import rows_of
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit
from replaymap.sources.osm import objects as osm_objects
from replaymap.sources.osm.extract import read_osm

NOMINATIM = provider_named("nominatim")
SHOP_KEYS = ("amenity", "shop", "tourism", "leisure", "office", "craft", "historic", "healthcare")
SEARCHES, STREET_SEARCHES, POINTS = 1000, 100, 300
SCATTER_DEG = 0.0005
WRONG_CITIES = ("Lisbon", "Nairobi", "Lima", "Hanoi", "Ottawa")

RECORDED = "Reworded searches, every named place recorded once by name"
SHOPS_RECORDED = "Reworded searches, only shops, amenities and sights recorded"
IMPORTED = "Reworded searches, from the extract"
STREETS = "Reworded searches for streets, from the extract"
REVERSE = "Reverse, the same object"
SAME_STREET = "Reverse, the same street where live names one"


def named_objects(extract: Path) -> tuple[list[tuple[str, Point]], list[str], list[str]]:
    """Shops, amenities and sights; streets' names; all names. The importer has no say in it."""
    shops, streets, names = [], set(), set()
    with osm_objects.opened(extract, Counter()) as (_, batches):
        pairs = (zip(one.tags.to_pylist(), one.geometries, strict=True) for one in batches)
        for tags, geometry in ((dict(tags), at) for some in pairs for tags, at in some):
            if name := tags.get("name"):
                names.add(name)
                if any(key in tags for key in SHOP_KEYS):
                    shops.append((name, Point(geometry.centroid.y, geometry.centroid.x)))
                elif "highway" in tags and geometry.length:
                    streets.add(name)
    return shops, sorted(streets), sorted(names)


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


def reworded(calls: dict[str, Call], count: int, chance: random.Random) -> list[Request]:
    texts = {
        text
        for name, call in calls.items()
        for text in rewordings(name, next(iter(call.answer.places), None), chance)
        if text.strip() and text not in calls
    }
    chosen = chance.sample(sorted(texts), min(count, len(texts)))
    return [NOMINATIM.write_request(Search(text)) for text in chosen]


def recordings(calls: Iterable[Call]) -> Iterator[Record | Removal]:
    for call in calls:
        yield from rows_of(NOMINATIM.exchange(call.request, call.reply, None))


def trials(
    extract: Path, live: Backend, seed: int = 0, count: int = SEARCHES
) -> Iterator[tuple[str, list[Trial]]]:
    chance = random.Random(seed)
    shops, streets, names = named_objects(extract)
    by_name = {name: live.ask(NOMINATIM, Search(name)) for name in names}
    by_shop = {name: by_name[name] for name, _ in shops}
    searches = reworded(by_shop, count, chance)
    streets = chance.sample(streets, min(len(streets), STREET_SEARCHES // 2))
    points = [
        Point(*(round(chance.gauss(degrees, SCATTER_DEG), 6) for degrees in (at.lat, at.lon)))
        for _, at in chance.choices(shops, k=POINTS)
    ]
    street_searches = reworded({name: by_name[name] for name in streets}, STREET_SEARCHES, chance)
    with tempfile.TemporaryDirectory() as scratch:
        recorded, shops_only, imported = (Path(scratch, name) for name in ("all", "shops", "osm"))
        commit(recorded, recordings(by_name.values()))
        commit(shops_only, recordings(by_shop.values()))
        commit(imported, read_osm(extract))
        for case, snapshot, requests in (
            (RECORDED, recorded, searches),
            (SHOPS_RECORDED, shops_only, searches),
            (IMPORTED, imported, searches),
            (STREETS, imported, street_searches),
            (REVERSE, imported, [NOMINATIM.write_request(Reverse(point)) for point in points]),
        ):
            result = fidelity(snapshot, live, requests)
            if result.unreachable:
                raise SystemExit(f"{extract.name}: {result.unreachable[0]}")
            yield case, result.trials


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
    parser.add_argument("--searches", type=int, default=SEARCHES, help="for each extract")
    arguments = parser.parse_args()
    pooled: dict[str, list[Trial]] = defaultdict(list)
    for extract in arguments.extracts:
        with (
            local_nominatim(extract, keep=arguments.keep) as url,
            LiveBackend(LiveOptions({"nominatim": url})) as live,
        ):
            cases = dict(trials(extract, live, count=arguments.searches))
        report(extract.name, cases)
        for case, group in cases.items():
            pooled[case] += group
    report("Pooled", pooled)


if __name__ == "__main__":
    main()
