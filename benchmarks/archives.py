"""The disk and memory that a PMTiles archive takes, from the file to a first map.

python -m benchmarks.archives [ARCHIVE...]

Besides those named, it makes synthetic archives. Their tiles are all different and hold random
bytes: 20 kB each as in a city, or 700 bytes, which is near the mean of the planet's basemap.
The entries of equally long tiles all fit in the root directory. Others need leaf directories.
"""

import os
import random
import resource
import sys
import tempfile
import threading
import time
from pathlib import Path

from pmtiles.tile import Compression, TileType, zxy_to_tileid
from pmtiles.writer import Writer

from benchmarks.measure import in_fresh_process, memory_mb, print_table
from replaymap.core.queries import MapView
from replaymap.geo.point import Point
from replaymap.ingest.importing import import_files
from replaymap.simulate.maps.views import Maps
from replaymap.snapshot.store import open_snapshot

SYNTHETIC = (
    (20_000, 0, 10_000),
    (20_000, 0, 100_000),
    (700, 0, 200_000),
    (700, 0, 1_000_000),
    (700, 350, 200_000),
    (700, 350, 3_000_000),
    (700, 350, 9_000_000),
)
"""Bytes a tile, by how many more or fewer they vary, and tiles."""


def write_synthetic(path: Path, mean_bytes: int, spread_bytes: int, count: int) -> None:
    rng, first = random.Random(0), zxy_to_tileid(15, 0, 0)
    with path.open("wb") as file:
        writer = Writer(file)
        for number in range(count):
            size = mean_bytes + rng.randint(-spread_bytes, spread_bytes)
            # A field that the format does not define, and that a reader therefore skips.
            header = bytes([0x7A, size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14])
            writer.write_tile(first + number, header + rng.randbytes(size))
        kinds = {"tile_type": TileType.MVT, "tile_compression": Compression.NONE}
        writer.finalize(kinds, {"vector_layers": [{"id": "earth"}, {"id": "roads"}]})


def measure(archive: Path) -> tuple[float, ...]:
    private_mb = [0.0]

    def watch() -> None:
        while True:
            private_mb[0] = max(private_mb[0], memory_mb())
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        snapshot, cache = Path(name, "snapshot"), Path(name, "cache")
        os.environ.update(REPLAYMAP_CACHE=str(cache), REPLAYMAP_WORKERS="1")
        import_files(snapshot, [archive])
        maps = Maps(open_snapshot(snapshot))
        maps.prepare()
        maps.answer(MapView(Point(85.05, -179.999), 17))
        stored, cached = (
            sum(p.stat().st_size for p in top.rglob("*") if p.is_file())
            for top in (snapshot, cache)
        )
    size, cpu_s = archive.stat().st_size, sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
    peaks = private_mb[0], memory_mb("VmHWM")
    return size / 1e6, stored / size, (stored + cached) / size, *peaks, cpu_s


def main(archives: list[Path]) -> None:
    rows = [(path.name, *in_fresh_process(measure, path)) for path in archives]
    for mean, spread, count in SYNTHETIC:
        with tempfile.TemporaryDirectory() as name:
            write_synthetic(path := Path(name, "synthetic.pmtiles"), mean, spread, count)
            label = f"{count:,} tiles of {mean:,} ± {spread} bytes"
            rows.append((label, *in_fresh_process(measure, path)))
    header = (
        "Archive",
        "MB",
        "Snapshot / archive",
        "With its indexes",
        "Peak private memory, MB",
        "With mapped files",
        "CPU, s",
    )
    print_table("Tile archives", header, rows)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
