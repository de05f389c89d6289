"""OpenStreetMap data as places and shapes, as a default Nominatim import would hold them.

`pbf` and `xml_json` read elements, and `objects` assembles those into tagged geometries. `tags`
classifies and ranks each, `shapes` picks what maps draw, and `addresses` assigns streets and
enclosing areas. `extract.read_osm` runs the whole pipeline.
"""
