"""Google Maps Platform: Places (New and legacy), Geocoding, Static Maps and Street View.

`provider` routes each request to one `api.Api`: `legacy`, `places_new`, or the two in `views`.
`places` translates the results of the first two.
"""
