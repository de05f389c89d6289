"""Scoring, runs and their reproduction."""
