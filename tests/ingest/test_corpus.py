import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from replaymap.errors import InputError
from replaymap.ingest.corpus import read_corpus

ROWS = [
    {"Title": "Sauna", "URL": "https://example.org/sauna", "contents": "A hot room."},
    {"Title": "Sauna", "URL": "https://example.org/sauna", "contents": "Its second passage."},
    {"Title": "Blank", "URL": "", "contents": " "},
]


def test_json_lines_and_parquet_give_the_same_pages(tmp_path):
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    pages = list(read_corpus(tmp_path / "a.jsonl", "wiki"))
    assert pages == list(read_corpus(tmp_path / "a.parquet", "wiki"))
    assert [(page.title, page.text) for page in pages] == [
        ("Sauna", row["contents"]) for row in ROWS[:2]
    ]
    assert len({page.key for page in pages}) == 2


def test_a_corpus_without_text_is_refused(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"title": "Sauna"}')
    with pytest.raises(InputError, match="text"):
        list(read_corpus(tmp_path / "a.jsonl", "wiki"))
