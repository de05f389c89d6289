"""Simulated search and geocoding over the places of a snapshot."""
