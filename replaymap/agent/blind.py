"""The `blind` baseline, which sees no task and answers where the snapshot is densest."""

import itertools
import json
from collections.abc import Sequence
from typing import Final

import numpy as np

from replaymap.agent.policy import Policy, ScriptedPolicy
from replaymap.agent.rewards import LADDER_M
from replaymap.errors import InputError
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import EARTH_RADIUS_M, Point
from replaymap.snapshot.store import Snapshot

_BLIND_SAMPLE: Final = 2000


def blind_policy(snapshot: Snapshot, datum: Datum) -> Policy:
    if (spot := busiest_spot(snapshot)) is None:
        raise InputError("the snapshot has no places or panoramas for `blind` to go by")
    reply = blind_reply(spot, datum)
    return ScriptedPolicy("blind", lambda prompt: reply)


def blind_reply(wgs84: Point, datum: Datum) -> str:
    point = convert(wgs84, Datum.WGS84, datum)
    return json.dumps({"lat": point.lat, "lon": point.lon, "city": "", "country": ""})


def busiest_spot(snapshot: Snapshot) -> Point | None:
    """The best answer, were tasks spread like the snapshot's places and panoramas."""
    # Tables are in the order of their keys' hashes, so their first rows are a random sample.
    share = _BLIND_SAMPLE / max(_BLIND_SAMPLE, len(snapshot.places) + len(snapshot.panoramas))
    places = itertools.islice(snapshot.places, round(share * len(snapshot.places)))
    panoramas = itertools.islice(snapshot.panoramas, round(share * len(snapshot.panoramas)))
    points = [place.point for place in places if place.point] + [each.point for each in panoramas]
    return next(iter(by_density(points)), None)


def by_density(points: Sequence[Point]) -> list[Point]:
    """First, the point that has the most others within the radii at which answers are scored."""
    if not points:
        return []
    lat, lon = np.radians([(point.lat, point.lon) for point in points]).T
    vectors = np.column_stack((np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
    closeness = vectors @ vectors.T
    hits = [(closeness > np.cos(m / EARTH_RADIUS_M)).sum(axis=1) for m in LADDER_M]
    return [points[at] for at in np.argsort(-np.sum(hits, axis=0), kind="stable")]
