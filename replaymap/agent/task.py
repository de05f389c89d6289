"""A task: what the policy is shown, and the label that it never sees."""

import hashlib
from collections.abc import Iterable

import msgspec

from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Point


class Task(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Unique within its set."""

    # The question
    image: str = ""
    """Where the photo is on this machine."""
    image_sha256: str = ""
    clue: str = ""
    """Text shown with the photo, or in place of one."""
    panorama: str = ""
    """The key of the panorama at which a street-view episode starts."""
    heading: float = 0.0

    # The label
    point: Point | None = None
    """As published, in `datum`. None if the label is only names."""
    datum: Datum = Datum.WGS84
    datum_assumed: bool = False
    city: str = ""
    state: str = ""
    country: str = ""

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


def tasks_hash(tasks: Iterable[Task]) -> str:
    """Of everything in a task set, in order, but where its photos are kept."""
    # Empty fields take no part, so one can be added without changing any stored hash.
    rows = (msgspec.structs.asdict(task) | {"image": ""} for task in tasks)
    return _hash([{name: value for name, value in row.items() if value} for row in rows])


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]
