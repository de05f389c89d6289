"""A segment's places in order of importance. Both matchers' indexes list them by that number."""

import functools
from pathlib import Path

import numpy as np

from replaymap.core.records import Place
from replaymap.simulate.places.grid import Grid
from replaymap.simulate.postings import load_array
from replaymap.snapshot.cache import mapped
from replaymap.snapshot.segment import Segment


class PlaceOrder:
    def __init__(self, folder: Path) -> None:
        self.positions = mapped(folder / "positions").cast("I")
        """By number, where the segment has each place."""
        self.numbers = load_array(folder / "numbers", np.uint32)
        """The inverse of `positions`, with `NO_NUMBER` for a removal."""
        self.sort_keys = mapped(folder / "sort_keys").cast("Q")
        self.points = load_array(folder / "points", np.float64).reshape(-1, 2)
        """By number, a latitude and a longitude, or NaN."""
        self.grid = Grid(folder)


def order_of(segment: Segment[Place]) -> PlaceOrder:
    return segment.derived("order", functools.partial(_build, segment), PlaceOrder)


def _build(segment: Segment[Place], folder: Path) -> None:
    from replaymap.simulate.places.indexing.order import write_order

    write_order(segment, folder)
