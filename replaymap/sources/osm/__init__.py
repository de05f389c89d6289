"""OpenStreetMap extracts as places and shapes."""
