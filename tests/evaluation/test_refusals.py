"""Calls to a model that fail or hang. None is graded as a wrong answer, or blocks a run."""

import dataclasses
import os
import signal
import subprocess
import sys
import threading

import pytest
from msgspec.structs import replace

from replaymap.agent.policy import RecordedPolicy, ScriptedPolicy
from replaymap.core.messages import Reply
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.reproduce import reproduce
from replaymap.evaluation.runs import open_run

FILTERED = Reply.of_error(400, "data_inspection_failed")


def said(text, finish_reason="stop"):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return Reply.of_json({"choices": [choice]})


def test_a_filtered_task_ends_as_refused_and_is_counted(shops, plan, upstream, tmp_path):
    server = upstream(lambda asked: FILTERED if b"Cedar" in asked.body else said("60.17, 24.94"))
    results = evaluate(shops, plan, f"openai:m@{server.url}", tmp_path / "run")
    assert results.conduct.stops == {"answered": 3, "refused": 1}
    assert (results.n, results.failed_calls) == (4, {"policy refused": 1})
    assert "policy refused 1" in " ".join(results.notes)
    assert reproduce(tmp_path / "run").identical
    again = RecordedPolicy(open_run(tmp_path / "run").transcripts)
    assert evaluate(shops, plan, again, tmp_path / "again").conduct.stops == results.conduct.stops


@pytest.mark.parametrize(
    ("reply", "failure"), [(FILTERED, "refused"), (said("It may be", "length"), "truncated")]
)
def test_where_a_judge_or_verifier_fails_the_answer_stands(
    reply, failure, shops, plan, upstream, tmp_path
):
    model = f"openai:m@{upstream(lambda asked: reply).url}"
    tasks = [replace(plan.tasks[0], city="Helsinki", country="Finland")]
    policy = ScriptedPolicy("p", lambda prompt: "<answer>Helsinki, Finland</answer>")
    plain = dataclasses.replace(plan, tasks=tasks, samples=2)
    expected = evaluate(shops, plain, policy, tmp_path / "plain")
    refereed = dataclasses.replace(plain, judge=model, verifier=model)
    results = evaluate(shops, refereed, policy, tmp_path / "run")
    assert results.metrics == results.verified.metrics == expected.metrics
    assert results.metrics["city"] == results.verified.accuracy["25km"] == 100
    assert results.failed_calls == {f"judge {failure}": 2, f"verifier {failure}": 1}
    assert reproduce(tmp_path / "run").identical


@pytest.mark.slow
def test_one_ctrl_c_ends_a_run_whose_model_hangs(shops, task_file, upstream, tmp_path):
    asked, released = threading.Event(), threading.Event()
    server = upstream(lambda request: asked.set() or (released.wait(60) and None))
    options = "--system", "minimal", "--policy", f"openai:m@{server.url}", "--out", tmp_path / "r"
    command = [sys.executable, "-m", "replaymap", "eval", shops, "--tasks", task_file, *options]
    with subprocess.Popen(list(map(os.fspath, command)), stderr=subprocess.PIPE) as process:
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.communicate(timeout=30)[1]
            assert process.returncode == 130
        finally:
            process.kill()
            released.set()
