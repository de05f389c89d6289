"""Folding and tokenising names."""
