"""Points, distances, datums, tile maths, and the gazetteer with its resolver of place names."""
