"""OpenStreetMap data as places and shapes, as a default Nominatim import would hold them.

`pbf` (through `opl`) and `xml_json` read elements in batches, and `objects` assembles those into
tagged geometries. `tags` classifies and ranks each, `shapes` picks what maps draw, `features`
collects streets and areas, and `addresses` assigns them. `extract.read_osm` runs the pipeline.
"""
