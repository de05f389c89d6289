"""Google Maps Platform: Places (New and legacy), Geocoding, Static Maps and Street View."""
