import json

import pytest

import replaymap
from replaymap.sources.tool_cache import is_tool_text, tool_text

TEXTS = {
    ("amap_keyword_search", "天安门: 东 &key=1+1"): "id: B000\n name: 天安门\n address: []",
    ("amap_keyword_search", "天安门 "): "another",
    ("google_search", "Kiasma"): '```\n[1]"Kiasma\nA museum"\n```',
}
FAILED = {("amap_input_tips", "x"): "Api call failed for query: x"}


@pytest.mark.parametrize("grouped", [False, True])
def test_a_dump_replays_each_text_exactly(cli, tmp_path, grouped):
    dump = {}
    for (tool, query), text in (TEXTS | FAILED).items():
        if grouped:
            dump.setdefault(tool, {})[query] = text
        else:
            dump[f"{tool}:{query}"] = text
    (tmp_path / "api_cache_0.json").write_text(json.dumps(dump))
    assert (
        "left out 1 failed" in cli("import", tmp_path / "snap", tmp_path / "api_cache_0.json").err
    )
    snapshot = replaymap.open(tmp_path / "snap")
    assert {call: tool_text(snapshot, *call) for call in TEXTS} == TEXTS
    for call in (*FAILED, ("amap_keyword_search", "天安门"), ("amap_static_map", "1,1")):
        assert tool_text(snapshot, *call) is None
    assert list(map(is_tool_text, snapshot.exchanges)) == [True] * 3
    assert [name for name, terms in snapshot.terms.items() if terms.restricted] == [
        "amap",
        "serper",
    ]


def test_an_unknown_tool_is_refused(cli, tmp_path):
    (tmp_path / "a.json").write_text('{"google_search:a": "x", "bing:a": "y"}')
    assert cli("import", tmp_path / "snap", tmp_path / "a.json").refuses("'bing' is none of")
