"""Answers to unrecorded queries, computed from a snapshot."""
