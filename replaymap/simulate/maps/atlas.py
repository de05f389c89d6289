"""A memory-mapped spatial index of a snapshot's projected shapes, by level of detail."""

import itertools
from array import array
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Final, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from replaymap.files import write_npy
from replaymap.geo.tiles import MAX_ZOOM, TILE_PX, Viewport
from replaymap.parallel import batched
from replaymap.simulate.maps.landmarks import landmarks_of
from replaymap.simulate.maps.parts import WORLD, Part, Role, parts_of
from replaymap.simulate.maps.style import STYLE_NUMBERS
from replaymap.snapshot.cache import mapped
from replaymap.snapshot.manifest import short_hash
from replaymap.snapshot.store import Snapshot
from replaymap.tabular.varints import rows_of

_BATCH = 20_000
_BLOCK = 128
_DETAIL_ZOOMS = (0, 9, 12, 15, 17, 18, MAX_ZOOM + 1)
_SIMPLIFY_TOLERANCE_PX = 0.4

PART: Final = np.dtype(
    [
        ("style", np.uint8),
        ("role", np.uint8),
        ("min_zoom", np.uint8),
        ("max_zoom", np.uint8),
        ("height_m", np.float32),
        ("icon", np.uint8),
        ("names", np.int32),
        ("count", np.int32),
        ("start", np.int64),
    ]
)


class Selection(NamedTuple):
    """Parts, bottom first. Each has `count` rows of `pixels`, from `start`."""

    parts: NDArray[Any]
    pixels: NDArray[np.float64]

    def with_labels(self, other: "Selection") -> "Selection":
        """Adds another atlas's labels. The number `n` of a name there is `~n` here."""
        if not len(other.parts):
            return self
        added = other.parts.copy()
        added["names"], added["start"] = ~added["names"], added["start"] + len(self.pixels)
        return Selection(np.hstack((self.parts, added)), np.vstack((self.pixels, other.pixels)))


class Atlas:
    def __init__(self, folder: Path) -> None:
        def load(name: str) -> NDArray[Any]:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

        self._parts, self._ranges, self._blocks = load("parts"), load("ranges"), load("blocks")
        self._vertices = np.frombuffer(mapped(folder / "vertices"), np.int32).reshape(-1, 2)
        self._text, self._text_starts = mapped(folder / "text"), load("text_starts")

    def select(self, window: Viewport, zoom: float, margin_px: float = 0) -> Selection:
        """The parts that show at a zoom, in or near a window, with their vertices in its pixels."""
        unit = WORLD / window.world_px
        padded = Viewport(
            window.left - margin_px,
            window.top - margin_px,
            window.width + round(2 * margin_px),
            window.height + round(2 * margin_px),
            window.world_px,
        )
        copies = padded.copies()
        found = [self._touching(copy, unit, int(zoom)) for copy in copies]
        parts = self._parts.take(np.concatenate(found))
        order = parts["style"].argsort(kind="stable")
        parts = parts.take(order)
        lefts = np.repeat([copy.left + margin_px for copy in copies], list(map(len, found)))[order]

        counts = parts["count"]
        starts = counts.cumsum() - counts
        pixels = self._vertices.take(rows_of(parts["start"], counts), axis=0) / unit
        pixels[:, 0] -= lefts.repeat(counts)
        pixels[:, 1] -= window.top
        parts["start"] = starts
        return Selection(parts, pixels)

    def name(self, names: int, *, english: bool = False) -> str:
        return self._string(3 * names + english)

    def origins(self, selection: Selection) -> set[str]:
        """Whose data the names of some parts are."""
        return {self._string(3 * names + 2) for names in set(selection.parts["names"].tolist())}

    def _string(self, number: int) -> str:
        start, end = self._text_starts[number : number + 2].tolist()
        return str(self._text[start:end], "utf-8")

    def _touching(self, window: Viewport, unit: float, zoom: int) -> NDArray[np.int64]:
        right, bottom = window.left + window.width, window.top + window.height
        limits = (right * unit, bottom * unit, -window.left * unit, -window.top * unit, zoom, -zoom)
        column = np.clip(limits, -2 * WORLD, 2 * WORLD - 1).astype(np.int32)[:, None]
        blocks = np.flatnonzero((self._blocks <= column).all(axis=0))
        block, member = np.nonzero((self._ranges[blocks] <= column).all(axis=1))
        return blocks[block] * _BLOCK + member


