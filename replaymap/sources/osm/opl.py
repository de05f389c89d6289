"""Reading nodes and ways from OPL, osmium's format of one object a line, a column at a time.

Lines are `n1 Tkey=value,key=value x9.5 y47.1` and `w1 Tkey=value Nn1x9.5y47.1,n2xy`.
"""

import functools
from collections.abc import Iterator
from typing import IO, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from replaymap.sources.osm.elements import Geometries, Objects
from replaymap.tabular.arrays import non_empty, values_of

_BATCH_BYTES: Final = 4 * 2**20


def read_opl(file: IO[bytes]) -> Iterator[Objects]:
    while lines := file.readlines(_BATCH_BYTES):
        fields = pc.split_pattern(pc.ascii_rtrim_whitespace(pa.array(lines, pa.string())), " ")
        is_node = pc.equal(pc.list_value_length(fields), 4)
        if len(nodes := fields.filter(is_node)):
            lons, lats = (_degrees(_field(nodes, at)) for at in (2, 3))
            points = shapely.points(lons, lats)
            points[~_are_valid(lons, lats)] = None
            yield _objects(nodes, points)
        if len(ways := fields.filter(pc.invert(is_node))):
            yield _objects(ways, _lines(_field(ways, 2)))


def _field(lines: pa.Array, at: int) -> pa.Array:
    """Without the letter that names it."""
    return pc.binary_replace_slice(pc.list_element(lines, at), 0, 1, "")


def _objects(lines: pa.Array, geometries: Geometries) -> Objects:
    texts = _field(lines, 1).dictionary_encode()
    distinct = list(map(_tags, values_of(texts.dictionary)))
    tags = [distinct[number] for number in values_of(texts.indices)]
    return Objects(values_of(pc.ascii_upper(pc.list_element(lines, 0))), tags, geometries)


def _tags(text: str) -> dict[str, str]:
    parts = text.replace("=", ",").split(",") if text else []
    if "%" in text:
        parts = [_unescaped(part) if "%" in part else part for part in parts]
    return dict(zip(parts[::2], parts[1::2], strict=True))


@functools.lru_cache(maxsize=1 << 14)
def _unescaped(text: str) -> str:
    """A character's code stands in hexadecimal between two `%`."""
    pieces = text.split("%")
    pieces[1::2] = [chr(int(code, 16)) for code in pieces[1::2]]
    return "".join(pieces)


def _lines(node_lists: pa.Array) -> Geometries:
    nodes = pc.split_pattern(non_empty(node_lists), ",")
    ways = pc.list_parent_indices(nodes).to_numpy()
    pairs = pc.split_pattern(pc.list_element(pc.split_pattern(nodes.flatten(), "x"), 1), "y")
    positions = _degrees(pairs.flatten()).reshape(-1, 2)
    # A way that crosses the edge of an extract lacks the nodes outside it.
    is_valid = _are_valid(*positions.T)
    is_cut = np.bincount(ways[~is_valid], minlength=len(nodes)) > 0
    ways, positions = ways[is_valid], positions[is_valid]
    is_repeat = np.zeros(len(ways), np.bool_)
    is_repeat[1:] = (ways[1:] == ways[:-1]) & (positions[1:] == positions[:-1]).all(axis=1)
    has_length = np.bincount(ways[~is_repeat], minlength=len(nodes)) > 1
    kept = has_length[ways] & (~is_repeat | is_cut[ways])
    lines: Geometries = np.full(len(nodes), None)
    if kept.any():
        shapely.linestrings(positions[kept], indices=ways[kept], out=lines)
    return lines


def _degrees(texts: pa.Array) -> NDArray[np.float64]:
    degrees: NDArray[np.float64] = non_empty(texts).cast(pa.float64()).to_numpy(False)
    return degrees


def _are_valid(lons: NDArray[np.float64], lats: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (abs(lons) <= 180) & (abs(lats) <= 90)
