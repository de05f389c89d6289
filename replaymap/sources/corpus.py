"""A corpus of articles, such as a Wikipedia dump in JSON Lines or Parquet, as web pages."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from replaymap.core.records import Page
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.snapshot.manifest import short_hash
from replaymap.sources.left_out import report_left_out
from replaymap.sources.row_ids import Ids
from replaymap.tabular import Columns, Row, fallbacks, read_rows

COLUMNS: Final[Columns] = {
    "text": ("contents", "content", "body", "article", "passage"),
    "title": ("headline", *fallbacks("name")),
    "url": ("link", "uri"),
    "id": fallbacks("_id", "docid", "doc_id"),
    "date": ("published_date", "published", *fallbacks("timestamp")),
}
_SAMPLE_ROWS: Final = 100
_LONGEST_TITLE: Final = 300
_QUOTED: Final = re.compile(r'".+"')


def read_corpus(
    path: Path, origin: str, ids: Ids, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[Page]:
    """A page for each row with a text. The default id is a hash of the URL and the text."""
    left_out: Counter[str] = Counter()
    rows = read_rows(path, COLUMNS, ["text"], options)
    sample = list(itertools.islice(rows, _SAMPLE_ROWS))
    is_titled = _first_lines_are_titles(sample)
    for row in itertools.chain(sample, rows):
        text, title, url = (row.text(column).strip() for column in ("text", "title", "url"))
        if is_titled and "\n" in text and not title:
            title, text = (part.strip() for part in text.split("\n", 1))
            title = title[1:-1].replace('""', '"') if _QUOTED.fullmatch(title) else title
        if text:
            page_id = row.text("id") or short_hash(f"{url}\n{text}")
            page = Page(origin, page_id, url=url, title=title, text=text, date=row.text("date"))
            ids.check_unique(row, page, text)
            yield page
        else:
            left_out["without a text"] += 1
    report_left_out(path, left_out)


def _first_lines_are_titles(sample: Sequence[Row]) -> bool:
    """As in Search-R1's and FlashRAG's corpora, which quote a title as a CSV cell is quoted."""
    splits = [row.text("text").partition("\n") for row in sample]
    return (
        not any(row.text("title") for row in sample)
        and all(newline and len(first) <= _LONGEST_TITLE for first, newline, _ in splits)
        and any(_QUOTED.fullmatch(first) for first, _, _ in splits)
    )
