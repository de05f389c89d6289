"""A corpus of articles, such as a Wikipedia dump in JSON Lines or Parquet, as web pages."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from replaymap.core.records import Page
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.snapshot.manifest import short_hash
from replaymap.sources.left_out import report_left_out
from replaymap.sources.row_ids import Ids
from replaymap.tabular import Columns, fallbacks, read_rows

COLUMNS: Final[Columns] = {
    "text": ("contents", "content", "body", "article", "passage"),
    "title": ("headline", *fallbacks("name")),
    "url": ("link", "uri"),
    "id": fallbacks("_id", "docid", "doc_id"),
    "date": ("published_date", "published", *fallbacks("timestamp")),
}


def read_corpus(
    path: Path, origin: str, ids: Ids, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[Page]:
    """A page for each row with a text. The default id is a hash of the URL and the text."""
    left_out: Counter[str] = Counter()
    for row in read_rows(path, COLUMNS, ["text"], options):
        text, title, url = (row.text(column).strip() for column in ("text", "title", "url"))
        if text:
            page_id = row.text("id") or short_hash(f"{url}\n{text}")
            page = Page(origin, page_id, url=url, title=title, text=text, date=row.text("date"))
            ids.check_unique(row, page, text)
            yield page
        else:
            left_out["without a text"] += 1
    report_left_out(path, left_out)
