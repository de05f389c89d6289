"""What the readers of OpenStreetMap's file formats have in common."""

import itertools
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from typing import Final, NamedTuple, Protocol, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

BATCH: Final = 8192
AREA_TYPES: Final = ("multipolygon", "boundary")
STREET_TYPE: Final = "associatedStreet"
"""Only relations of these types need their members."""

Geometries = NDArray[np.object_]


class Element(NamedTuple):
    """A node, way or relation."""

    id: str
    """Such as `N123`."""
    tags: dict[str, str]
    geometry: shapely.Geometry | None
    """A node's point, a way's line, or the centre that Overpass gives in place of a geometry."""
    members: Sequence[tuple[str, str]] = ()
    """The id and role of each member of a relation."""


class Objects(NamedTuple):
    """A batch of elements, so that shapely works on many at once. Equal tags may be one dict."""

    ids: list[str]
    tags: list[dict[str, str]]
    geometries: Geometries

    def where(self, mask: NDArray[np.bool_]) -> "Objects":
        ids, tags = itertools.compress(self.ids, mask), itertools.compress(self.tags, mask)
        return Objects(list(ids), list(tags), self.geometries[mask])

    def per_distinct(self, rule: Callable[[dict[str, str], K], T], kinds: Iterable[K]) -> list[T]:
        """A rule's result for each object's tags and kind of geometry."""
        keys = list(zip(map(id, self.tags), kinds, strict=True))
        results = {
            key: rule(tags, key[1]) for key, tags in dict(zip(keys, self.tags, strict=True)).items()
        }
        return [results[key] for key in keys]


def batched(elements: Iterable[Element]) -> Iterator[Objects]:
    elements = iter(elements)
    while some := list(itertools.islice(elements, BATCH)):
        ids, tags, geometries, _ = zip(*some, strict=True)
        yield Objects(list(ids), list(tags), np.array(geometries, object))


class ElementReader(Protocol):
    deleted: int
    """How many elements the file marks as deleted."""

    def relations(self) -> Iterator[Element]: ...

    def nodes_and_ways(self, member_ways: Container[str]) -> Iterator[Objects]:
        """At least those that have tags, and `member_ways`. Nodes come first."""


def line_through(positions: Sequence[tuple[float, float]]) -> shapely.LineString | None:
    return shapely.linestrings(positions) if len(set(positions)) > 1 else None
