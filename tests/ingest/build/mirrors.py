"""Every source of a build in its own layout, filled with real samples.

The samples come from all over, so those that are not of Monaco are moved there.
"""

import gzip
import io
import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq

from tests.sources.test_photon import CAFE, dump
from tests.support.mirror import Files

RELEASE = "2026-09-23.1"
MONACO = (7.419, 43.730, 7.427, 43.738)
WIKIPEDIA = "/datasets/wikimedia/wikipedia/resolve/main"


def world(data):
    places = geofabrik(data) | photon() | overture(data)
    return Files(places | protomaps(data) | sentinel(data) | panoramax(data) | wikipedia(data))


def geofabrik(data):
    return {
        "/index-v1.json": (data / "osm/geofabrik-index-v1-2022.json").read_bytes(),
        "/europe/monaco-latest.osm.pbf": "/europe/monaco-260303.osm.pbf",
        "/europe/monaco-260303.osm.pbf": (data / "osm/monaco-2026-03.osm.pbf").read_bytes(),
    }


def photon():
    content = dump(*(CAFE | {"object_id": n} for n in range(40)))
    path = "/public/photon-dump-planet-1.0-latest.jsonl.zst"
    return {path: pa.compress(content, "zstd", asbytes=True)}


def overture(data, moved=600):
    """A release's real list of files. The one over Monaco has rows; its first ones are moved."""
    manifest = json.loads((data / f"overture/manifests-{RELEASE}/places__place.json").read_text())
    table = pq.read_table(data / "overture/places-2025-12-el_salvador.parquet")
    rows, (west, south, east, north) = table.to_pylist(), MONACO
    for number, row in enumerate(rows[:moved]):
        lon, lat = (
            west + (east - west) * (number % 25) / 25,
            south + (north - south) * number / moved,
        )
        row["geometry"] = struct.pack("<BIdd", 1, 1, lon, lat)
        row["bbox"] = {"xmin": lon, "xmax": lon, "ymin": lat, "ymax": lat}
    places = pa.Table.from_pylist(rows, table.schema).select(manifest["columns"])
    files, listing = {}, []
    for name, box in manifest["files"].items():
        path = f"/release/{RELEASE}/theme=places/type=place/{name}"
        is_over_monaco = box[0] < west < box[2] and box[1] < south < box[3]
        files[path] = parquet(places if is_over_monaco else places[:0], 200)
        href = f"https://overturemaps-us-west-2.s3.us-west-2.amazonaws.com{path}"
        bbox = dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
        listing.append({"collection": "place", "bbox": bbox, "assets": {"aws": {"href": href}}})
    listing.append(listing[-1] | {"collection": "building"})
    return files | {
        "/catalog.json": json.dumps({"type": "Catalog", "latest": RELEASE}).encode(),
        f"/{RELEASE}/collections.parquet": parquet(pa.Table.from_pylist(listing)),
    }


def protomaps(data):
    return {
        "/builds.json": json.dumps(
            [{"key": "20260302.pmtiles"}, {"key": "20260301.pmtiles"}]
        ).encode(),
        "/20260302.pmtiles": (data / "tiles/monaco.pmtiles").read_bytes(),
    }


def sentinel(data):
    """One tile of a Landsat scene, for every address."""
    from PIL import Image

    from replaymap.geo.point import Box
    from replaymap.geo.tiles import tiles_in
    from replaymap.images import to_jpeg

    with Image.open(data / "aerial/landsat7-andros.tif") as scene:
        tile = to_jpeg(scene.convert("RGB").crop((256, 256, 512, 512)))
    folder = "/wmts/1.0.0/s2cloudless-2022_3857/default/g"
    tiles = (each for zoom in range(15) for each in tiles_in(Box(43.7, 7.4, 43.76, 7.46), zoom))
    return {f"{folder}/{each.zoom}/{each.y}/{each.x}.jpg": tile for each in tiles}


def panoramax(data):
    """Five real panoramas in a row, heading north. A real reply's item describes each."""
    (item,) = json.loads((data / "panoramax/search-strasbourg.json").read_text())["features"]
    spots = {
        f"p{n}": {"type": "Point", "coordinates": [7.4215, 43.7347 + n / 1e4]} for n in range(5)
    }
    files, features = {}, []
    for n, (name, spot) in enumerate(spots.items()):
        files[f"/derivates/{name}/sd.jpg"] = (data / f"panoramas/{n + 1}.jpg").read_bytes()
        steps = {"prev": f"p{n - 1}", "next": f"p{n + 1}"}
        links = [
            {"rel": k, "id": to, "geometry": spots[to]} for k, to in steps.items() if to in spots
        ]
        assets = {"sd": {"href": f"https://storage.example/derivates/{name}/sd.jpg"}}
        features.append(item | {"id": name, "geometry": spot, "links": links, "assets": assets})
    closed = item["properties"] | {"license": "proprietary"}
    features.append(features[0] | {"id": "closed", "properties": closed})

    def search(request):
        west, south, east, north = map(float, request.params["bbox"].split(","))
        at = [(each, *each["geometry"]["coordinates"]) for each in features]
        found = [each for each, lon, lat in at if west <= lon <= east and south <= lat <= north]
        return json.dumps({"features": found, "links": []}).encode()

    return files | {"/api/search": search}


def wikipedia(data):
    """Real summaries. The one about Szczecin is tagged in Monaco, and the others where they are."""
    events = json.loads((data / "wikipedia/onthisday.json").read_text()).values()
    pages = {page["pageid"]: page for each in events for event in each for page in event["pages"]}
    tags, rows = [], []
    for page_id, page in sorted(pages.items()):
        title = page["title"].replace("_", " ")
        url = f"https://en.wikipedia.org/wiki/{page['title']}"
        rows.append({"id": str(page_id), "url": url, "title": title, "text": page["extract"]})
        if at := {"lat": 43.735, "lon": 7.42} if title == "Szczecin" else page.get("coordinates"):
            where = f"{at['lat']:.8f},{at['lon']:.8f}"
            tags.append(f"({len(tags)},{page_id},'earth',1,{where},1000,'city','a),(b',NULL,NULL)")
    tags.append(f"(999,{min(pages)},'moon',1,43.73500000,7.42000000,NULL,NULL,NULL,NULL,NULL)")
    parts = {f"20231101.en/train-0000{n}-of-00002.parquet": rows[n::2] for n in range(2)}
    sql = "INSERT INTO `geo_tags` VALUES\n" + ",\n".join(tags) + ";\n"
    return {
        "/enwiki/latest/enwiki-latest-geo_tags.sql.gz": gzip.compress(sql.encode(), mtime=0),
        "/api/datasets/wikimedia/wikipedia/tree/main/20231101.en": json.dumps(
            [{"type": "file", "path": path} for path in parts]
        ).encode(),
    } | {f"{WIKIPEDIA}/{path}": parquet(pa.Table.from_pylist(parts[path]), 20) for path in parts}


def parquet(table, group_rows=None):
    buffer = io.BytesIO()
    pq.write_table(table, buffer, row_group_size=group_rows, compression="zstd")
    return buffer.getvalue()
