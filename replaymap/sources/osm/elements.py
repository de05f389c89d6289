"""What the readers of OpenStreetMap's file formats have in common."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, Protocol

import shapely


class Element(NamedTuple):
    """A node, way or relation."""

    id: str
    """Such as `N123`."""
    tags: dict[str, str]
    geometry: shapely.Geometry | None
    """A node's point, a way's line, or the centre that Overpass gives in place of a geometry."""
    members: Sequence[tuple[str, str]] = ()
    """The id and role of each member of a relation."""


class ElementReader(Protocol):
    deleted: int
    """How many elements the file marks as deleted."""

    def relations(self) -> Iterator[Element]: ...

    def nodes_and_ways(self, member_ways: Container[str]) -> Iterator[Element]:
        """Those that have tags, and `member_ways`. Nodes come first."""


def line_through(positions: Sequence[tuple[float, float]]) -> shapely.LineString | None:
    return shapely.linestrings(positions) if len(set(positions)) > 1 else None
