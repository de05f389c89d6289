"""Tool-call formats: how tools are described, calls are parsed and results are shown."""

import json
import re
from collections.abc import Sequence
from typing import Any, Final, Protocol, runtime_checkable

import msgspec

from replaymap import plugins
from replaymap.agent.answers import reply_field, without_thinking
from replaymap.agent.tool import Observation, Parameter, Tool, ToolCall, ToolError
from replaymap.models.chat import Part
from replaymap.models.tool_calls import CALL, END_CALL, read_tagged_call

_MAX_BRACKETS: Final = 64


@runtime_checkable
class Syntax(Protocol):
    """A format for tool calls. A system's `syntax` may name an object with these members."""

    answers_every_turn: bool
    """Whether a reply that calls a tool holds an answer too."""

    def describe(self, tools: Sequence[Tool]) -> str:
        """The text that replaces `{tools}` in a prompt."""

    def read(self, reply: str, tools: Sequence[Tool]) -> ToolCall | None:
        """The first call outside a reply's thinking, if any. A malformed one is a ToolError."""

    def write(self, call: ToolCall) -> str:
        """A call as a model would make it."""

    def present(self, observation: Observation) -> tuple[Part, ...]:
        """The text and images of the message that returns a tool's result."""
        return (*observation.images, observation.text)


class Hermes:
    """JSON within `<tool_call>` tags, as Qwen's models are trained to write."""

    answers_every_turn = False
    _EXAMPLE = '<tool_call>\n{"name": <tool name>, "arguments": <JSON object>}\n</tool_call>'

    def describe(self, tools: Sequence[Tool]) -> str:
        if not tools:
            return ""
        listing = "\n".join(map(_as_json, tools))
        return (
            f"You have these tools:\n<tools>\n{listing}\n</tools>\n"
            f"To use one, end your turn with one call:\n{self._EXAMPLE}"
        )

    def read(self, reply: str, tools: Sequence[Tool]) -> ToolCall | None:
        _, tag, rest = without_thinking(reply).partition("<tool_call>")
        if not tag:
            return None
        fields = _storable(rest.partition("</tool_call>")[0]) or {}
        name, arguments = fields.get("name"), fields.get("arguments", {})
        if isinstance(arguments, str):
            arguments = _storable(arguments)
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise ToolError('a tool call must be one JSON object with "name" and "arguments"')
        return ToolCall(name, arguments)

    def write(self, call: ToolCall) -> str:
        fields = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
        return f"<tool_call>\n{fields}\n</tool_call>"

    def present(self, observation: Observation) -> tuple[Part, ...]:
        return ("<tool_response>\n", *observation.images, f"{observation.text}\n</tool_response>")


class Native(Hermes):
    """Leaves the tools' description and results to the chat template, or to the server.

    A local model's call is read as its template writes it. A server's is kept as Hermes JSON.
    """

    def describe(self, tools: Sequence[Tool]) -> str:
        return ""

    def read(self, reply: str, tools: Sequence[Tool]) -> ToolCall | None:
        block = without_thinking(reply).partition(CALL)[2].partition(END_CALL)[0]
        tagged = read_tagged_call(block)
        return ToolCall(*tagged) if tagged else super().read(reply, tools)

    present = Syntax.present


def native_tools(syntax: str, tools: Sequence[Tool]) -> tuple[str, ...]:
    """The `Message.tools` that open a conversation in this syntax."""
    return tuple(map(_as_json, tools)) if isinstance(syntax_named(syntax), Native) else ()


def _as_json(tool: Tool) -> str:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return json.dumps({"type": "function", "function": function}, ensure_ascii=False)


class Line(Syntax):
    """`search: Helsinki`, in the fewest tokens. Several arguments are separated by commas."""

    answers_every_turn = False

    def describe(self, tools: Sequence[Tool]) -> str:
        forms = (
            ToolCall(tool.name, {p.name: p.name.upper() for p in tool.parameters if p.required})
            for tool in tools
        )
        return "".join(f"{self.write(form)}\n" for form in forms)

    def read(self, reply: str, tools: Sequence[Tool]) -> ToolCall | None:
        by_name = {tool.name.lower(): tool for tool in tools}
        for name, rest in re.findall(r"^[ \t]*(\w+):(.*)", without_thinking(reply), re.M):
            if tool := by_name.get(name.lower()):
                required = [parameter for parameter in tool.parameters if parameter.required]
                return _call(tool, required, rest, separator=",")
        return None

    def write(self, call: ToolCall) -> str:
        return f"{call.name}: {', '.join(map(str, call.arguments.values()))}"


class Action(Syntax):
    """GeoAgent's: every reply is a JSON object with a guess and an `action` such as `ROTATE:90`."""

    answers_every_turn = True

    def describe(self, tools: Sequence[Tool]) -> str:
        forms = [tool.name + "".join(f":<{p.name}>" for p in tool.parameters) for tool in tools]
        lines = [f"{form}: {tool.description}" for form, tool in zip(forms, tools, strict=True)]
        return "\n".join((" | ".join((*forms, "GUESS")), *lines, "GUESS: Finish with your guess."))

    def read(self, reply: str, tools: Sequence[Tool]) -> ToolCall | None:
        name, _, argument = (part.strip() for part in reply_field(reply, "action").partition(":"))
        if name.upper() == "GUESS" or not tools:
            return None
        name = {"RETURN": "RETURN_START"}.get(name.upper(), name.upper())
        for tool in tools:
            if tool.name.upper() == name:
                return _call(tool, tool.parameters, argument, separator=":")
        raise ToolError('a reply must be a JSON object whose "action" is one of the list')

    def write(self, call: ToolCall) -> str:
        return json.dumps({"action": ":".join((call.name, *map(str, call.arguments.values())))})


def _call(tool: Tool, parameters: Sequence[Parameter], text: str, separator: str) -> ToolCall:
    """A call from its values in order. The last may hold the separator."""
    names = [parameter.name for parameter in parameters]
    values = map(str.strip, text.split(separator, len(names) - 1))
    return ToolCall(tool.name, dict(zip(names, values, strict=False)))


def _storable(text: str) -> dict[str, Any] | None:
    """A JSON object that a run folder can hold: no NaN, half a character or deep nesting."""
    if text.count("[") + text.count("{") > _MAX_BRACKETS:
        return None
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except ValueError:
        return None


SYNTAXES: Final[dict[str, Syntax]] = {
    "hermes": Hermes(),
    "native": Native(),
    "line": Line(),
    "action": Action(),
}


def syntax_named(name: str) -> Syntax:
    return plugins.find("syntax", name, SYNTAXES, _is_syntax)


def _is_syntax(part: object) -> bool:
    """A class that has the members is not one: an instance is needed."""
    return isinstance(part, Syntax) and not callable(part)
