"""OpenStreetMap data as places and shapes, as a default Nominatim import would hold them.

Rows move as Arrow columns and arrays of geometries. `pbf` and `xml_json` read elements in batches,
and `objects` assembles those into tagged geometries. `shapes` picks what maps draw, and `features`
what is a place, by the rules in `tags`. `collector` keeps the streets and areas, `streets`, `areas`
and `postcodes` find those of each place, and `addresses` joins them. `extract` runs the pipeline.
"""
