"""Road maps and satellite views.

`views` answers a request. It first tries `mosaic`, which resamples recorded tiles. Failing that, a
road map is rendered from vector shapes or tiles:

1. `parts` projects the shapes and splits them into simple rings, lines and label anchors. `sea`
   builds polygons from coastlines, and `landmarks` adds labels for places that have no shape.
2. `atlas` stores those at several levels of detail, in a memory-mapped spatial index.
   Vector tiles take the place of both steps: `tile_parts` splits one into parts, which `protomaps`
   classifies, and `tile_atlas` selects those of a view.
3. `drawing` rasterizes the visible parts on an anti-aliased `canvas`, as `style` says.
4. `labels` places names and `icons` greedily, without collisions, and `markers` draws the pins.
"""
