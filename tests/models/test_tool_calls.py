"""The native syntax, under real chat templates and against a stand-in server."""

import json

import msgspec
import pytest

import replaymap
from replaymap.agent.episode import Episode
from replaymap.agent.rollout import Rollout
from replaymap.agent.syntax import Native
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolCall
from replaymap.core.messages import Reply
from replaymap.errors import InputError
from replaymap.integrations.hosting import Hosted
from replaymap.models.chat import Message
from replaymap.models.openai import OpenAIChat
from replaymap.models.openai_wire import read_completion, write_conversation
from replaymap.models.tokens import ChatFormat, Tokens
from tests.models.other_families import other, template, tokenizer_of
from tests.models.tiny_models import noise

CALL = ToolCall("signs", {"near": "Café Oslo"})
SPECIALS = "<|im_start|> <|im_end|> <|system|> <|user|> <|assistant|> <|observation|> <|eot_id|>"


@replaymap.tool
def signs(near: str):
    """Reads signs.

    Args:
        near: A place.
    """
    return "Storgata"


def rollout():
    system = msgspec.structs.replace(
        load_system("minimal"),
        instructions="Find it. {tools}",
        tools=(f"{__name__}:signs",),
        syntax="native",
    )
    return Rollout(system, Task(id="1", clue="A tram"), None)


def chat_with(name):
    return ChatFormat(tokenizer_of(template(name), SPECIALS, bos_token="<s>"), template(name), None)


@pytest.mark.parametrize(
    ("name", "reasoning"),
    [
        ("qwen2_5", ""),
        ("qwen3_vl", ""),
        ("qwen3", "A tram."),
        ("qwen3_5_think", "A tram."),
        ("qwen3_8", "A tram."),
        ("glm4moe", ""),
    ],
)
def test_training_sees_the_prompt_that_a_server_would_render(name, reasoning, upstream):
    function = {"name": CALL.name, "arguments": json.dumps(CALL.arguments)}
    message = {"reasoning": reasoning, "tool_calls": [{"function": function}]}
    body = {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
    server = upstream(lambda request: Reply.of_json(body))
    model, episode = OpenAIChat("m", f"{server.url}/v1"), rollout()
    episode.step(model.complete([episode.policy_input().prompt])[0].text)
    model.complete([episode.policy_input().prompt])
    assert episode.turns[0].call == CALL

    # As vLLM does, before it applies the template.
    request, chat = server.requests[1].json(), chat_with(name)
    (call,) = request["messages"][2]["tool_calls"]
    call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    assert request["messages"][3] == {
        "role": "tool",
        "content": "Storgata",
        "tool_call_id": call["id"],
    }
    served = chat.tokenizer.apply_chat_template(
        request["messages"], tools=request["tools"], add_generation_prompt=True, tokenize=False
    )
    assert "Reads signs" in served
    assert reasoning in served
    tokens = chat.encode(episode.messages)
    assert chat.tokenizer.decode(tokens.ids) == served

    # A local model that writes that same reply makes the same call, and gets the same next prompt.
    local, reply = rollout(), Tokens.written([tokens.ids[at] for at in tokens.loss_positions])
    context = chat.encode(local.messages) + reply
    assert chat.extend(context, local.step(chat.text(reply))).ids == tokens.ids
    assert local.turns[0].call == CALL
    assert chat.encode(local.messages).ids == tokens.ids


@pytest.mark.parametrize(
    ("name", "cause"), [("smollm2", "does not show tools"), ("llama3_1", "does not write calls")]
)
def test_a_template_whose_tools_cannot_be_used_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        chat_with(name).encode(rollout().messages)


@pytest.mark.parametrize("name", ["qwen3_vl", "qwen3_5_think"])
def test_a_tools_image_is_shown_within_its_response(name):
    stock = other("qwen3_5").chat
    chat = ChatFormat(stock.tokenizer, template(name), stock.image_processor)
    result = Message("user", (noise(0, (32, 32)), "A map."), is_tool_result=True)
    tokens = chat.encode(
        [*rollout().messages, Message("assistant", (Native().write(CALL),)), result]
    )
    shown = "<tool_response>\n<|vision_start|><|image_pad|><|vision_end|>A map.\n</tool_response>"
    assert shown in chat.tokenizer.decode(tokens.ids)
    assert len(tokens.images) == 1


def test_a_call_in_the_reasoning_is_a_draft():
    draft = "<think><tool_call><function=signs></function></tool_call></think>Oslo"
    assert Native().read(draft, ()) is None


def test_the_error_for_a_malformed_call_answers_no_call():
    episode = rollout()
    episode.step("<tool_call>{oops</tool_call>")
    turns = write_conversation(episode.messages, None)["messages"]
    assert [turn["role"] for turn in turns] == ["system", "user", "assistant", "user"]


def test_a_streamed_call_is_put_together():
    functions = [
        {"name": "signs", "arguments": ""},
        {"arguments": '{"near": "Café'},
        {"arguments": ' Oslo"}'},
    ]
    choices = [{"delta": {"tool_calls": [{"function": each}]}} for each in functions]
    choices.append({"finish_reason": "tool_calls"})
    body = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
    assert Native().read(read_completion(body.encode(), streamed=True)[0].text, ()) == CALL


def test_a_stored_episode_keeps_its_tools_and_other_messages_are_stored_as_before():
    episode = rollout()
    episode.step(Native().write(CALL))
    episode.step("No idea.")
    stored = msgspec.json.decode(msgspec.json.encode(episode.episode), type=Episode)
    assert list(stored.conversations()) == [episode.messages]
    assert msgspec.to_builtins(Message("user", ("?",))) == {"role": "user", "parts": ("?",)}


def test_other_trainers_refuse_it():
    with pytest.raises(InputError, match="native"):
        Hosted(None, rollout().system)
