"""A corpus of articles, such as a Wikipedia dump in JSON Lines or Parquet, as web pages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final

from replaymap.core.records import Page
from replaymap.snapshot.manifest import short_hash
from replaymap.sources.row_ids import Ids
from replaymap.tabular import Columns, read_rows

COLUMNS: Final[Columns] = {
    "text": ("contents", "content", "body", "article", "passage"),
    "title": ("name", "headline"),
    "url": ("link", "uri"),
    "id": ("_id", "docid", "doc_id"),
    "date": ("published_date", "published", "timestamp"),
}


def read_corpus(path: Path, origin: str, ids: Ids) -> Iterator[Page]:
    """A page for each row with a text. Without an `id`, the URL and the text tell rows apart."""
    for row in read_rows(path, COLUMNS, required=["text"]):
        text, title, url = (row.text(column).strip() for column in ("text", "title", "url"))
        if text:
            page_id = row.text("id") or short_hash(f"{url}\n{text}")
            page = Page(origin, page_id, url=url, title=title, text=text, date=row.text("date"))
            ids.claim(row, page, text)
            yield page
