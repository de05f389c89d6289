"""How right and how quick `drift` and `diff` are.

python -m benchmarks.drift monaco OLD.osm.pbf NEW.osm.pbf [--old URL --new URL]
python -m benchmarks.drift second-server EXTRACT [--old URL]
python -m benchmarks.drift counts OLD.osm.pbf NEW.osm.pbf
python -m benchmarks.drift million

The truth comes from the extracts' own tags and from the raw replies, with none of our comparison.
"""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec
import osmium
import shapely
from geographiclib.geodesic import Geodesic

from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.backends.local_nominatim import local_nominatim
from replaymap.core.queries import Reverse, Search
from replaymap.core.records import Place
from replaymap.drift.audit import Audit, audit
from replaymap.drift.caller import Caller
from replaymap.drift.diff import diff
from replaymap.drift.plan import stratum
from replaymap.drift.sampling import interval, stratified
from replaymap.geo.point import Point
from replaymap.ingest.importing import import_files
from replaymap.ingest.plans import Job
from replaymap.ingest.recording import record
from replaymap.providers.exchanges import rows_of
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit

KEYS = ("amenity", "shop", "tourism", "leisure", "office", "craft", "historic", "healthcare")


class Thing(NamedTuple):
    name: str
    lat: float
    lon: float
    is_place: bool
    """Whether it has a name and one of `KEYS`."""


def things_in(extract: Path) -> dict[str, Thing]:
    """Every tagged node, way and area, by key. An outline lies at its centroid."""
    wkb, things = osmium.geom.WKBFactory(), {}
    for one in (
        osmium.FileProcessor(extract).with_areas().with_filter(osmium.filter.EmptyTagFilter())
    ):
        with contextlib.suppress(RuntimeError, osmium.InvalidLocationError):
            if one.is_node():
                key, shape = f"N{one.id}", wkb.create_point(one)
            elif one.is_way():
                key, shape = f"W{one.id}", wkb.create_linestring(one)
            elif one.is_area():
                key, shape = f"{'RW'[one.from_way()]}{one.orig_id()}", wkb.create_multipolygon(one)
            else:
                continue
            centre, name = shapely.from_wkb(shape).centroid, one.tags.get("name", "")
            is_place = bool(name) and any(tag in one.tags for tag in KEYS)
            things[f"osm:{key}"] = Thing(name, centre.y, centre.x, is_place)
    return things


def gap_m(one, other) -> float:
    return Geodesic.WGS84.Inverse(one.lat, one.lon, other.lat, other.lon)["s12"]


def served(url: str, things: dict[str, Thing]) -> dict[str, Thing]:
    """Those of the things that a Nominatim holds, as its own lookup names and places them."""
    ids, held = [key.removeprefix("osm:") for key in things], {}
    with httpx.Client(base_url=url) as client:
        for at in range(0, len(ids), 50):
            params = {"osm_ids": ",".join(ids[at : at + 50]), "format": "jsonv2"}
            for one in client.get("/lookup", params=params).json():
                if (key := key_of(one)) in things:
                    spot = float(one["lat"]), float(one["lon"])
                    held[key] = Thing(one["name"], *spot, things[key].is_place)
    return held


def namesake(thing: Thing, there: dict[str, Thing], here: dict[str, Thing]) -> Thing | None:
    """The nearest object within 100 m that has this name there, but not here."""
    near = [
        other
        for key, other in there.items()
        if other.name.casefold() == thing.name.casefold() and gap_m(thing, other) <= 100
        if key not in here or here[key].name != other.name
    ]
    return min(near, key=lambda other: gap_m(thing, other), default=None)


def true_changes(old: dict[str, Thing], new: dict[str, Thing]) -> set[tuple[str, str]]:
    """Keys and kinds, for the objects that are places on either side."""
    changes = set()
    for key, thing in old.items():
        if thing.is_place:
            now = new.get(key)
            if (now := now if now and now.name else namesake(thing, new, old) or now) is None:
                changes.add((key, "removed"))
                continue
            changes |= {(key, "renamed")} if now.name != thing.name else set()
            changes |= {(key, "moved")} if gap_m(thing, now) > 25 else set()
    for key, thing in new.items():
        if thing.is_place and key not in old and not namesake(thing, old, new):
            changes.add((key, "added"))
    return changes


