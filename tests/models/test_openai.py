"""The client against a stand-in server, for its wire format and for faults."""

import threading
from concurrent.futures import ThreadPoolExecutor

import PIL.Image
import pytest

from replaymap.agent.policy_loader import open_model
from replaymap.agent.syntax import Hermes
from replaymap.agent.tool import ToolCall
from replaymap.core.messages import Reply
from replaymap.errors import InputError, ProviderError
from replaymap.models.chat import Completion, Image, Message, Prompt, Sampling
from replaymap.models.openai import OpenAIChat

KEY = "dummy-key-for-tests"
PROMPT = Prompt((Message("user", ("Where?",)),), Sampling(0.5, top_k=60, max_tokens=9), seed=7)


def said(finish_reason="stop", **message):
    return Reply.of_json({"choices": [{"message": message, "finish_reason": finish_reason}]})


@pytest.fixture
def scripted(upstream):
    def start(*replies):
        remaining = list(replies)
        server = upstream(lambda request: remaining.pop(0))
        return OpenAIChat("m", f"{server.url}/v1", attempts=5, first_wait_s=0), server.requests

    return start


def test_a_request_has_pictures_and_sampling_but_no_tools(upstream):
    server = upstream(lambda request: said("length", content="Oslo"))
    model = open_model(f"openai:org/m@2@{server.url}/v1/")
    picture = Image.of_pixels(PIL.Image.new("RGB", (4, 4)))
    messages = (Message("system", ("Hi",)), Message("user", (picture, "Where?")))
    assert model.complete([Prompt(messages, PROMPT.sampling, 7)]) == [Completion("Oslo", True)]
    fields = server.requests[0].json()
    system, user = fields.pop("messages")
    assert (server.requests[0].path, model.name) == ("/v1/chat/completions", "openai:org/m@2")
    assert system == {"role": "system", "content": "Hi"}
    assert user["content"][0]["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")
    sampling = {"temperature": 0.5, "top_p": 1, "top_k": 60, "max_tokens": 9, "seed": 7}
    assert fields == {"model": "org/m@2", **sampling}


def test_faults_are_retried_until_the_attempts_run_out(scripted):
    faults = [
        Reply.of_error(429, "slow"),
        None,
        Reply(200, {}, b"<html>"),
        Reply.of_error(503, "x"),
    ]
    model, _ = scripted(*faults, said(content="Oslo"), *faults, Reply.of_error(500, "down"))
    assert model.complete([PROMPT]) == [Completion("Oslo")]
    with pytest.raises(ProviderError, match=r"HTTP 500.*down"):
        model.complete([PROMPT])


def test_a_rate_limit_is_waited_out_for_as_long_as_it_says(scripted, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    model, _ = scripted(Reply(429, {"retry-after": "12"}, b""), said(content="Oslo"))
    assert model.complete([PROMPT]) == [Completion("Oslo")]
    assert waits == [12]


def test_calls_run_at_once(upstream):
    together = threading.Barrier(8, timeout=60)
    server = upstream(lambda request: said(content=str(together.wait())))
    model = OpenAIChat("m", server.url, attempts=1)
    with ThreadPoolExecutor(8) as pool:
        assert len({reply for (reply,) in pool.map(model.complete, [[PROMPT]] * 8)}) == 8


def test_a_parsed_tool_call_goes_back_into_the_text(scripted):
    function = {"name": "search", "arguments": '{"query": "Oslo"}'}
    model, _ = scripted(said(content=None, tool_calls=[{"function": function}]))
    assert Hermes().read(model.complete([PROMPT])[0].text, ()) == ToolCall(
        "search", {"query": "Oslo"}
    )


def test_refused_parameters_are_left_out_from_then_on(scripted):
    model, requests = scripted(
        Reply.of_error(400, "Unknown parameter: 'top_k'."),
        Reply.of_error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."),
        *[said(content="Oslo")] * 2,
    )
    assert model.complete([PROMPT] * 2) == [Completion("Oslo")] * 2
    assert {"top_k", "max_tokens"}.isdisjoint(requests[-1].json())
    assert requests[-1].json()["max_completion_tokens"] == 9


def test_a_full_context_ends_the_episode_not_the_run(scripted):
    full = Reply.of_error(400, "This model's maximum context length is 1024 tokens.")
    model, requests = scripted(full, said(content="Oslo"), full, full)
    assert model.complete([PROMPT] * 2) == [Completion("Oslo"), Completion("", truncated=True)]
    assert "max_tokens" not in requests[1].json()


def test_a_key_goes_only_to_its_own_endpoint(upstream, monkeypatch):
    own, other = (upstream(lambda request: said(content="")) for _ in range(2))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", own.url)
    open_model("openai:m").complete([PROMPT])
    open_model(f"openai:m@{other.url}").complete([PROMPT])
    assert own.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "authorization" not in other.requests[0].headers


@pytest.mark.parametrize(("status", "cause"), [(400, "REDACTED"), (401, "MODEL_API_KEY")])
def test_an_error_never_shows_the_key(scripted, monkeypatch, status, cause):
    monkeypatch.setenv("MODEL_API_KEY", KEY)
    model, _ = scripted(Reply.of_error(status, f"bad key {KEY}"))
    with pytest.raises(ProviderError, match=cause) as raised:
        model.complete([PROMPT])
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "spec",
    ["openai:m", "openai:", "gpt:m", f"openai:m@http://u:{KEY}@127.0.0.1", "openai:m@ftp://a"],
)
def test_a_bad_spec_is_refused(spec, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(InputError) as raised:
        open_model(spec)
    assert KEY not in str(raised.value)
