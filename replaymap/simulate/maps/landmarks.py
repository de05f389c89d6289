"""Labels for the places that no extract gave a shape: recorded ones, and those of place tables."""

from collections.abc import Iterable, Iterator

import shapely

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.core.shape_categories import Form
from replaymap.geo.tiles import project
from replaymap.simulate.maps.icons import icon_of
from replaymap.simulate.maps.parts import WORLD, Part, Role, drawable_names
from replaymap.simulate.maps.style import AMENITY, Style, style_of
from replaymap.snapshot.store import Snapshot


def landmarks_of(snapshot: Snapshot, places: Iterable[Place]) -> Iterator[Part]:
    for place in places:
        style, point = _style(place), place.point
        if style is None or point is None or place.closed or snapshot.shapes.get(place.key):
            continue
        if (names := drawable_names(place.name, place.names.get("name:en", "")))[0]:
            spot = shapely.Point([round(WORLD * value) for value in project(point)])
            label = Part(spot, style, Role.LABEL, style.min_zoom, names=names)
            yield label._replace(origin=place.origin, icon=icon_of(place.category))


def _style(place: Place) -> Style | None:
    """Streets and towns get none: the extract names them, and a second origin would repeat it."""
    if place.category.startswith("place="):
        return None
    style = style_of(place.category, Form.POINT)
    is_street = place.category.startswith("highway=")
    is_small = not is_street and place.effective_rank >= ranks.ADDRESS
    # OpenStreetMap's other categories are left off on purpose, but a provider's are often unknown.
    return style or (AMENITY if is_small and place.origin != "osm" else None)