def key_of(result: dict) -> str:
    return f"osm:{result['osm_type'][0].upper()}{result['osm_id']}"


def results(body: bytes) -> list[dict]:
    content = json.loads(body)
    return content if isinstance(content, list) else [content] * ("error" not in content)


def keys_in(body: bytes) -> set[str]:
    return {key_of(one) for one in results(body) if "osm_id" in one}


def replies_differ(before: bytes, after: bytes) -> bool:
    """Whether a reader would see another list: other words or kinds, or a spot 25 m away."""
    old, new = results(before), results(after)
    return len(old) != len(new) or any(
        any(one[field] != other[field] for field in ("display_name", "category", "type"))
        or gap_m(*(Point(float(r["lat"]), float(r["lon"])) for r in (one, other))) > 25
        for one, other in zip(old, new, strict=True)
    )


def audit_of(folder: Path, extract: Path, old_url: str, new_url: str) -> tuple[Audit, Caller]:
    """Records a search by name and a reverse for each place, and audits them on another server."""
    places = [thing for thing in things_in(extract).values() if thing.is_place]
    queries = [Search(name) for name in sorted({thing.name for thing in places})]
    queries += [Reverse(Point(round(one.lat, 7), round(one.lon, 7))) for one in places]
    jobs = [Job(provider_named("nominatim").write_request(query)) for query in queries]
    import_files(folder, [extract])
    record(folder, jobs, LiveOptions({"nominatim": old_url}))
    with LiveBackend(LiveOptions({"nominatim": new_url})) as live:
        caller = Caller(live)
        done = audit(folder, caller)
    print(f"{len(done.findings)} of {len(done.checked)} requests drifted ({done.rate:.2%})")
    print(f"{len(done.unreachable)} unreachable; calls: {done.calls}")
    return done, caller


def score(title: str, found: set, true: set) -> None:
    right = len(found & true)
    print(f"{title}: precision {right}/{len(found)} = {right / (len(found) or 1):.1%},", end=" ")
    print(f"recall {right}/{len(true)} = {right / (len(true) or 1):.1%}")


def score_requests(done: Audit, caller: Caller) -> None:
    recorded = done.plan.snapshot.exchanges
    true = {one.key for one in recorded if replies_differ(one.body, caller.exchanges[one.key].body)}
    found = {finding.audited.pages[0] for finding in done.findings}
    score("Requests", found, true)
    for key in sorted(found ^ true):
        print("  ", "false" if key in found else "missed", key)


def score_places(title: str, done: Audit, caller: Caller, old: dict, new: dict) -> None:
    """Among the places that a recorded reply lists or, for `added`, that its live reply does."""
    recorded = list(done.plan.snapshot.exchanges)
    listed = {key for one in recorded for key in keys_in(one.body)}
    listed_now = {key for one in recorded for key in keys_in(caller.exchanges[one.key].body)}
    seen = dict.fromkeys(("removed", "renamed", "moved"), (listed, old))
    seen["added"] = listed_now, new

    def in_view(changes) -> set[tuple[str, str]]:
        return {
            (key, kind)
            for key, kind in changes
            if kind in seen and key in seen[kind][0]
            if key in seen[kind][1] and seen[kind][1][key].is_place
        }

    true = in_view(true_changes(old, new))
    found = in_view((change.key, change.kind.value) for change in done.changes)
    score(title, found, true)
    for kind in seen:
        score(f"  {kind}", *({one for one in side if one[1] == kind} for side in (found, true)))
    for key, kind in sorted(found ^ true):
        print(
            "  ",
            "false" if (key, kind) in found else "missed",
            kind,
            key,
            old.get(key),
            new.get(key),
        )


def coverage(done: Audit, draws: int = 2000) -> None:
    """Samples of a full audit's own verdicts, drawn as `--sample` draws them."""
    drifted = {finding.audited for finding in done.findings}
    strata = {audited: stratum(done.plan.snapshot, audited) for audited in done.checked}
    for size in (30, 100, 300):
        covered = 0
        for seed in range(draws):
            found = len(drifted.intersection(stratified(done.checked, size, strata.get, seed)))
            low, high = interval(found, size, len(done.checked))
            covered += low <= done.rate <= high
        print(f"Samples of {size}: {covered / draws:.1%} of {draws:,} intervals cover the rate")


