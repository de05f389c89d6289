"""What the readers of OpenStreetMap's file formats have in common."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from replaymap.parallel import batched
from replaymap.tabular.cells import TEXT_MAP

BATCH: Final = 32_768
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
    """A batch of elements, as columns."""

    ids: pa.StringArray
    tags: pa.MapArray
    geometries: Geometries

    def where(self, mask: NDArray[np.bool_]) -> "Objects":
        return Objects(self.ids.filter(mask), self.tags.filter(mask), self.geometries[mask])


def as_objects(elements: Iterable[Element]) -> Iterator[Objects]:
    for some in batched(elements, BATCH):
        ids, tags, geometries, _ = zip(*some, strict=True)
        yield Objects(pa.array(ids), pa.array(tags, TEXT_MAP), np.array(geometries, object))
