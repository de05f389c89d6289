"""What Google's several APIs have in common."""

from typing import ClassVar

from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Query
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.providers.base import Provider

ORIGIN = "google"
MAPS_URL = "https://maps.googleapis.com/maps/api"
PLACES_URL = "https://places.googleapis.com/v1"

PAGE_SIZE = 20
MAX_RESULTS = 60
MAX_RADIUS_M = 50_000


class Api(Provider):
    """One of the APIs behind the provider `google`, which leaves the meaning of requests to it.

    This base class stands for any other API, whose requests are only recorded and replayed.
    """

    prefixes: ClassVar[tuple[str, ...]]
    """How the paths of its endpoints start."""

    def request_for(self, query: Query) -> Request | None:
        """As `write_request`, with None for a query that is another API's."""
        return None

    def write_empty(self, request: Request) -> Reply | None:
        """The reply that says there is nothing, where the endpoint has one."""
        return None


def required(value: str, name: str) -> str:
    if not value.strip():
        raise InputError(f"Invalid request. Missing the '{name}' parameter.")
    return value


def read_point(text: str) -> Point:
    lat, _, lon = text.partition(",")
    return Point.parse(lat=lat, lon=lon)


def read_box(text: str) -> Box:
    """From `south,west|north,east`."""
    low, _, high = text.partition("|")
    return Box.between(read_point(low), read_point(high))


def write_point(point: Point) -> str:
    return f"{point.lat:.7f},{point.lon:.7f}"


def language_code(query: Query) -> str | None:
    """Google takes one language, not a list."""
    return query.language.partition(",")[0].partition(";")[0] or None