def counts(folder: Path, old_path: Path, new_path: Path) -> None:
    """`diff` of the imported extracts, and each place on which a count by id disagrees with it."""
    for name, extract in (("old", old_path), ("new", new_path)):
        import_files(folder / name, [extract])
    done = diff(folder / "old", folder / "new", categories=KEYS, named=True)
    print("diff:", done.counts["places"])
    old, new = (
        {key: thing for key, thing in things_in(path).items() if thing.is_place}
        for path in (old_path, new_path)
    )
    both = old.keys() & new.keys()
    by_id = {(key, "added") for key in new.keys() - both}
    by_id |= {(key, "removed") for key in old.keys() - both}
    by_id |= {(key, "renamed") for key in both if old[key].name != new[key].name}
    by_id |= {(key, "moved") for key in both if gap_m(old[key], new[key]) > 25}
    print("By id:", dict(Counter(kind for _, kind in sorted(by_id))))
    ours = {(change.key, change.kind.value) for change in done.changes}
    ours = {one for one in ours if one[1] in ("added", "removed", "renamed", "moved")}
    for key, kind in sorted(by_id ^ ours, key=lambda one: one[::-1]):
        stored = (side.places.get(key) for side in (done.before, done.after))
        print("  ", "only diff" if (key, kind) in ours else "only by id", kind, key, end=" ")
        print(*(place and f"{place.label} ({place.category})" for place in stored), sep=" -> ")


def million(folder: Path, count: int = 1_000_000) -> None:
    """Two snapshots of synthetic places, of which 1% each are renamed, moved, removed and added."""

    def places(*, edited: bool) -> Iterator[Place]:
        draw = random.Random(0)
        for number in range(count):
            lat, lon = draw.uniform(-60, 70), draw.uniform(-180, 180)
            address = {"road": f"Street {draw.randrange(10**5)}", "city": f"Town {number % 999}"}
            place = Place(
                "osm", f"N{number}", f"Shop {number}", lat, lon, "shop=books", {}, address
            )
            edits = (
                {"name": f"Cafe {number}"},
                {"lat": lat + 0.01},
                {"id": f"W{number}", "name": "New"},
            )
            fate = number % 100 if edited else 99
            yield msgspec.structs.replace(place, **edits[fate]) if fate < len(edits) else place

    commit(folder / "old", places(edited=False))
    commit(folder / "new", places(edited=True))
    command = [sys.executable, "-m", "replaymap", "diff", folder / "old", folder / "new", "--json"]
    started = time.perf_counter(), sum(os.times()[2:4])
    output = subprocess.run(command, capture_output=True, check=True).stdout
    wall_s, cpu_s = time.perf_counter() - started[0], sum(os.times()[2:4]) - started[1]
    print(f"{json.loads(output)['places']} in {wall_s:.1f} s ({cpu_s:.1f} s of CPU)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("monaco", "second-server", "counts", "million"))
    parser.add_argument("extracts", type=Path, nargs="*")
    parser.add_argument("--old", help="A running Nominatim on the first extract.")
    parser.add_argument("--new", help="A running Nominatim on the last.")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.what == "million":
            return million(folder)
        old, new = options.extracts[0], options.extracts[-1]
        if options.what == "counts":
            return counts(folder, old, new)
        old_url = options.old or stack.enter_context(local_nominatim(old))
        new_url = options.new or stack.enter_context(local_nominatim(new))
        done, caller = audit_of(folder / "full", old, old_url, new_url)
        score_requests(done, caller)
        if options.what == "monaco":
            tagged = things_in(old), things_in(new)
            held = list(map(served, (old_url, new_url), tagged))
            score_places("Places, by what the servers hold", done, caller, *held)
            score_places("Places, by the extracts' objects", done, caller, *tagged)
            coverage(done)
            recorded = (row for one in done.plan.snapshot.exchanges for row in rows_of(one))
            commit(folder / "bare", recorded)
            with LiveBackend(LiveOptions({"nominatim": new_url})) as live:
                bare = audit(folder / "bare", caller := Caller(live))
            score_requests(bare, caller)
            score_places("Places, with no extract imported", bare, caller, *held)
    return None


if __name__ == "__main__":
    main()
