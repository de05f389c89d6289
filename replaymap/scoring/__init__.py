"""Scoring protocols, judges, confidence intervals and prediction files."""
