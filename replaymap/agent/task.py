"""A task: what the policy is shown, and the label that it never sees."""

import hashlib
import re
from collections.abc import Iterable

import msgspec
from msgspec.structs import asdict, replace

from replaymap.core.queries import FindPanorama
from replaymap.geo import gazetteer
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Point


class Task(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One problem: an `image`, `clue` or `panorama` to show, and a label that stays hidden.

    The label is a `point`, or names, or both. `load_tasks` reads tasks from a file.
    """

    id: str
    """Unique within its set."""

    # The question
    image: str = ""
    """Where the photo is on this machine."""
    image_sha256: str = ""
    clue: str = ""
    """Text shown with the photo, or in place of one."""
    panorama: str = ""
    """The key of the panorama at which a street-view episode starts, or a `spawn_near`."""
    heading: float = 0.0

    # The label
    point: Point | None = None
    """As published, in `datum`. None if the label is only names."""
    datum: Datum = Datum.WGS84
    datum_assumed: bool = False
    city: str = ""
    state: str = ""
    country: str = ""
    names_estimated: bool = False
    """Whether those three names come from the gazetteer and `point`, and not from the data set."""

    extra: dict[str, str] = {}
    """The set's other columns, to break results down by."""

    @property
    def truth(self) -> Point | None:
        """The label in WGS-84."""
        return self.point and convert(self.point, self.datum, Datum.WGS84)

    @property
    def hash(self) -> str:
        """Of the question alone, so the same photo matches under any name, path or label."""
        return _hash((self.image_sha256, self.clue, self.panorama, float(self.heading)))


def with_estimated_names(task: Task) -> Task:
    """A task whose label is a bare position, with the city, state and country there filled in."""
    if task.city or task.state or task.country or (truth := task.truth) is None:
        return task
    city = gazetteer.city_at(truth)
    town = city or gazetteer.nearest_town(truth)
    return replace(
        task,
        city=city.name if city else "",
        state=town.state,
        country=town.country.name,
        names_estimated=True,
    )


def spawn_near(point: Point) -> str:
    """In place of a panorama's key: whichever of Google's is nearest to a point, within 50 m."""
    return f"google:@{point.lat},{point.lon}"


def spawn_query(panorama: str) -> FindPanorama:
    """The query that finds a task's `panorama`."""
    if found := re.fullmatch(r"google:@(.+),(.+)", panorama):
        return FindPanorama(near=Point.parse(lat=found[1], lon=found[2]))
    return FindPanorama(panorama)


def tasks_hash(tasks: Iterable[Task]) -> str:
    """A hash of a task set, in order, without the photos' paths and any estimated names."""
    # Empty fields take no part, so one can be added without changing any stored hash.
    unnamed = dict.fromkeys(("city", "state", "country", "names_estimated"))
    rows = (
        asdict(task) | {"image": ""} | (unnamed if task.names_estimated else {}) for task in tasks
    )
    return _hash([{name: value for name, value in row.items() if value} for row in rows])


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]