class LooseLabels:
    """As an `Atlas`, for a few points that are found for one view. It needs no index."""

    def __init__(self, labels: list[Part]) -> None:
        self._labels = labels

    def select(self, window: Viewport, zoom: float) -> Selection:
        parts = np.array([_row(label, n) for n, label in enumerate(self._labels)], PART)
        parts["count"], parts["start"] = 1, parts["names"]
        spots = shapely.get_coordinates([label.geometry for label in self._labels])
        pixels = spots * (window.world_px / WORLD) - (window.left, window.top)
        pixels[:, 0] %= window.world_px
        return Selection(parts[parts["min_zoom"] <= zoom], pixels)

    def name(self, names: int, *, english: bool = False) -> str:
        return self._labels[names].names[english]

    def origins(self, selection: Selection) -> set[str]:
        return {self._labels[names].origin for names in selection.parts["names"].tolist()}


def atlas_of(snapshot: Snapshot) -> Atlas:
    # One for the whole table, since streets are joined and seas are closed across its files.
    return snapshot.shapes.derived("atlas", partial(_build, parts_of(snapshot.shapes)), Atlas)


def landmark_atlas_of(snapshot: Snapshot) -> Atlas:
    """Apart from the shapes' atlas, so that recording a place does not build that again."""
    name, places = f"atlas-{short_hash(snapshot.shapes.state.digest)}", snapshot.places
    return places.derived(name, partial(_build, landmarks_of(snapshot, places)), Atlas)


def _build(stream: Iterator[Part], folder: Path) -> None:
    names: dict[tuple[str, str, str], int] = {}
    batches, bounds = [np.empty(0, PART)], [np.empty((0, 4), np.int32)]
    with (folder / "vertices").open("wb") as vertices:
        for batch in batched(stream, _BATCH):
            rows = [
                _row(part, names.setdefault((*part.names, part.origin), len(names)))
                for part in batch
            ]
            whole = np.array([part.geometry for part in batch])
            for parts, geometries in _levels_of_detail(np.array(rows, PART), whole):
                parts["count"] = shapely.get_num_coordinates(geometries)
                batches.append(parts)
                bounds.append(shapely.bounds(geometries).round().astype(np.int32))
                vertices.write(shapely.get_coordinates(geometries).round().astype(np.int32))
    parts = np.concatenate(batches)
    parts["start"] = parts["count"].cumsum() - parts["count"]
    _save_blocks(folder, parts, np.concatenate(bounds))

    starts = array("q", [0])
    with (folder / "text").open("wb") as text:
        for name in itertools.chain.from_iterable(names):
            starts.append(starts[-1] + text.write(name.encode()))
    write_npy(folder / "text_starts.npy", np.array(starts))


def _row(part: Part, names: int) -> tuple[float, ...]:
    zooms = part.min_zoom, part.max_zoom
    return STYLE_NUMBERS[part.style], part.role, *zooms, part.height_m, part.icon, names, 0, 0


def _levels_of_detail(
    parts: NDArray[Any], geometries: NDArray[Any]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Labels as they are, and the other parts simplified for each range of zooms."""
    is_label = parts["role"] == Role.LABEL.value
    yield parts[is_label], geometries[is_label]
    for low, end in itertools.pairwise(_DETAIL_ZOOMS):
        shown = ~is_label & (parts["min_zoom"] < end)
        level = parts[shown]
        level["min_zoom"], level["max_zoom"] = level["min_zoom"].clip(low), end - 1
        tolerance = _SIMPLIFY_TOLERANCE_PX * WORLD / TILE_PX / 2 ** (end - 1)
        yield level, shapely.simplify(geometries[shown], tolerance, preserve_topology=False)


def _save_blocks(folder: Path, parts: NDArray[Any], bounds: NDArray[np.int32]) -> None:
    """Sorts parts by zoom and Z-order curve into blocks, so that a view skips whole blocks.

    A part's ranges are its box and its zooms, with the upper ends negated: it is visible where all
    six numbers are below a view's limits. A block's ranges are the minimum of its parts'.
    """
    left, top, right, bottom = bounds.T
    order = np.lexsort((_z_order(left, top), parts["min_zoom"]))
    zooms = parts["min_zoom"], -parts["max_zoom"].astype(np.int32)
    ranges = np.stack((left, top, -right, -bottom, *zooms))[:, order]
    ranges = np.pad(ranges, ((0, 0), (0, -len(parts) % _BLOCK)), constant_values=WORLD)
    ranges = ranges.reshape(len(ranges), -1, _BLOCK)
    write_npy(folder / "parts.npy", parts[order])
    write_npy(folder / "ranges.npy", np.ascontiguousarray(ranges.swapaxes(0, 1)))
    write_npy(folder / "blocks.npy", ranges.min(axis=2))


def _z_order(x: NDArray[np.int32], y: NDArray[np.int32]) -> NDArray[np.int64]:
    code = np.zeros(len(x), np.int64)
    for bit in range(WORLD.bit_length(), 10, -1):
        code = code << 2 | (y >> bit & 1) << 1 | x >> bit & 1
    return code
