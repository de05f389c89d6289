"""Writes replaymap/reports/templates/vendor: Leaflet, and the outlines of the world's countries.

npm pack --pack-destination SOURCES leaflet@1.9.4 world-atlas@2.0.2
python scripts/vendor_map.py SOURCES
"""

import json
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate

from replaymap.reports.basemap import encode_polyline

VENDOR = Path(__file__).parents[1] / "replaymap/reports/templates/vendor"
LEAFLET, WORLD_ATLAS = "leaflet-1.9.4.tgz", "world-atlas-2.0.2.tgz"
MERCATOR = shapely.box(-180, -85, 180, 85)
DECIMALS = 2


def read(package: Path, name: str) -> str:
    with tarfile.open(package) as archive:
        return archive.extractfile(f"package/{name}").read().decode().replace("\r\n", "\n")


def write(name: str, package: Path, code: str) -> None:
    """With the licence as a comment, so that every page carries it."""
    licence = read(package, "LICENSE").strip()
    content = f"/* From the npm package {package.stem}.\n\n{licence}\n*/\n{code.strip()}\n"
    (VENDOR / name).write_text(content, encoding="utf-8")


def countries(topology: dict[str, Any]) -> Iterator[dict[str, Any]]:
    scale, offset = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * scale + offset for arc in topology["arcs"]]
    for country in topology["objects"]["countries"]["geometries"]:
        polygons = [country["arcs"]] if country["type"] == "Polygon" else country["arcs"]
        rings = (ring for polygon in polygons for ring in polygon)
        lines = (np.vstack([arcs[n] if n >= 0 else arcs[~n][::-1] for n in ring]) for ring in rings)
        parts = [part for line in lines for part in cut_at_antimeridian(line)]
        mainland = max(parts, key=shapely.area)
        centre = shapely.maximum_inscribed_circle(mainland).coords[0]
        yield {
            "name": country["properties"]["name"],
            "lat": round(centre[1], DECIMALS),
            "lon": round(centre[0], DECIMALS),
            "area": round(mainland.area, 3),
            "rings": [encode_polyline(part.exterior, DECIMALS) for part in parts],
        }


def cut_at_antimeridian(ring: np.ndarray) -> Iterator[shapely.Polygon]:
    ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    if abs(ring[0, 0] - ring[-1, 0]) > 180:  # Antarctica's coast goes round the pole.
        ring = np.vstack([ring, (ring[-1, 0], -90), (ring[0, 0], -90)])
    polygon = shapely.make_valid(shapely.Polygon(ring), method="structure")
    for shift in (-360, 0, 360):
        inside = shapely.orient_polygons(translate(polygon, shift) & MERCATOR)
        yield from (part for part in shapely.get_parts(inside) if part.area)


def main(sources: Path) -> None:
    leaflet, atlas = sources / LEAFLET, sources / WORLD_ATLAS
    write("leaflet.js", leaflet, read(leaflet, "dist/leaflet.js").partition("//# sourceMapping")[0])
    write("leaflet.css", leaflet, read(leaflet, "dist/leaflet.css"))
    world = sorted(
        countries(json.loads(read(atlas, "countries-50m.json"))), key=lambda one: -one["area"]
    )
    code = f"const COUNTRIES = {json.dumps(world, separators=(',', ':'))};"
    write("countries.js", atlas, f"// Made with Natural Earth (public domain).\n{code}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
