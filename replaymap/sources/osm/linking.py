"""Nominatim's place linking and its adjustment of ranks, which make a hierarchy of the areas.

Each step depends on those before it, and areas are few, so they are taken one by one.
"""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import shapely

from replaymap.core import ranks
from replaymap.ndarrays import Ints
from replaymap.sources.osm.features import SCHEMA, Features
from replaymap.tabular.arrays import values_of


class _Area(msgspec.Struct, gc=False):
    id: str
    value: str
    rank: int
    address_rank: int
    names: dict[str, str]
    tags: dict[str, str]
    lon: float
    lat: float
    label: str


def linked(features: Features, labels: dict[str, str]) -> Features:
    """Merges each place node into the boundary of the same place. `labels` are by boundary."""
    columns: dict[str, Any] = {name: features.rows[name] for name in SCHEMA.names}
    fields = _Area.__struct_fields__[:-1]
    cells = (columns[name].to_pylist(maps_as_pydicts="strict") for name in fields)
    areas = list(map(_Area, *cells, values_of(features.labels)))
    nodes = np.flatnonzero(features.is_point & features.has_key("place"))
    tree, is_kept = shapely.STRtree(features.geometries[nodes]), np.ones(len(areas), np.bool_)
    for at in np.flatnonzero(features.is_area & (features.address_rank > 0)).tolist():
        area = areas[at]
        inside = nodes[np.sort(tree.query(features.geometries[at], "intersects"))].tolist()
        same = [n for n in inside if areas[n].id == labels.get(area.id)] or [
            n for n in inside if is_kept[n] and _is_same_place(area, areas[n])
        ]
        for number in same[:1]:
            is_kept[number], node = False, areas[number]
            area.names = node.names | area.names
            area.tags = {"linked_place": node.value} | node.tags | area.tags
            area.lon, area.lat = node.lon, node.lat
            if area.rank > ranks.COUNTRY:
                area.address_rank = node.address_rank or area.address_rank
    columns |= {name: [getattr(area, name) for area in areas] for name in fields}
    return Features(pa.record_batch(columns, SCHEMA).filter(is_kept))


def _is_same_place(area: _Area, node: _Area) -> bool:
    if "wikidata" in area.tags and "wikidata" in node.tags:
        return area.tags["wikidata"] == node.tags["wikidata"]
    is_alike = area.address_rank == node.address_rank or area.tags.get("place") == node.value
    return is_alike and area.label.lower() == node.label.lower()


def ranks_below_parents(areas: Features, inner: Ints, outer: Ints) -> Ints:
    """Address ranks, with a place demoted inside a boundary of its own rank, so both are shown.

    `inner` and `outer` are the pairs in which one area's centre is in the other's outline.
    """
    is_relation = np.array([at[0] == "R" for at in values_of(areas.rows["id"])], np.bool_)
    counts = (is_relation & areas.is_area)[outer] & (inner != outer)
    counts &= areas.is_point[inner] | (areas.rank[outer] < areas.rank[inner])
    parents: dict[int, list[int]] = {}
    for area, parent in zip(inner[counts].tolist(), outer[counts].tolist(), strict=True):
        parents.setdefault(area, []).append(parent)
    found, values = areas.address_rank.tolist(), values_of(areas.rows["value"])
    for area in np.lexsort((areas.rank, areas.is_point)).tolist():
        rank, outer_ranks = found[area], [found[parent] for parent in parents.get(area, ())]
        if areas.is_point[area] and rank in outer_ranks and ranks.CITY <= rank < 24:
            found[area] += 2
        elif values[area] == "administrative" and outer_ranks and max(outer_ranks) >= rank:
            found[area] = min(max(outer_ranks) + 2, ranks.NEIGHBOURHOOD)
    return np.array(found, np.int64)
