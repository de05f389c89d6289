"""Street-view panoramas, the links between them, and perspective views from them.

`views` answers a request, and `links` infers the navigation graph where a source has none. A view
is what a pinhole `camera` sees of one of two things:

- Real photos. `photographs` stitches flat ones by homography, and `sphere` reprojects an
  equirectangular one.
- A synthetic street. `surroundings` takes nearby shapes from the map's atlas, `signs` places shop
  and street names, and `scene` extrudes the buildings and renders with the painter's algorithm.
"""
