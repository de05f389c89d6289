"""A file of JSON lines that work is added to as it is done, and which outlasts a crash."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from replaymap.errors import InputError

T = TypeVar("T")


class Journal(Generic[T]):
    def __init__(self, path: Path, kind: type[T]) -> None:
        self.path, self._decoder = path, msgspec.json.Decoder(kind)

    def recover(self) -> list[T]:
        """What was added before. A last line that a crash or a full disk cut short is removed."""
        if not self.path.exists():
            return []
        whole, newline, torn = self.path.read_bytes().rpartition(b"\n")
        try:
            entries = self._decoder.decode_lines(whole)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{self.path} is damaged: {error}") from error
        if torn:
            if not torn.startswith(b"{"):
                raise InputError(f"{self.path} is not a file of JSON lines")
            os.truncate(self.path, len(whole + newline))
        return entries

    def add(self, entries: Iterable[T]) -> None:
        with self.path.open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(entries))
