"""Tool calls within `<tool_call>` tags, in the forms that chat templates write them."""

import json
import re
from typing import Any, Final, NamedTuple

from replaymap.models.chat import END_THINK

CALL, END_CALL = "<tool_call>", "</tool_call>"

# For each form, the pattern of the name, that of an argument, and what ends an argument.
_TAGGED_FORMS: Final = (
    # Qwen3.5, Qwen3-Coder and Nemotron.
    (r"\s*<function=([\w.-]+)>", r"<parameter=([\w.-]+)>((?s:.*))", "</parameter>"),
    # GLM.
    (
        r"\s*([\w.-]+)\s*(?:<arg_key>|$)",
        r"<arg_key>([\w.-]+)</arg_key>\s*<arg_value>((?s:.*))",
        "</arg_value>",
    ),
)


class JsonCall(NamedTuple):
    """A reply that calls a tool in JSON: the form in which episodes keep a server's calls."""

    text: str
    """All that comes before the call."""
    name: str
    arguments: dict[str, Any]


def split_json_call(reply: str) -> JsonCall | None:
    """The first call after the reasoning, if it is well formed."""
    reasoning, closed, rest = reply.rpartition(END_THINK)
    text, _, block = rest.partition(CALL)
    try:
        fields = json.loads(block.partition(END_CALL)[0])
        name, arguments = fields["name"], fields.get("arguments", {})
    except (KeyError, RecursionError, TypeError, ValueError):
        return None
    is_valid = isinstance(name, str) and isinstance(arguments, dict)
    return JsonCall(reasoning + closed + text, name, arguments) if is_valid else None


def read_tagged_call(block: str) -> tuple[str, dict[str, str]] | None:
    """The name and arguments in what stands between the tags, if it is in one of the XML forms."""
    for name_pattern, argument_pattern, end in _TAGGED_FORMS:
        if name := re.match(name_pattern, block):
            found = (re.search(argument_pattern, part) for part in block.split(end)[:-1])
            return name[1], {each[1]: each[2].strip() for each in found if each}
    return None
