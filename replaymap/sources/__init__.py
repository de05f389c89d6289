"""Readers that turn files and open data sets into a snapshot's records.

`formats` detects a file's format, and `ingest.importing` calls its reader, which yields records:

- HTTP traffic: `cassettes` and `har`, both through `traffic`, and `tool_cache`.
- OpenStreetMap: `osm`.
- Place tables: `place_rows` reads any format (`geojson`, `geoparquet`, `gis`, `crs`), and
  `place_tables` converts each row, with `open_places` and `amap_pois` for the schemas it knows.
  `overture` converts whole columns, and yields shards from Parquet.
- Others: `corpus`, `panoramas`, `rasters` and `geonames`.

A reader refuses a bad file with an InputError, and counts what it skips in a good one (`left_out`).
"""
