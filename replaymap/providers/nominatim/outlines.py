"""A place's outline in the formats of PostGIS: GeoJSON, WKT, KML and SVG path data."""

from collections.abc import Callable, Sequence
from typing import Any

from replaymap.core.records import Place
from replaymap.geo.point import Point

GeoJson = dict[str, Any]
Line = Sequence[Sequence[float]]

_WKB_LINES = (2, 5)


def outline_of(place: Place, point: Point, tolerance_deg: float) -> GeoJson:
    """The place's line or area or, if it has neither, the point."""
    if not place.geometry:
        return {"type": "Point", "coordinates": [round(point.lon, 7), round(point.lat, 7)]}
    import shapely

    geometry = shapely.from_wkb(place.geometry)
    if geometry.area:  # As osm2pgsql stores a ring: anticlockwise, from its westernmost corner.
        geometry = geometry.normalize().reverse()
    if tolerance_deg > 0:
        geometry = geometry.simplify(tolerance_deg, preserve_topology=True)
    outline: GeoJson = shapely.transform(geometry, lambda xy: xy.round(7)).__geo_interface__
    return outline


def closest_on_line(place: Place, point: Point) -> Point | None:
    """Where a street or a river passes a point. None if the place is no line."""
    if max(place.geometry[1:5], default=0) not in _WKB_LINES:
        return None
    import shapely

    line = shapely.from_wkb(place.geometry)
    lon, lat = shapely.shortest_line(line, shapely.Point(point.lon, point.lat)).coords[0]
    return Point(lat, lon)


def as_wkt(outline: GeoJson) -> str:
    def nested(items: Sequence[Any]) -> str:
        if isinstance(items[0], float | int):
            return _pair(items, " ")
        return f"({','.join(map(nested, items))})"

    kind, coordinates = outline["type"], outline["coordinates"]
    return f"{kind.upper()}{nested([coordinates] if kind == 'Point' else coordinates)}"


def as_kml(outline: GeoJson) -> str:
    def element(name: str, line: Line) -> str:
        pairs = " ".join(_pair(position, ",") for position in line)
        return f"<{name}><coordinates>{pairs}</coordinates></{name}>"

    kind, coordinates = outline["type"], outline["coordinates"]
    if kind.startswith("Multi"):
        return f"<MultiGeometry>{''.join(_of_parts(as_kml, outline))}</MultiGeometry>"
    if kind != "Polygon":
        return element(kind, [coordinates] if kind == "Point" else coordinates)
    sides = ["outerBoundaryIs"] + ["innerBoundaryIs"] * (len(coordinates) - 1)
    rings = (
        f"<{side}>{element('LinearRing', ring)}</{side}>"
        for side, ring in zip(sides, coordinates, strict=True)
    )
    return f"<Polygon>{''.join(rings)}</Polygon>"


def as_svg(outline: GeoJson) -> str:
    """In SVG, y points down."""

    def path(line: Line) -> str:
        first, *rest = (_pair((x, -y), " ") for x, y in line)
        return f"M {first} L {' '.join(rest)}"

    kind, coordinates = outline["type"], outline["coordinates"]
    if kind.startswith("Multi"):
        return " ".join(_of_parts(as_svg, outline))
    if kind == "Point":
        return f'cx="{_decimal(coordinates[0])}" cy="{_decimal(-coordinates[1])}"'
    if kind == "Polygon":
        return " ".join(f"{path(ring[:-1])} Z" for ring in coordinates)
    return path(coordinates)


def _of_parts(write: Callable[[GeoJson], str], multi: GeoJson) -> list[str]:
    kind = multi["type"].removeprefix("Multi")
    return [write({"type": kind, "coordinates": part}) for part in multi["coordinates"]]


def _pair(position: Sequence[float], separator: str) -> str:
    return separator.join(map(_decimal, position))


def _decimal(degrees: float) -> str:
    return f"{degrees:z.7f}".rstrip("0").removesuffix(".")
