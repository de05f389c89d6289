"""Building a snapshot of whole countries, or of the world, from open sources.

`regions` says where, `layers` plans each source as `jobs`, and `builder` runs them and commits.
"""
