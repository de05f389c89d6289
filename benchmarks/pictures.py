"""Maps beside Mapnik, and panorama views beside py360convert. No two requests are the same.

python -m benchmarks.pictures [FOLDER FOR A SAMPLE OF EACH SIDE'S MAPS]
python -m benchmarks.pictures --tiles MONACO.pmtiles MONACO.osm.pbf

Figures are CPU time for an encoded picture, the median of five rounds for maps. No finished picture
or tile is cached. Mapnik gets the same shapes and colours, already projected, simplified and in
memory. It places its own labels, in DejaVu Sans, with which it is faster than with our fonts, and
writes PNG at level 1. py360convert runs with OpenCV, and both sides start from a decoded panorama.

With `--tiles`, it draws the same views of Monaco from an archive and from an extract, and needs no
peer. Tiles are timed twice: already decoded, and with all of them read and decoded for each map.

The peers need `pip install py360convert`, the `imagery` extra, and `apt install python3-mapnik`.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.measure import cpu_us_each, print_table
from replaymap.core.imagery import Panorama, Picture
from replaymap.core.queries import FindPanorama, MapView, StreetView
from replaymap.core.shape_categories import Form
from replaymap.geo.point import Point
from replaymap.geo.tiles import Viewport, world_width_m
from replaymap.images import decode, to_jpeg
from replaymap.ingest.importing import import_files
from replaymap.simulate.maps.atlas import atlas_of
from replaymap.simulate.maps.drawing import strokes_of
from replaymap.simulate.maps.parts import Role
from replaymap.simulate.maps.style import LAND, STYLES
from replaymap.simulate.maps.views import Maps, window_of
from replaymap.simulate.streets.views import StreetImagery
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import EMBEDDED, Snapshot, open_snapshot
from replaymap.sources.osm.extract import read_osm
from replaymap.sources.panoramas import synthetic_panoramas

SIZE, ROUNDS, EACH_ROUND = 640, 5, 40
CENTRE, MONACO = Point(60.171, 24.9445), Point(43.7375, 7.4225)

rng = random.Random(0)


def views(count: int, zoom: int, size: int, around: Point = CENTRE) -> list[MapView]:
    def centre() -> Point:
        return Point(around.lat + rng.uniform(-5e-3, 5e-3), around.lon + rng.uniform(-7e-3, 7e-3))

    return [MapView(centre(), zoom, size, size) for _ in range(count)]


def mapnik_layers(snapshot: Snapshot, zoom: int) -> Iterator[tuple[str, list[Any]]]:
    """Our symbols and features, already selected for the zoom, simplified and projected."""
    atlas, window = atlas_of(snapshot), Viewport.around(CENTRE, zoom, 2**zoom, 2**zoom)
    parts, pixels = atlas.select(window, zoom)
    points = ((pixels + np.array([window.left, window.top])) * (1, -1)).tolist()

    def features(style: Any, role: Role) -> list[Any]:
        found = []
        for part in parts[(parts["style"] == STYLES.index(style)) & (parts["role"] & role > 0)]:
            line = points[part["start"] : part["start"] + part["count"]]
            kind, shape = ("LineString", line) if len(line) > 1 else ("Point", line[0])
            kind, shape = ("Polygon", [line]) if role is Role.FILL else (kind, shape)
            geometry, name = {"type": kind, "coordinates": shape}, atlas.name(part["names"])
            found.append({"type": "Feature", "geometry": geometry, "properties": {"name": name}})
        return found

    for style in STYLES:
        yield f'<PolygonSymbolizer fill="{style.fill}"/>', features(style, Role.FILL)
    for style, colour, width_px in strokes_of(world_width_m(CENTRE.lat) / window.world_px):
        line = f'stroke="{colour}" stroke-width="{width_px}" stroke-linecap="round"'
        yield f"<LineSymbolizer {line}/>", features(style, Role.STROKE)
    for style in reversed(STYLES):
        # Mapnik is faster with its own font than ours. The margin keeps its labels about as few.
        along = 'placement="line" repeat-distance="300"'
        placement = along if style.form is Form.LINE else 'wrap-width="100" margin="14"'
        font = f'face-name="DejaVu Sans Book" size="{style.size_px}"'
        text = f'{font} fill="{style.text_colour}" {placement}'
        halo = 'halo-radius="1" halo-rasterizer="fast" avoid-edges="true"'
        yield f"<TextSymbolizer {text} {halo}>[name]</TextSymbolizer>", features(style, Role.LABEL)


def mapnik_style(snapshot: Snapshot, zoom: int, folder: Path) -> Path:
    xml = f'<Map background-color="{LAND}">'
    for n, (symbol, features) in enumerate(mapnik_layers(snapshot, zoom)):
        if features:
            # Mapnik keeps a GeoJSON file's features in memory, under an R-tree.
            file = folder / f"{zoom}-{n}.json"
            file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
            xml += f"""<Style name="{n}"><Rule>{symbol}</Rule></Style>
                <Layer name="{n}"><StyleName>{n}</StyleName><Datasource>
                <Parameter name="type">geojson</Parameter><Parameter name="file">{file}</Parameter>
                </Datasource></Layer>"""
    path = folder / f"{zoom}.xml"
    path.write_text(f"{xml}</Map>")
    return path


def maps_row(snapshot: Snapshot, zoom: int, folder: Path, samples: Path) -> tuple[object, ...]:
    """The two take turns, so that both meet the same load on the machine."""
    maps, style, ours, theirs = Maps(snapshot), mapnik_style(snapshot, zoom, folder), [], []
    command = ["/usr/bin/python3", Path(__file__).with_name("pictures_mapnik.py")]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as peer:
        for _ in range(ROUNDS):
            batch = views(EACH_ROUND, zoom, SIZE)
            ours.append(cpu_us_each(maps.answer, batch, rounds=1) / 1e3)
            boxes = [(w.left, -w.top - SIZE, w.left + SIZE, -w.top) for w in map(window_of, batch)]
            sample = str(samples / f"mapnik-{zoom}.png")
            job = {"style": str(style), "size": SIZE, "boxes": boxes, "sample": sample}
            print(json.dumps(job), file=peer.stdin, flush=True)
            theirs.append(float(peer.stdout.readline()))
    (samples / f"replaymap-{zoom}.png").write_bytes(maps.answer(batch[-1]).picture.content)
    return compared(
        f"Map at zoom {zoom}, to PNG", "Mapnik", *map(statistics.median, (ours, theirs))
    )


def panorama_rows(folder: Path) -> Iterator[tuple[object, ...]]:
    import py360convert

    noise = np.random.default_rng(0).integers(0, 256, (256, 512, 3), np.uint8)
    content = to_jpeg(Image.fromarray(noise).resize((4096, 2048), Image.Resampling.BICUBIC))
    spot = Panorama("bench", "1", lat=0, lon=0, heading=0, spherical=True)
    commit(folder, [spot, Picture.of_street(spot.key, content, heading=0)])
    streets, sphere = StreetImagery(open_snapshot(folder)), np.asarray(decode(content))

    def peer(view: StreetView) -> bytes:
        pixels = py360convert.e2p(sphere, view.fov, view.heading - 180, view.pitch, (SIZE, SIZE))
        return to_jpeg(Image.fromarray(pixels))

    lenses = {
        "any heading, three pitches": lambda: (rng.choice((-20, 0, 20)), 90),
        "any heading, pitch and field": lambda: (rng.uniform(-40, 40), rng.uniform(40, 110)),
    }
    for name, lens in lenses.items():
        batch = [
            StreetView(FindPanorama(spot.key), rng.uniform(0, 360), *lens()) for _ in range(80)
        ]
        times = (cpu_us_each(call, batch) / 1e3 for call in (streets.answer, peer))
        yield compared(f"Panorama view, {name}, to JPEG", "py360convert", *times)


def compared(job: str, peer: str, ours_ms: float, peer_ms: float) -> tuple[object, ...]:
    return job, ours_ms, peer, peer_ms, peer_ms / ours_ms


def batch_rows(snapshot: Snapshot) -> Iterator[tuple[str, float, int]]:
    spots = [FindPanorama(panorama.key) for panorama in snapshot.panoramas]
    streets = [StreetView(spot, rng.uniform(0, 360)) for spot in rng.sample(spots, 256)]
    jobs = {
        "1,024 maps of 500 px at zoom 19": (Maps(snapshot).answer, views(1024, 19, 500)),
        "256 synthetic street views, each from a new spot": (
            StreetImagery(snapshot).answer,
            streets,
        ),
    }
    for name, (answer, batch) in jobs.items():
        before = time.process_time()
        drawn = sum(bool(answer(query)) for query in batch)
        yield name, time.process_time() - before, drawn


def tile_rows(tiles: Snapshot, shapes: Snapshot) -> Iterator[tuple[object, ...]]:
    sides = Maps(shapes).answer, lambda view: Maps(tiles).answer(view), Maps(tiles).answer
    for zoom in (13, 15, 16, 17, 18, 19):
        rounds = []
        for _ in range(1 + ROUNDS):  # The first builds the indexes.
            batch = views(EACH_ROUND // 2, zoom, SIZE, MONACO)
            rounds.append([cpu_us_each(side, batch, rounds=1) / 1e3 for side in sides])
        from_shapes, anew, decoded = map(statistics.median, zip(*rounds[1:], strict=True))
        yield zoom, from_shapes, decoded, decoded / from_shapes, anew, anew / from_shapes


def compare_tiles(archive: str, extract: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folders = Path(name, "tiles"), Path(name, "shapes")
        for folder, file in zip(folders, (archive, extract), strict=True):
            import_files(folder, [file])
        header = ("Zoom", "Shapes, ms", "Decoded tiles, ms", "Ratio", "New tiles, ms", "Ratio")
        print_table("Maps of 640 px, to PNG", header, tile_rows(*map(open_snapshot, folders)))


def main(samples: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commit(folder / "city", read_osm(EMBEDDED / "helsinki.osm.pbf"))
        commit(folder / "city", synthetic_panoramas(open_snapshot(folder / "city").shapes))
        city = open_snapshot(folder / "city")
        print_table("Batches", ("Job", "CPU, s", "Pictures made"), batch_rows(city))
        rows = [maps_row(city, zoom, folder, samples or folder) for zoom in (15, 16, 17, 18)]
        header = ("Job, 640 px", "Ours, ms", "Peer", "Peer, ms", "Times faster")
        print_table("Pictures", header, [*rows, *panorama_rows(folder / "sphere")])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--tiles"]:
        compare_tiles(*sys.argv[2:])
    else:
        main(Path(sys.argv[1]).absolute() if sys.argv[1:] else None)
