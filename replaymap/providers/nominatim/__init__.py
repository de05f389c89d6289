"""Nominatim, OpenStreetMap's geocoder: search, reverse and lookup.

`requests` parses what is asked, with `parameters` and `query_text`, and `reading` parses replies.
`replies` builds simulated ones: `writing` makes the results, which `xml_format` and `outlines`
put into their formats.
"""
