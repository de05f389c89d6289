"""The ids that the tables of one import give their rows."""

from collections.abc import Hashable

from replaymap.core.records import Record
from replaymap.tabular import Row


class Ids:
    """Refuses two things under one id, of which a snapshot would keep only the last."""

    def __init__(self) -> None:
        self._meanings: dict[int, int] = {}  # Hashes, as a table may have millions of rows.

    def claim(self, row: Row, record: Record, meaning: Hashable) -> None:
        own = hash(meaning)
        if self._meanings.setdefault(hash((type(record), record.key)), own) != own:
            raise row.error(
                f"an earlier row of the origin {record.origin} has the id {record.id[:60]} too. "
                "If that column is no id, give --column id="
            )
