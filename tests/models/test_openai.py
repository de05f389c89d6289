"""The client against a stand-in server, for its wire format and for faults."""

import json
import threading
import time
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
    assert fields == {"model": "org/m@2", "min_p": 0, "repetition_penalty": 1, **sampling}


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
    model, _ = scripted(*[Reply.of_error(status, f"bad key {KEY}")] * 2)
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


def test_a_server_is_left_no_sampling_setting_to_fill_in(scripted):
    model, requests = scripted(said(content="Oslo"))
    model.complete([Prompt(PROMPT.messages)])
    neutral = {"temperature": 1, "top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
    assert neutral.items() <= requests[0].json().items()


def test_neutral_settings_are_dropped_quietly_and_only_if_that_helps(scripted, caplog):
    bad, good = Reply.of_error(400, "Bad request."), said(content="Oslo")
    model, requests = scripted(bad, bad, bad, good, good)
    with pytest.raises(ProviderError, match="Bad request"):
        model.complete([Prompt(PROMPT.messages)])
    assert model.complete([Prompt(PROMPT.messages)] * 2) == [Completion("Oslo")] * 2
    assert ["top_k" in request.json() for request in requests] == [True, False, True, False, False]
    assert not caplog.records


@pytest.mark.parametrize(
    "reply",
    [
        Reply.of_error(400, "InternalError.Algo.DataInspectionFailed: inappropriate content"),
        Reply.of_error(400, "data_inspection_failed"),
        Reply.of_error(400, "content_policy_violation"),
        Reply.of_error(403, "This model requires moderation. Your input was flagged."),
        Reply.of_json({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        said("content_filter", content="answer: 60"),
        said(refusal="I can't help with that."),
    ],
)
def test_a_content_filter_gives_a_refusal_with_no_retry(scripted, reply):
    assert scripted(reply)[0].complete([PROMPT]) == [Completion("", refused=True)]


@pytest.mark.parametrize(
    "reply",
    [
        said("error", content=""),
        said("abort", content="answer: 60, 2"),
        said("insufficient_system_resource", content="answer"),
        said(None, content=None),
        Reply.of_json({"choices": [{"message": {"content": "a"}, "error": {"code": 502}}]}),
        Reply.of_json({"error": {"message": "overloaded"}}),
        Reply.of_json({"choices": []}),
    ],
)
def test_a_failure_sent_as_a_success_is_never_an_answer(scripted, reply):
    model, _ = scripted(reply, said(content="Oslo"), *[reply] * 5)
    assert model.complete([PROMPT]) == [Completion("Oslo")]
    with pytest.raises(ProviderError):
        model.complete([PROMPT])


@pytest.mark.parametrize(
    "wording",
    [
        "Range of input length should be [1, 30720]",
        "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        "prompt is too long: 9 tokens > 8 maximum",
    ],
)
def test_a_full_context_is_known_in_each_services_words(scripted, wording):
    model, _ = scripted(*[Reply.of_error(400, wording)] * 2)
    assert model.complete([PROMPT]) == [Completion("", truncated=True)]


@pytest.mark.parametrize(
    "message",
    [
        {"reasoning": "A fjord.", "content": "Oslo"},
        {"reasoning_content": "\nA fjord.\n", "content": "\n\nOslo"},
        {"content": "A fjord.\n</think>\n\nOslo"},
    ],
)
def test_reasoning_is_kept_and_goes_back_in_its_own_field(scripted, message):
    rejection = Reply.of_error(400, "property 'reasoning' is unsupported")
    model, requests = scripted(said(**message), rejection, said(content="Bergen"))
    (first,) = model.complete([PROMPT])
    assert first.text == "<think>\nA fjord.\n</think>\n\nOslo"
    model.complete([Prompt((*PROMPT.messages, Message("assistant", (first.text,))))])
    expected = {"role": "assistant", "content": "Oslo", "reasoning_content": "A fjord."}
    sent = [request.json()["messages"][1] for request in requests[1:]]
    assert sent == [expected | {"reasoning": "A fjord."}, expected]


def test_reasoning_that_a_model_writes_as_content_stays_content(scripted):
    model, requests = scripted(*[said(content=(text := "<think>A fjord.</think>Oslo"))] * 2)
    assert model.complete([PROMPT]) == [Completion(text)]
    model.complete([Prompt((*PROMPT.messages, Message("assistant", (text,))))])
    assert requests[1].json()["messages"][1] == {"role": "assistant", "content": text}


@pytest.mark.parametrize("cut", [{"reasoning": "Hm"}, {"content": ""}, {"content": "<think>Hm"}])
def test_a_limit_for_one_line_leaves_a_reasoning_model_room_to_reason(scripted, cut):
    model, requests = scripted(said("length", **cut), said(content="Oslo"), said("length", **cut))
    assert model.complete([PROMPT]) == [Completion("Oslo")]
    assert model.complete([Prompt(PROMPT.messages)])[0].truncated
    assert [request.json()["max_tokens"] for request in requests] == [9, 9 + 4096, 1024]


def test_a_model_that_must_stream_is_streamed_and_a_broken_stream_retried(scripted):
    def stream(*choices):
        events = (json.dumps({"choices": [choice]}) for choice in choices)
        return Reply(200, {}, "".join(f"data: {e}\n\n" for e in (*events, "[DONE]")).encode())

    deltas = [{"reasoning_content": "A fjord."}, {"content": "Os"}, {"content": "lo"}]
    chunks = [{"delta": delta} for delta in deltas]
    error = "parameter.enable_thinking must be set to false for non-streaming calls"
    model, requests = scripted(
        Reply.of_error(400, error), stream(*chunks[:2]), stream(*chunks, {"finish_reason": "stop"})
    )
    assert model.complete([PROMPT]) == [Completion("<think>\nA fjord.\n</think>\n\nOslo")]
    assert [request.json().get("stream") for request in requests] == [None, True, True]


def test_a_server_that_trickles_its_headers_meets_a_deadline(upstream):
    def trickle(request):
        yield b"HTTP/1.1 200 OK\r\nx-slow: "
        for _ in range(500):
            time.sleep(0.02)
            yield b"a"

    server = upstream(trickle)
    with pytest.raises(ProviderError, match="Timeout"):
        OpenAIChat("m", server.url, first_wait_s=0, timeout_s=0.1).complete([PROMPT])
    assert len(server.requests) <= 3
