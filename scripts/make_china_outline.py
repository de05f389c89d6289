"""Writes replaymap/geo/china.json, the area in which GCJ-02 differs from WGS-84.

npm pack world-atlas@2.0.2 && tar xf world-atlas-2.0.2.tgz
python scripts/make_china_outline.py package/countries-10m.json
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import shapely

SPECIAL_REGIONS = {"Hong Kong", "Macao"}
SHIFTED = {"China", *SPECIAL_REGIONS}
# Takes in the ports, bridges, reclaimed land and islets that the source's coast leaves out.
OFFSHORE_DEGREES = 0.4
TOLERANCE_DEGREES = 0.003


def countries(topology: dict[str, Any]) -> dict[str, shapely.Geometry]:
    scale, translate = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * scale + translate for arc in topology["arcs"]]

    def polygon(rings: list[list[int]]) -> shapely.Geometry:
        shell = np.vstack([arcs[n] if n >= 0 else arcs[~n][::-1] for n in rings[0]])
        return shapely.Polygon(shell).buffer(0) if len(shell) > 3 else shapely.Polygon()

    return {
        country["properties"]["name"]: shapely.union_all(
            [*map(polygon, [country["arcs"]] if country["type"] == "Polygon" else country["arcs"])]
        )
        for country in topology["objects"]["countries"]["geometries"]
    }


def outline(land: dict[str, shapely.Geometry]) -> shapely.Geometry:
    inside = shapely.union_all([land[name] for name in sorted(SHIFTED)])
    reach = inside.buffer(OFFSHORE_DEGREES)
    near = reach.buffer(OFFSHORE_DEGREES)
    abroad = shapely.union_all([land[name] & near for name in land if name not in SHIFTED])
    # A neighbour's coast is as rough as China's, so it gets a margin too.
    area = (reach - abroad.buffer(0.05)) | inside
    parts = [part for part in shapely.get_parts(area) if part.intersects(inside)]
    return shapely.MultiPolygon(parts).simplify(TOLERANCE_DEGREES)


def special_regions(land: dict[str, shapely.Geometry]) -> shapely.Geometry:
    """Hong Kong and Macau, with the waters that are nearer to them than to the mainland."""
    area = shapely.union_all([land[name] for name in sorted(SPECIAL_REGIONS)])
    mainland = land["China"] & area.buffer(OFFSHORE_DEGREES)
    for degrees in np.arange(0.005, 0.1, 0.005):
        area |= area.buffer(0.005) - mainland.buffer(degrees)
    return area.simplify(TOLERANCE_DEGREES / 3)


def rings(area: shapely.Geometry) -> list[Any]:
    return [
        shapely.get_coordinates(ring).round(3).tolist()
        for ring in shapely.get_rings(shapely.get_parts(area))
    ]


if __name__ == "__main__":
    land = countries(json.loads(Path(sys.argv[1]).read_bytes()))
    content = {
        "credit": "Made with Natural Earth (public domain), from world-atlas 2.0.2 (ISC licence)",
        "rings": rings(outline(land)),
        "special_regions": rings(special_regions(land)),
    }
    target = Path(__file__).parents[1] / "replaymap/geo/china.json"
    target.write_text(json.dumps(content, separators=(",", ":")) + "\n")
