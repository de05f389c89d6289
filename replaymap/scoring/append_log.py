"""A file of JSON lines that work is added to as it is done, and which outlasts a crash."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from replaymap.errors import InputError, input_errors

T = TypeVar("T", bound=msgspec.Struct)


class AppendLog(Generic[T]):
    def __init__(self, path: Path, kind: type[T]) -> None:
        self.path, self._decoder = path, msgspec.json.Decoder(kind)
        self._opening = f'{{"{kind.__struct_fields__[0]}":'.encode()

    def recover(self) -> list[T]:
        """What was added before. A last line that a crash or a full disk cut short is removed."""
        if not self.path.exists():
            return []
        whole, newline, torn = self.path.read_bytes().rpartition(b"\n")
        with input_errors(f"{self.path} is damaged"):
            entries = self._decoder.decode_lines(whole)
        if torn:
            if not self._opening.startswith(torn[: len(self._opening)]):
                raise InputError(f"{self.path} is not a file that replaymap wrote")
            os.truncate(self.path, len(whole + newline))
        return entries

    def add(self, entries: Iterable[T]) -> None:
        with self.path.open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(entries))
