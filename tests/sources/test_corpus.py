import json
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import replaymap
from replaymap.errors import InputError
from replaymap.sources.corpus import read_corpus
from replaymap.sources.row_ids import Ids

ROWS = [
    {"Title": "Sauna", "URL": "https://example.org/sauna", "contents": "A hot room."},
    {"Title": "Sauna", "URL": "https://example.org/sauna", "contents": "Its second passage."},
    {"Title": "Blank", "URL": "", "contents": " "},
]


def test_json_lines_and_parquet_give_the_same_pages(tmp_path):
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    pages = list(read_corpus(tmp_path / "a.jsonl", "wiki", Ids()))
    assert pages == list(read_corpus(tmp_path / "a.parquet", "wiki", Ids()))
    assert [(page.title, page.text) for page in pages] == [
        ("Sauna", row["contents"]) for row in ROWS[:2]
    ]
    assert len({page.key for page in pages}) == 2


def test_a_corpus_without_text_is_refused(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"title": "Sauna"}')
    with pytest.raises(InputError, match="text"):
        list(read_corpus(tmp_path / "a.jsonl", "wiki", Ids()))


def test_a_corpus_is_known_though_its_first_article_is_empty(tmp_path, cli):
    (tmp_path / "a.csv").write_text("title,text\nStub,\nSauna,A hot room.")
    result = cli("import", tmp_path / "s", tmp_path / "a.csv", "--json")
    assert result.json["read"] == {"a": {"pages": 1}}
    assert "left out 1 without a text" in result.err


def test_passages_that_share_an_id_are_refused_and_not_lost(tmp_path, cli):
    (tmp_path / "a.csv").write_text("docid,text\n1,First.\n1,Second.")
    assert cli("import", tmp_path / "s", tmp_path / "a.csv").refuses("line 3: an earlier row")


def test_search_r1s_corpus_has_its_titles(cli, jsonl, tmp_path):
    texts = ['"The ""Rock"" of Cashel"\nA hill.', "Pavia\nA town.\nIn Lombardy."]
    plain = jsonl([{"id": str(n), "contents": text} for n, text in enumerate(texts)])
    with tarfile.open(tmp_path / "wiki-18.jsonl.gz", "w:gz") as archive:
        archive.add(plain, "data/wiki_dump.jsonl")
    cli("import", tmp_path / "s", tmp_path / "wiki-18.jsonl.gz", "--origin", "wikipedia")
    assert {page.title: page.text for page in replaymap.open(tmp_path / "s").pages} == {
        'The "Rock" of Cashel': "A hill.",
        "Pavia": "A town.\nIn Lombardy.",
    }
