"""Geography that needs no snapshot: geometry, datums and place names.

`point`, `ellipsoid` and `tiles` have positions, distances and Web Mercator. `datum` converts
between WGS-84 and China's GCJ-02 and BD-09. `gazetteer` holds GeoNames' countries, states and
towns, and `resolver` does toponym resolution over it: it picks the entry that a text means, among
those that `mentions` finds. Search, rewards and scoring all share it.
"""
