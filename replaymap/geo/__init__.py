"""Points, distances, datums and tile maths."""
