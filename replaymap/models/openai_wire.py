"""OpenAI's chat completion format, with the ways in which compatible servers depart from it."""

import base64
import json
import re
from collections.abc import Collection, Sequence
from typing import Any, Final

import msgspec

from replaymap.models.chat import THINK, Completion, Message, Usage, join_reasoning, split_reasoning
from replaymap.models.tool_calls import split_json_call

REASONING_FIELDS: Final = ("reasoning", "reasoning_content")
"""vLLM's name, and that of its earlier releases, SGLang, DashScope and DeepSeek."""

_FILTERED: Final = re.compile("content.filter|refusal|sensitive|safety", re.I)
_FAILED: Final = re.compile("error|abort|cancel|insufficient|timeout", re.I)


class FailedCallError(Exception):
    """The server sent no completion, although the HTTP status was a success."""


class _Function(msgspec.Struct):
    name: str | None = None
    """In a stream, only the first fragment of a call has it."""
    arguments: Any = None


class _Call(msgspec.Struct):
    function: _Function


class _Content(msgspec.Struct, frozen=True):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(msgspec.Struct):
    message: _Content | None = None
    delta: _Content | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Response(msgspec.Struct):
    """A whole response, or one chunk of a stream."""

    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def write_conversation(
    messages: Sequence[Message], reasoning_fields: Collection[str] | None
) -> dict[str, Any]:
    """A request's `messages`, and its `tools` if the conversation is in the native syntax."""
    tools = [json.loads(tool) for message in messages[:1] for tool in message.tools]
    turns: list[dict[str, Any]] = []
    for number, message in enumerate(messages):
        turn = write_message(message, reasoning_fields)
        if tools and message.role == "assistant" and (call := split_json_call(turn["content"])):
            function = {
                "name": call.name,
                "arguments": json.dumps(call.arguments, ensure_ascii=False),
            }
            # Mistral takes only ids of nine letters and digits.
            calls = [{"id": f"call{number:05}", "type": "function", "function": function}]
            turn |= {"content": call.text.strip(), "tool_calls": calls}
        elif message.is_tool_result and "tool_calls" in turns[-1]:
            # After a malformed call, the error stays a user's message: it has no call to answer.
            turn |= {"role": "tool", "tool_call_id": turns[-1]["tool_calls"][0]["id"]}
        turns.append(turn)
    return {"messages": turns} | ({"tools": tools} if tools else {})


def write_message(message: Message, reasoning_fields: Collection[str] | None) -> dict[str, Any]:
    """With `reasoning_fields`, a reply's reasoning goes in those, and not in its content."""
    if message.role == "assistant" and reasoning_fields is not None:
        reasoning, answer = split_reasoning(message.text)
        fields = dict.fromkeys(reasoning_fields if reasoning else (), reasoning)
        return {"role": message.role, "content": answer, **fields}
    if not message.images:
        return {"role": message.role, "content": message.text}
    content: list[dict[str, Any]] = []
    for part in message.parts:
        if isinstance(part, str):
            content.append({"type": "text", "text": part})
        else:
            url = f"data:{part.media_type};base64,{base64.b64encode(part.content).decode()}"
            content.append({"type": "image_url", "image_url": {"url": url}})
    return {"role": message.role, "content": content}


def read_completion(body: bytes, *, streamed: bool) -> tuple[Completion, bool]:
    """The completion, and whether this model's reasoning is kept apart from its content."""
    choices, usage = _decoded(body, streamed=streamed)
    reason = "".join(choice.finish_reason or "" for choice in choices)
    parts = [choice.message or choice.delta or _Content() for choice in choices]
    if _FILTERED.match(reason) or any(part.refusal for part in parts):
        return Completion("", refused=True, usage=usage), False

    text = "".join(part.content or "" for part in parts) + _tool_calls(parts)
    reasoning = "".join(part.reasoning or part.reasoning_content or "" for part in parts)
    if _FAILED.search(reason) or not (reason or (text and not streamed)):
        raise FailedCallError(f"the reply did not finish (finish_reason {reason or None!r})")
    truncated = reason.endswith("length")
    if truncated and not text:
        # Every token went to reasoning, whether or not the server shows it.
        return Completion(f"{THINK}\n{reasoning}", truncated, usage=usage), bool(reasoning)
    if not reasoning and THINK not in text:
        # With no reasoning parser, a chat template that opens the block leaves just its end.
        reasoning, text = split_reasoning(text)
    return Completion(join_reasoning(reasoning, text), truncated, usage=usage), bool(reasoning)


def _decoded(body: bytes, *, streamed: bool) -> tuple[list[_Choice], Usage | None]:
    events = (line[5:].strip() for line in body.splitlines() if line.startswith(b"data:"))
    documents = [event for event in events if event != b"[DONE]"] if streamed else [body]
    try:
        responses = [msgspec.json.decode(document, type=_Response) for document in documents]
    except (ValueError, RecursionError) as error:
        raise FailedCallError(f"the reply is no chat completion ({error})") from None
    choices = [choice for response in responses for choice in (response.choices or [])[:1]]
    for failure in [each.error for each in responses] + [each.error for each in choices]:
        if failure:
            raise FailedCallError(json.dumps(failure, ensure_ascii=False))
    # In a stream, the last count is the total.
    counts = (each.usage for each in reversed(responses) if each.usage)
    usages = (Usage(n.prompt_tokens, n.completion_tokens or 0) for n in counts if n.prompt_tokens)
    return choices, next(usages, None)


def _tool_calls(parts: Sequence[_Content]) -> str:
    """A server's tool parser takes calls out of the text, which is where an episode reads them."""
    calls: list[list[str]] = []
    for function in (call.function for part in parts for call in part.tool_calls or ()):
        if function.name or not calls:
            calls.append([json.dumps(function.name), ""])
        given = function.arguments or ""
        calls[-1][1] += given if isinstance(given, str) else json.dumps(given)
    return "".join(
        f'<tool_call>\n{{"name": {name}, "arguments": {arguments or "{}"}}}\n</tool_call>'
        for name, arguments in calls
    )
