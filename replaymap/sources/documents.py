"""Files that are parsed whole, and the limits on them."""

import re
from pathlib import Path
from typing import Final, TypeVar

import msgspec

from replaymap.errors import InputError
from replaymap.files import ReadOptions, read_text

T = TypeVar("T")

MAX_DOCUMENT_BYTES: Final = 2**30
MAX_NESTING: Final = 64


def read_document(path: Path, options: ReadOptions) -> str:
    if path.is_file() and path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} is over {MAX_DOCUMENT_BYTES >> 20:,} MB: split it")
    return read_text(path, options)


def read_json(path: Path, layout: type[T], what: str, options: ReadOptions) -> T:
    """Decodes a JSON file as `layout`. `what` names the format in errors: "a HAR file"."""
    text = read_document(path, options)
    try:
        return msgspec.json.decode(text, type=layout)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not {what}: {_with_line_number(str(error), text)}") from None
    except RecursionError:
        raise InputError(f"{path} is not {what}: it is too deeply nested") from None


def _with_line_number(message: str, text: str) -> str:
    if not (offset := re.search(r"\(byte (\d+)\)$", message)):
        return message
    content, at = text.encode(), int(offset[1])
    line = content.count(b"\n", 0, at) + 1
    hint = ": JSON has null, but no NaN" if content.startswith((b"NaN", b"Infinity"), at) else ""
    return f"{message} on line {line}{hint}"


def top_level_names(path: Path, options: ReadOptions) -> set[str]:
    """The field names of a file that holds one JSON object. Other files have none."""
    try:
        return set(msgspec.json.decode(read_document(path, options), type=dict[str, msgspec.Raw]))
    except (msgspec.DecodeError, RecursionError):
        return set()
