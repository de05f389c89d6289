"""OpenStreetMap's PBF format, decoded a block at a time into columns.

Nodes and ways are nothing but variable-length integers, so NumPy reads all of a block's together.
The positions of nodes wait on disk for the ways.
"""

import functools
import itertools
import mmap
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from replaymap.ndarrays import Ints, Mask
from replaymap.sources.osm.elements import (
    AREA_TYPES,
    BATCH,
    STREET_TYPE,
    Element,
    Geometries,
    Objects,
)
from replaymap.sources.osm.pbf_blocks import Blocks
from replaymap.tabular.cells import Entries
from replaymap.tabular.varints import Messages, signed, varints

MAX_TAG_BYTES = 64 * 2**20
"""Of a block, which holds a text just once, however many tags repeat it."""

# The fields of a node and of a way.
_ID, _KEYS, _VALUES, _LAT, _LON, _NODES, _LAST_FIELD = 1, 2, 3, 8, 9, 8, 10
_STEPS_PER_DEGREE: Final = 10**7
_BYTES_PER_ROW: Final = 1024  # So many bytes of tags fill a batch as one more element does.
_UNKNOWN: Final = 2**31 - 1

Positions = NDArray[np.int32]
"""Rows of longitude and latitude, in steps."""
Tags = tuple[Ints, Ints, Ints]
"""For each tag, its element, and the numbers of its key and value among the block's strings."""


class PbfReader:
    """Raises ValueError or IndexError for a damaged file."""

    deleted = 0

    def __init__(self, path: Path) -> None:
        self._blocks = Blocks(path)
        # For each block, the fields that its groups have.
        self._fields = [
            {field.name for group in self._blocks[at].groups for field, _ in group.ListFields()}
            for at in range(len(self._blocks))
        ]

    def _groups(self, *fields: str) -> Iterator[tuple[Any, Any]]:
        """The blocks that have one of some fields, once with each of their groups."""
        for number, found in enumerate(self._fields):
            if found.intersection(fields):
                block = self._blocks[number]
                yield from ((block, group) for group in block.groups)

    def relations(self) -> Iterator[Element]:
        for block, group in self._groups("relations"):
            strings = [text.decode() for text in block.table.strings]
            for one in group.relations:
                pairs = zip(one.keys, one.values, strict=True)
                tags, members = {strings[key]: strings[value] for key, value in pairs}, []
                if tags.get("type") in (*AREA_TYPES, STREET_TYPE):
                    numbers = itertools.accumulate(one.member_steps)
                    listed = zip(one.member_kinds, numbers, one.roles, strict=True)
                    members = [(f"{'NWR'[kind]}{n}", strings[role]) for kind, n, role in listed]
                yield Element(f"R{one.id}", tags, None, members)

    def nodes_and_ways(self) -> Iterator[Objects]:
        """The nodes that have tags, and then all ways."""
        index = _NodeIndex()
        try:
            yield from _joined(self._nodes(index))
            yield from _joined(self._ways(index))
        finally:
            index.close()

    def _nodes(self, index: "_NodeIndex") -> Iterator[Objects]:
        for block, group in self._groups("nodes", "dense"):
            if not (group.nodes or group.dense.ids):
                continue
            ids, lons, lats, (owners, keys, values) = (_nodes if group.nodes else _dense_nodes)(
                group
            )
            nanodegrees = np.column_stack((lons, lats)) * (block.granularity or 100)
            steps = np.trunc((nanodegrees + np.array((block.lon_offset, block.lat_offset))) / 100)
            index.add(ids, positions := steps.clip(-_UNKNOWN, _UNKNOWN).astype(np.int32))
            tagged, owners = np.unique(owners, return_inverse=True)
            points = shapely.points(positions[tagged] / _STEPS_PER_DEGREE)
            points[~_are_valid(positions[tagged])] = None
            yield _objects(block, "N", ids[tagged], (owners, keys, values), points)

    def _ways(self, index: "_NodeIndex") -> Iterator[Objects]:
        for block, group in self._groups("ways"):
            if count := len(group.ways):
                ways = Messages(list(group.ways), _LAST_FIELD)
                steps, owners = ways.lists(_NODES)
                totals = np.append(0, signed(steps).cumsum())
                nodes = totals[1:] - totals[owners.searchsorted(np.arange(count))][owners]
                lines = _lines(index.positions_of(nodes), owners, count)
                yield _objects(block, "W", ways.values(_ID), _tags_of(ways), lines)


