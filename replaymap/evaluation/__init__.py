"""Scoring, run folders and reproduction."""
