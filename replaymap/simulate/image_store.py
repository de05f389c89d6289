"""An index of a snapshot's stored images, with an LRU cache of decoded ones."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from replaymap.core.imagery import Picture
from replaymap.core.keys import hash_key
from replaymap.errors import InputError
from replaymap.files import write_npy
from replaymap.geo.point import Box
from replaymap.images import decode, raise_malloc_thresholds, sized_lru_cache
from replaymap.snapshot.segment import Segment
from replaymap.snapshot.table import Table

_METADATA = np.dtype([("layer", np.uint64), ("panorama", np.uint64), ("zoom", np.float64)])
_DECODED_MB = 64


class ImageStore:
    def __init__(self, pictures: Table[Picture]) -> None:
        raise_malloc_thresholds()
        self._pictures = pictures
        self.image = sized_lru_cache(_DECODED_MB)(self.decoded)

    def prepare(self) -> None:
        for segment in self._metadata:
            segment.rtree  # noqa: B018

    def of_ground(self, layer: str, box: Box, min_zoom: float, max_zoom: float) -> list[Picture]:
        found: list[Picture] = []
        for segment, all_metadata in self._metadata.items():
            positions = segment.rtree.intersecting(box)
            metadata = all_metadata[positions]
            in_range = (min_zoom <= metadata["zoom"]) & (metadata["zoom"] <= max_zoom)
            in_layer = metadata["layer"] == hash_key(layer)
            found += self._rows(segment, positions[in_range & in_layer])
        return found

    def of_panorama(self, key: str) -> list[Picture]:
        found: list[Picture] = []
        for segment, metadata in self._metadata.items():
            found += self._rows(segment, np.flatnonzero(metadata["panorama"] == hash_key(key)))
        return found

    def decoded(self, key: str) -> Image.Image | None:
        """An image in RGBA, or None if what the provider sent is no image."""
        picture = self._pictures.get(key)
        try:
            return decode(picture.content).convert("RGBA") if picture else None
        except InputError:
            return None

    def _rows(self, segment: Segment[Picture], positions: NDArray[np.int64]) -> Iterator[Picture]:
        return filter(None, map(segment.row, self._pictures.in_force(segment, positions).tolist()))

    @functools.cached_property
    def _metadata(self) -> dict[Segment[Picture], NDArray[Any]]:
        return {
            segment: segment.derived("metadata", functools.partial(_build, segment), _load)
            for segment in self._pictures.segments
        }


def _build(segment: Segment[Picture], folder: Path) -> None:
    metadata = np.zeros(len(segment.hashes), _METADATA)
    for position, row in segment:
        zoom = np.nan if row.zoom is None else row.zoom
        metadata[position] = hash_key(row.layer), hash_key(row.panorama), zoom
    write_npy(folder / "metadata.npy", metadata)


def _load(folder: Path) -> NDArray[Any]:
    return np.asarray(np.load(folder / "metadata.npy", mmap_mode="r"))