class _NodeIndex:
    """The position of each node, in memory-mapped files. All are added before any is asked for."""

    def __init__(self) -> None:
        self._files = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self._last, self._is_sorted = np.empty(0, np.int64), True
        self.add(np.array([np.iinfo(np.int64).min]), np.full((1, 2), _UNKNOWN, np.int32))

    def add(self, ids: Ints, positions: Positions) -> None:
        following = np.append(self._last, ids)
        self._is_sorted &= bool((following[1:] >= following[:-1]).all())
        self._last = ids[-1:]
        for file, content in zip(self._files, (ids.tobytes(), positions.tobytes()), strict=True):
            file.write(content)
            file.flush()

    @functools.cached_property
    def _columns(self) -> tuple[Ints, Positions]:
        maps = [mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) for file in self._files]
        ids, positions = np.frombuffer(maps[0], np.int64), np.frombuffer(maps[1], (np.int32, 2))
        order = slice(None) if self._is_sorted else ids.argsort(kind="stable")
        return ids[order], positions[order]

    def positions_of(self, nodes: Ints) -> Positions:
        ids, positions = self._columns
        order, found = nodes.argsort(), np.empty(len(nodes), np.intp)
        found[order] = ids.searchsorted(nodes[order], "right") - 1  # In order, the cache is of use.
        return positions.take(np.where(ids[found] == nodes, found, 0), axis=0)

    def close(self) -> None:
        for file in self._files:
            file.close()


def _nodes(group: Any) -> tuple[Ints, Ints, Ints, Tags]:
    nodes = Messages(list(group.nodes), _LAST_FIELD)
    ids, lons, lats = (signed(nodes.values(field)) for field in (_ID, _LON, _LAT))
    return ids, lons, lats, _tags_of(nodes)


def _dense_nodes(group: Any) -> tuple[Ints, Ints, Ints, Tags]:
    dense = group.dense
    ids, lons, lats = (
        signed(varints(one)[0]).cumsum() for one in (dense.ids, dense.lons, dense.lats)
    )
    if not len(ids) == len(lons) == len(lats):
        raise ValueError("a node has no position")
    # A zero in place of a key ends a node's tags. One in place of a value follows an odd number.
    numbers = varints(dense.tags)[0]
    zeros = np.flatnonzero(numbers == 0)
    ends = zeros[np.diff(zeros, prepend=-1) % 2 == 1]
    keys, values = np.delete(numbers, ends).reshape(-1, 2).T
    owners = np.arange(len(ends)).repeat(np.diff(ends, prepend=-1) // 2)
    return ids, lons, lats, (owners, keys, values)


def _tags_of(elements: Messages) -> Tags:
    keys, owners = elements.lists(_KEYS)
    return owners, keys, elements.lists(_VALUES)[0]


def _objects(block: Any, kind: str, ids: Ints, tags: Tags, geometries: Geometries) -> Objects:
    owners, keys, values = tags
    if not len(owners) == len(keys) == len(values):
        raise ValueError("a tag has no value")
    strings = pa.array(list(block.table.strings), pa.binary()).cast(pa.string())
    if pc.binary_length(strings).to_numpy()[np.append(keys, values)].sum() > MAX_TAG_BYTES:
        raise ValueError(f"a block's tags come to over {MAX_TAG_BYTES >> 20} MB")
    entries = Entries(owners, strings.take(values), strings.take(keys))
    # As in a dict, a key that an element has twice keeps its first place and its last value.
    firsts, lasts = entries.firsts(), np.arange(len(entries))
    np.maximum.at(lasts, firsts, np.arange(len(entries)))
    entries = Entries(owners, entries.values.take(lasts), entries.keys)
    maps = entries.filter(firsts == np.arange(len(entries))).maps(len(ids))
    names = pc.binary_join_element_wise(kind, pa.array(ids).cast(pa.string()), "")
    return Objects(names, maps, geometries)


def _lines(positions: Positions, ways: Ints, count: int) -> Geometries:
    """`ways` has the number of each position's way."""
    is_valid = _are_valid(positions)
    if (positions[~is_valid] != _UNKNOWN).any():
        raise ValueError("a way has a node with an invalid location")
    # A way that crosses the edge of an extract lacks the nodes outside it.
    is_cut = np.bincount(ways[~is_valid], minlength=count) > 0
    ways, pairs = ways[is_valid], positions.view(np.int64).ravel()[is_valid]
    is_repeat = np.zeros(len(ways), np.bool_)
    is_repeat[1:] = (ways[1:] == ways[:-1]) & (pairs[1:] == pairs[:-1])
    has_length = np.bincount(ways[~is_repeat], minlength=count) > 1
    kept = has_length[ways] & (~is_repeat | is_cut[ways])
    lines: Geometries = np.full(count, None)
    if kept.any():
        degrees = pairs[kept].view(np.int32).reshape(-1, 2) / _STEPS_PER_DEGREE
        shapely.linestrings(degrees, indices=ways[kept], out=lines)
    return lines


def _are_valid(positions: Positions) -> Mask:
    lons, lats = abs(positions.T)
    valid: Mask = (lons <= 180 * _STEPS_PER_DEGREE) & (lats <= 90 * _STEPS_PER_DEGREE)
    return valid


def _joined(batches: Iterable[Objects]) -> Iterator[Objects]:
    """Batches that are worth the fixed cost of working on whole columns."""
    waiting, count = list[Objects](), 0
    for batch in itertools.chain(batches, [None]):
        if batch is not None:
            waiting.append(batch)
            count += len(batch.ids) + batch.tags.nbytes // _BYTES_PER_ROW
        if count >= (1 if batch is None else BATCH):
            ids, tags, geometries = zip(*waiting, strict=True)
            yield Objects(pa.concat_arrays(ids), pa.concat_arrays(tags), np.concatenate(geometries))
            waiting, count = [], 0
