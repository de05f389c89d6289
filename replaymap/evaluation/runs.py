"""A run's folder: its files, their hashes, and reading them without trusting them."""

import functools
import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec

from replaymap.agent.episode import Episode
from replaymap.agent.task import Task
from replaymap.errors import InputError, input_errors
from replaymap.evaluation.lock import FORMAT, Lock
from replaymap.files import write_whole
from replaymap.images import image_type
from replaymap.models.chat import Image
from replaymap.scoring.metrics import Grades
from replaymap.scoring.protocols import Grade, protocol_named
from replaymap.snapshot.manifest import short_hash

LOCK: Final = "lock.json"
TASKS: Final = "tasks.jsonl"
EPISODES: Final = "episodes.jsonl"
VERIFIER: Final = "verifier.jsonl"
JUDGE: Final = "judge.jsonl"
GRADES: Final = "marks.jsonl"
MISSES: Final = "misses.jsonl"
RESULTS: Final = "results.json"
HASHES: Final = "hashes.json"
"""Written last: a run is finished when this file exists."""

_FILES: Final = (LOCK, TASKS, EPISODES, VERIFIER, JUDGE, GRADES, MISSES, RESULTS)
_SUFFIXES: Final = {"image/png": ".png", "image/jpeg": ".jpg"}

T = TypeVar("T")


class AlteredRunError(InputError):
    """A run whose files are no longer what it wrote."""


class _Format(msgspec.Struct):
    format: int


class _Hashes(_Format):
    lines: dict[str, list[str]]
    """By file, the hash of each line, so that a change can be pointed to."""


@dataclass(frozen=True)
class Run:
    """A run's folder, from `open_run`: its `lock`, `tasks` and `episodes()`.

    Whatever it returns has been checked against the run's hashes. It is accepted wherever the path
    of a run is.
    """

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @functools.cached_property
    def lock(self) -> Lock:
        self.lines(LOCK)
        return self.unchecked_lock()

    def unchecked_lock(self) -> Lock:
        """The lock of a run that may be unfinished."""
        return self._decode(LOCK, self.read(LOCK), Lock)

    @functools.cached_property
    def tasks(self) -> list[Task]:
        """Without their photos, which stay where the task set keeps them."""
        return [msgspec.structs.replace(task, image="") for task in self.rows(TASKS, Task)]

    @functools.cached_property
    def transcripts(self) -> list[Episode]:
        """The episodes, by task and then by sample, with only the digests of their images."""
        return self._of_known_tasks(EPISODES, self.rows(EPISODES, Episode))

    def episodes(self) -> Iterator[Episode]:
        """The episodes with their images."""
        return (episode.map_images(self.image) for episode in self.transcripts)

    @functools.cached_property
    def grades(self) -> Grades:
        grades = self._of_known_tasks(GRADES, self.rows(GRADES, Grade))
        return Grades(protocol_named(self.lock.protocol), self.tasks, grades)

    def image(self, wanted: Image) -> Image:
        if not re.fullmatch("[0-9a-f]{64}", wanted.digest):
            raise AlteredRunError(f"{self.path / EPISODES} names an image by no valid digest")
        names = [f"images/{wanted.digest}{suffix}" for suffix in _SUFFIXES.values()]
        name = next((name for name in names if (self.path / name).exists()), names[-1])
        content = self.read(name)
        if hashlib.sha256(content).hexdigest() != wanted.digest or not _suffix(content):
            raise AlteredRunError(f"{self.path / name} is not the image that the run wrote")
        return Image(wanted.digest, content)

    def rows(self, name: str, kind: type[T]) -> list[T]:
        return [self._decode(name, line, kind) for line in self.lines(name)]

    def lines(self, name: str) -> list[bytes]:
        """Empty for a file that this run never had."""
        if name not in self._hashes:
            return []
        lines = self.read(name).splitlines()
        pairs = itertools.zip_longest(lines, self._hashes[name])
        for number, (line, expected) in enumerate(pairs, 1):
            if line is None or short_hash(line) != expected:
                change = "is gone" if line is None else "was changed" if expected else "was added"
                raise AlteredRunError(f"{self.path / name}, line {number}{_subject(line)} {change}")
        return lines

    def check_lines(self, *, but: str = "") -> None:
        for name in _FILES:
            if name != but:
                self.lines(name)

    def read(self, name: str) -> bytes:
        """A file's bytes, unchecked."""
        path = self.path / name
        if not path.resolve().is_relative_to(self.path.resolve()):
            raise InputError(f"{path} is a link that leads out of the run")
        if not path.is_file():
            raise AlteredRunError(f"{path} is gone")
        return path.read_bytes()

    @functools.cached_property
    def _hashes(self) -> dict[str, list[str]]:
        if not (self.path / HASHES).exists():
            if (self.path / LOCK).exists():
                raise InputError(f"{self.path} is not finished: repeat its `eval` to resume it")
            reason = f"it has no {LOCK}" if self.path.is_dir() else "no such folder"
            raise InputError(f"{self.path} is not a run: {reason}")
        content = self.read(HASHES)
        if (number := self._decode(HASHES, content, _Format).format) > FORMAT:
            raise InputError(f"{self.path} has format {number}: upgrade replaymap to open it")
        lines = self._decode(HASHES, content, _Hashes).lines
        for name in (LOCK, TASKS, EPISODES, GRADES, RESULTS):
            if not lines.get(name):
                raise InputError(f"{self.path / HASHES} is damaged: it has nothing for {name}")
        return lines

    def _decode(self, name: str, content: bytes, kind: type[T]) -> T:
        with input_errors(f"{self.path / name} is damaged"):
            return msgspec.json.decode(content, type=kind)

    def _of_known_tasks(self, name: str, rows: list[Any]) -> list[Any]:
        if {row.task for row in rows} != {task.id for task in self.tasks}:
            raise AlteredRunError(f"{self.path / name} is not about the tasks in {TASKS}")
        return rows


def open_run(path: str | Path | Run) -> Run:
    """The finished run at `path`. Opening one runs no code, and reads nothing outside its folder.

    Raises InputError if it is no run, or is unfinished, altered or from a later release.
    """
    run = Run(Path(path))
    run.lines(LOCK)
    return run


def is_run(path: Path) -> bool:
    return (path / LOCK).exists() or (path / HASHES).exists()


def store_image(folder: Path, image: Image) -> Image:
    """Keeps an image in a run's folder, and gives what stands for it in an episode."""
    path = folder / "images" / f"{image.digest}{_suffix(image.content)}"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_whole(path, image.content)
    return Image(image.digest)


def write_rows(path: Path, rows: Iterable[object]) -> None:
    write_whole(path, msgspec.json.Encoder().encode_lines(rows))


def write_document(path: Path, content: object) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def seal(folder: Path) -> None:
    """Finishes a run."""
    paths = filter(Path.exists, (folder / name for name in _FILES))
    lines = {path.name: list(map(short_hash, path.read_bytes().splitlines())) for path in paths}
    write_rows(folder / HASHES, [_Hashes(FORMAT, lines)])


def _suffix(content: bytes) -> str:
    return _SUFFIXES.get(image_type(content), "")


def _subject(line: bytes | None) -> str:
    """The task or the key that a line is about, if that can be told."""
    if task := re.search(rb'^\{ ?"(?:id|task)": ?"([^"]{1,80})"', line or b""):
        return f" (task {task[1].decode(errors='replace')})"
    key = re.match(rb'\s+"(\w{1,40})":', line or b"")
    return f" ({key[1].decode()})" if key else ""
