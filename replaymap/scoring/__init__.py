"""Scoring: from predictions to metrics.

A `Prediction` comes from an episode or from a file (`predictions`). A scoring protocol parses it
and measures its error (`protocols`), if need be with a geocoder and an LLM judge (`grading`,
`judges`). The grades are averaged, with bootstrap intervals over tasks (`metrics`, `bootstrap`),
into `Results`, which `tables` lays out. `published` checks a paper's table in the same way.
"""
