"""The one door to simulation."""

from typing import Final

from replaymap.providers.queries import Answer, Lookup, Query
from replaymap.snapshot.store import Snapshot

SIMULATOR_VERSION: Final = 1
"""Goes up whenever any simulated reply changes."""


class Simulator:
    """Answers depend on the snapshot's version and the query alone."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def prepare(self) -> None:
        """Builds the indexes that queries would otherwise build on first use."""
        self._snapshot.places.get("")

    def answer(self, query: Query) -> Answer:
        match query:
            case Lookup():
                places = map(self._snapshot.places.get, dict.fromkeys(query.keys))
                return Answer(tuple(filter(None, places)))
        return Answer()
