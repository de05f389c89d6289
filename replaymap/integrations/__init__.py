"""Thin adapters for other trainers and agent frameworks."""
