"""docs/papers.md, from photos to each paper's table, with a scripted stand-in for the model."""

import csv
import json
import shlex
import subprocess

import msgspec
import pytest

from replaymap.agent.syntax import Hermes
from replaymap.agent.tool import ToolCall
from replaymap.core.messages import Reply
from replaymap.datasets.synthetic import is_in_split
from replaymap.geo.point import Point
from replaymap.training.examples import load_examples
from replaymap.training.recipe import Sft
from tests.support.examples import CHECKOUT, blocks
from tests.support.scenery import at, geotagged

PAGE = CHECKOUT / "docs/papers.md"
HELSINKI, TALLINN = Point(60.17, 24.94), Point(59.437, 24.754)
SMALLER = {"snapshots/world": "demo", " 2500": " 2", " 2000": " 2", " 1200": " 2"}


def call(name, **arguments):
    return "<think>A sign.</think>" + Hermes().write(ToolCall(name, arguments))


def reply(messages):
    """It takes every place for Helsinki."""
    whole, last = json.dumps(messages), json.dumps(messages[-1])
    if "no_clues" in last:
        return '{"class": "localizable"}'
    if "true_place" in last:
        return json.dumps({"country": "Estonia" not in last, "city": "Estonia" not in last})
    if "For this turn" in last and "Call no more" not in last:
        if "NEXT" in last:
            return "NEXT"
        is_zoom = "one region" in last
        return (
            call("image_zoom_in_tool", bbox_2d=[0, 0, 99, 99])
            if is_zoom
            else call("search_web", query="Helsinki")
        )
    if "<answer>" in whole:
        return (
            '{"address": "Helsinki"}'
            if "Copy out" in last
            else "<answer>Helsinki, Finland</answer>"
        )
    if "on a street" in whole:
        action = "GUESS" if "step 2" in last else "MOVE_FORWARD"
        return json.dumps({"reasoning": "Trams.", "guess": "Helsinki, Finland", "action": action})
    if "amap_keyword_search" in whole and len(messages) == 2:
        return call("amap_keyword_search", query="Helsinki")
    return '{"lat": 60.17, "lon": 24.94, "city": "Helsinki", "country": "Finland"}'


@pytest.fixture
def follow(cli, upstream, tmp_path, monkeypatch):
    """Runs a block of the page, and gives what each command printed."""

    def answer(request):
        choice = {
            "message": {"content": reply(request.json()["messages"])},
            "finish_reason": "stop",
        }
        return Reply.of_json(
            {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        )

    monkeypatch.chdir(tmp_path)
    (tmp_path / "cities.csv").write_text(blocks(PAGE, "csv")[0])
    for centre in (HELSINKI, TALLINN):
        for split in ("train", "test"):
            point = next(
                p for n in range(99) if is_in_split(p := at(90 * n, 70 * n, centre), split)
            )
            geotagged(tmp_path / f"photos/{centre.lat}-{split}.jpg", point, (1160, 870))

    def run(number):
        script = blocks(PAGE, "sh")[number]
        for old, new in (SMALLER | {"http://127.0.0.1:8000": upstream(answer).url}).items():
            script = script.replace(old, new)
        # The shell expands each command, and this process runs it, which spares a start-up each.
        echo = 'replaymap() { printf "%q " "$@"; echo; }\n'
        commands = subprocess.check_output(["bash", "-e", "-c", echo + script], text=True)
        results = [cli(*shlex.split(command)) for command in commands.splitlines()]
        assert [result.err for result in results if result.status] == []
        return [result.out for result in results]

    return run


@pytest.mark.slow
def test_thinking_with_map(follow):
    *_, run, table = follow(0)
    assert all(f"{name}@{k}" in run for name in ("pass", "best", "verifier") for k in (2, 4, 8))
    heading, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    assert [row[1] for row in rows] == [
        "Base",
        "With map",
        *(f"With map, verifier@{k}" for k in (2, 4, 8)),
    ]
    easy, hard = (heading.index(f"tier {tier}: n") for tier in ("easy", "hard"))
    assert (rows[1][easy + 4][:10], rows[1][hard + 4][:8]) == ("**100.00**", "**0.00**")


def test_geovista(follow):
    table = follow(1)[-1]
    assert "{data\\_type photo}" in table
    assert "GeoVista & 2 & 50.00" in table
    examples = load_examples(
        msgspec.convert(
            {"runs": ["runs/cold-start"], "steps": 1, "batch": 1, "learning_rate": 1}, Sft
        ),
        None,
    )
    assert [(len(each.imitated), each.reward) for each in examples] == [(7, 4), (7, 0)]


@pytest.mark.slow
def test_geoagent(follow):
    *_, table, analysis = follow(2)
    rows = list(csv.DictReader(table.splitlines()))
    assert [(row["method"], row["fame high city"]) for row in rows] == [
        ("runs/geoagent-4-view", "100.0"),
        ("runs/geoagent", "100.0"),
    ]
    assert "400 prompt and 40 completion, which cost 0.0002" in analysis
    assert "median km, where the last city is right" in analysis
