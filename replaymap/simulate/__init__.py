"""Answers to unrecorded queries, computed from a snapshot.

`simulator` takes a neutral query, in no provider's format, and passes it to one part: `places` for
search and geocoding, `maps` for road and satellite images, `streets` for street views, or `web`
for pages. Their indexes are built on first use, and cached. An answer depends only on the
snapshot's version, `SIMULATOR_VERSION` and the query.
"""
