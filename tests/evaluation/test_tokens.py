import json

import pytest

from replaymap.agent.policy import RecordedPolicy
from replaymap.agent.systems import load_system
from replaymap.core.messages import Reply
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.reproduce import reproduce
from replaymap.evaluation.runs import open_run
from replaymap.models.chat import Usage
from replaymap.models.openai_wire import read_completion


@pytest.fixture
def server(upstream):
    """A search of 10 tokens, its result of 30, and an answer of 8."""

    def answer(request):
        is_first = len(request.json()["messages"]) == 1
        text, usage = (
            ("search: Aurora Books", (100, 10)) if is_first else ("60.17, 24.94", (140, 8))
        )
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        counts = dict(zip(("prompt_tokens", "completion_tokens"), usage, strict=True))
        return Reply.of_json({"choices": [choice], "usage": counts})

    return upstream(answer)


def test_results_have_tokens_and_a_cost(cli, shops, plan, server, pristine_run, tmp_path):
    evaluate(shops, plan, f"openai:m@{server.url}", run := tmp_path / "run")
    found = cli("score", run, "--prices", 2, 10, "--json").json
    assert found["tokens"] == {"prompt": 4 * 240, "completion": 4 * 18}
    assert found["cost"] == pytest.approx(0.00192 + 0.00072)
    assert reproduce(run).identical
    assert cli("score", pristine_run, "--prices", 2, 10).refuses("no token counts")


@pytest.mark.parametrize(
    ("budget", "limits", "stop"),
    [
        (48, [32, 32], "answered"),
        (47, [32, 32], "token_limit"),
        (20, [20, 10], "token_limit"),
        (10, [10], "token_limit"),
    ],
)
def test_the_budget_covers_replies_and_tool_results(
    budget, limits, stop, shops, plan, server, tmp_path
):
    plan = Plan(plan.tasks[:1], load_system("minimal", {"max_episode_tokens": budget}))
    results = evaluate(shops, plan, f"openai:m@{server.url}", tmp_path / "run")
    assert [request.json()["max_tokens"] for request in server.requests] == limits
    assert (results.conduct.stops, results.accuracy["2km"]) == ({stop: 1}, 100 * (budget == 48))
    again = RecordedPolicy(open_run(tmp_path / "run").transcripts)
    assert evaluate(shops, plan, again, tmp_path / "again").conduct == results.conduct


def test_a_stream_ends_with_its_counts():
    chunks = [
        {"choices": [{"delta": {"content": "Oslo"}, "finish_reason": "stop"}], "usage": None},
        {"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 2}},
    ]
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode()
    assert read_completion(body, streamed=True)[0].usage == Usage(5, 2)
