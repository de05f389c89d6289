"""Distances and steps on the WGS-84 ellipsoid."""

from geographiclib.geodesic import Geodesic

from replaymap.geo.point import Point


def geodesic_m(one: Point, other: Point) -> float:
    line = Geodesic.WGS84.Inverse(one.lat, one.lon, other.lat, other.lon, Geodesic.DISTANCE)
    return float(line["s12"])


def moved(start: Point, heading: float, distance_m: float) -> Point:
    """Where one ends up, going straight from a point in a compass direction."""
    end = Geodesic.WGS84.Direct(start.lat, start.lon, heading, distance_m)
    return Point(round(end["lat2"], 7), round(end["lon2"], 7))
