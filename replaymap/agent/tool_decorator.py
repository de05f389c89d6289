"""`@replaymap.tool`: a tool from a typed function and its docstring."""

import functools
import inspect
import re
import typing
from collections.abc import Callable
from typing import Any, Final

from replaymap.agent.tool import Observation, Parameter, ParameterKind, Tool, ToolContext
from replaymap.errors import InputError
from replaymap.models.chat import Image

_KINDS: Final[dict[object, ParameterKind]] = {
    str: "string", float: "number", int: "integer", bool: "boolean",
    str | None: "string", float | None: "number", int | None: "integer", bool | None: "boolean",
}  # fmt: skip
_SECTION: Final = re.compile(r"^(?:Args|Arguments|Returns|Raises):$", re.MULTILINE)


def tool(function: Callable[..., Any]) -> Tool:
    """A decorator that makes a tool of `function`, which a system lists as `module:name`.

    The model is shown the function's name and docstring, and each parameter with its line from an
    `Args:` section. Parameters are `str`, `float`, `int` or `bool`, and one with a default is
    optional. A parameter of type `ToolContext` is not shown, and gives access to the backend.

    The function returns text, an image (Pillow's, or PNG or JPEG bytes), a list of those, or an
    `Observation`. It raises `ToolError` to tell the model of a mistake; any other error stops the
    run. Raises InputError if the docstring or a parameter's type is missing.
    """
    name, hints = function.__name__, typing.get_type_hints(function)
    description, *sections = _SECTION.split(inspect.getdoc(function) or "")
    if not description.strip():
        raise InputError(f"the tool {name} needs a docstring, to tell the model what it does")
    parameters, context_names = [], []
    for slot in inspect.signature(function).parameters.values():
        hint = hints.get(slot.name)
        if hint is ToolContext:
            context_names.append(slot.name)
        elif hint in _KINDS and slot.kind in (slot.POSITIONAL_OR_KEYWORD, slot.KEYWORD_ONLY):
            text = _argument_text(slot.name, "".join(sections))
            parameters.append(Parameter(slot.name, _KINDS[hint], text, slot.default is slot.empty))
        else:
            raise InputError(f"the tool {name} must take {slot.name} as a str, float, int or bool")

    @functools.wraps(function)
    def run(context: ToolContext, /, **arguments: Any) -> Observation:
        return _observation(name, function(**dict.fromkeys(context_names, context), **arguments))

    return Tool(name, " ".join(description.split()), tuple(parameters), run)


def _argument_text(name: str, sections: str) -> str:
    """An argument's entry, with its more deeply indented lines."""
    found = re.search(rf"^( +){name}(?: \(.*?\))?:(.*(?:\n\1 +.*)*)", sections, re.MULTILINE)
    return " ".join(found[2].split()) if found else name.replace("_", " ")


def _observation(name: str, result: Any) -> Observation:
    if isinstance(result, Observation):
        return result
    texts, images = [], []
    for part in result if isinstance(result, list | tuple) else [result]:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, Image):
            images.append(part)
        elif isinstance(part, bytes):  # Encoded again, as its metadata may hold a position.
            images.append(Image.of_pixels(Image.of_bytes(part).pixels()))
        elif hasattr(part, "getbands"):
            images.append(Image.of_pixels(part.convert("RGB")))
        else:
            raise InputError(f"the tool {name} returned {type(part).__name__}, not text or images")
    return Observation("\n".join(texts), tuple(images))
