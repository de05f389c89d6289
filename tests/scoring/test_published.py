from pathlib import Path

import pytest

TABLE = Path(__file__).parents[2] / "eval/thinking-with-map.toml"


@pytest.mark.slow
def test_the_paper_s_table_regenerates_cell_for_cell(cli, data):
    found = cli("reproduce", TABLE, "--predictions", data / "predictions", "--json")
    assert (found.status, found.json["identical"]) == (0, True)
    assert [row["n"] for row in found.json["rows"]] == [934] * 4 + [599, 1901] * 3
    assert len(found.json["errata"]) == 1


def test_a_cell_that_differs_is_named(cli, jsonl, tmp_path):
    reply = '{"lat": 1.01, "lon": 2, "city": "", "country": ""}'
    jsonl([{"ground_truth": {"lat": 1, "lon": 2}, "solution_str": reply}], "a.jsonl")
    (tmp_path / "table.toml").write_text(
        'title = "T"\nsource = "S"\nprotocol = "thinking-with-map"\n'
        'rows = [{ file = "a.jsonl", n = 1, accuracy = [0, 99.99, 100, 100, 100, 100] }]'
    )
    found = cli("reproduce", tmp_path / "table.toml", "--predictions", tmp_path)
    assert found.status == 1
    assert "a.jsonl: 2km is 100.0, and the table has 99.99" in found.out


@pytest.mark.parametrize("table", sorted(TABLE.parent.glob("*.toml")), ids=lambda path: path.stem)
def test_without_the_files_it_says_where_to_get_them(table, cli):
    assert cli("reproduce", table).refuses(" from github.com/")


def test_a_table_may_have_its_own_metrics_labels_and_decimals(cli, jsonl, tmp_path):
    jsonl([{"id": "a", "lat": 1, "lon": 2}], "labels.jsonl")
    jsonl([{"id": "a", "pred_lat": 1.0013454, "pred_lon": 2}], "a.jsonl")  # 149.6 m off.
    (tmp_path / "table.toml").write_text(
        'title = "T"\nsource = "S"\nprotocol = "imageo"\nlabels = "labels.jsonl"\ndigits = 1\n'
        'metrics = ["median_km", "1km"]\n'
        'rows = [{ file = "a.jsonl", accuracy = [0.1, nan] }]'
    )
    found = cli("reproduce", tmp_path / "table.toml", "--predictions", tmp_path, "--json").json
    assert (found["identical"], found["rows"][0]["accuracy"]) == (True, [0.1, 100])
    assert found["rows"][0]["n"] == 1
