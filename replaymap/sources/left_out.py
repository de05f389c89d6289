"""Counting what an import leaves out, so that nothing is dropped silently."""

import logging
from collections import Counter
from pathlib import Path

log = logging.getLogger(__name__)


def report_left_out(path: Path, counts: Counter[str]) -> None:
    """Logs one line for a file. Each key is the phrase that follows its count."""
    if +counts:
        log.warning("%s: left out %s", path, described(counts))


def described(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in (+counts).items())
