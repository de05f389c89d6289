import json

from replaymap.agent.task_files import load_tasks
from replaymap.core.messages import Reply
from replaymap.geo.point import Point
from tests.support.scenery import geotagged


def test_the_filter_keeps_its_verdicts_and_resumes(cli, upstream, tmp_path):
    for n in range(4):
        geotagged(tmp_path / f"photos/{n}.jpg", Point(60 + n / 1000, 25))
    classes = ["landmark", "localizable", "no_clues", "pass", "localizable"]

    def answer(request):
        message = {"content": json.dumps({"class": classes.pop()})}
        return Reply.of_json({"choices": [{"message": message, "finish_reason": "stop"}]})

    server, out = upstream(answer), tmp_path / "kept.jsonl"
    command = "tasks", tmp_path / "photos", "--filter", f"openai:m@{server.url}", "--out", out
    assert "2 localizable, 1 no_clues, 1 unreadable" in cli(*command).err
    assert [task.extra["localizable"] for task in load_tasks(out)] == [
        "model-labelled by openai:m"
    ] * 2
    out.unlink()
    geotagged(tmp_path / "photos/4.jpg", Point(61, 25))
    assert "1 landmark, 2 localizable" in cli(*command).err
    assert (
        len(server.requests)
        == len((tmp_path / "kept.verdicts.jsonl").read_text().splitlines())
        == 5
    )


def test_tiers_are_stored_in_the_task_set(cli, task_file, pristine_run, tmp_path):
    cli("tasks", task_file, "--tiers", pristine_run, "--out", tmp_path / "tiered.jsonl")
    tiers = [task.extra["tier"] for task in load_tasks(tmp_path / "tiered.jsonl")]
    assert tiers == ["easy", "easy", "easy", "hard"]
