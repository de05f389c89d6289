"""Checking that ids are unique across the tables of one import."""

from collections.abc import Hashable

from replaymap.core.records import Record
from replaymap.tabular import Row


class Ids:
    """Refuses two different rows with one id, as the snapshot would keep only the last."""

    def __init__(self) -> None:
        self._contents: dict[int, int] = {}  # Hashes, as a table may have millions of rows.

    def check_unique(self, row: Row, record: Record, content: Hashable) -> None:
        content_hash = hash(content)
        if (
            self._contents.setdefault(hash((type(record), record.key)), content_hash)
            != content_hash
        ):
            raise row.error(
                f"an earlier row of the origin {record.origin} has the id {record.id[:60]} too. "
                "If that column is no id, give --column id="
            )
