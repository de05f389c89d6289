"""Mapnik's side of `pictures`, for the system Python that Debian's python3-mapnik installs into.

Reads a job from each line of standard input, and prints the CPU milliseconds that a map took.
"""

import json
import sys
import time
from pathlib import Path

import mapnik

for line in sys.stdin:
    job = json.loads(line)
    sheet = mapnik.Map(job["size"], job["size"])
    mapnik.load_map(sheet, job["style"], True)
    before = time.process_time()
    for box in job["boxes"]:
        sheet.zoom_to_box(mapnik.Box2d(*box))
        image = mapnik.Image(job["size"], job["size"])
        mapnik.render(sheet, image)
        png = image.tostring("png32:z=1")
    print((time.process_time() - before) / len(job["boxes"]) * 1e3, flush=True)
    Path(job["sample"]).write_bytes(png)
