"""The box around a set of positions, which may lie across the antimeridian."""

from collections.abc import Iterable

from replaymap.geo.point import Box


def enclosing(boxes: Iterable[Box]) -> Box:
    """The narrowest box that holds all of these, of which none may cross the antimeridian."""
    parts = sorted(boxes, key=lambda box: box.west)
    west, east = parts[0].west, max(box.east for box in parts)
    widest_gap, reached = west + 360 - east, west
    for box in parts:
        if box.west - reached > widest_gap:
            widest_gap, west, east = box.west - reached, box.west, reached
        reached = max(reached, box.east)
    return Box(min(box.south for box in parts), west, max(box.north for box in parts), east)
