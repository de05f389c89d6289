"""Reading users' text files, and writing files whole or not at all."""

import codecs
import contextlib
import dataclasses
import functools
import hashlib
import io
import os
import shlex
import uuid
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO, Final, TextIO

from replaymap.errors import InputError, input_errors

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_EXPANSION: Final = 200
"""How many times its own size a compressed file may hold. Real tables hold 3 to 30 times."""
ALWAYS_ALLOWED_BYTES: Final = 64 * 2**20
_TAR_MAGIC: Final = slice(257, 262)


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """What a user's file does not say about itself: the Python form of --column and --encoding."""

    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """For a field, the name of the column that holds it, or "" if none does."""
    encoding: str | None = None
    """Any of Python's text codecs, such as `gb18030`, `cp1252` or `utf-16`. Default: UTF-8."""
    flag_prefix: str | None = "--"
    """How errors spell the flags, such as `--task-`. None for a recipe's keys."""

    @property
    def encoding_flag(self) -> str:
        return f"{self.flag_prefix}encoding" if self.flag_prefix else "the key `encoding`"

    def column_flag(self, field: str, name: str) -> str:
        """What the user would write to choose a column."""
        if self.flag_prefix:
            return f"{self.flag_prefix}column {shlex.quote(f'{field}={name}')}"
        return f'columns.{field} = "{name}"'

    def only(self, fields: Collection[str]) -> "ReadOptions":
        """These options without the columns of any other field."""
        chosen = {field: name for field, name in self.columns.items() if field in fields}
        return dataclasses.replace(self, columns=chosen)


DEFAULT_OPTIONS: Final = ReadOptions()


@contextlib.contextmanager
def open_text(path: Path, options: ReadOptions | None = None) -> Iterator[TextIO]:
    """Opens a text file, gzipped if it ends in `.gz`. Whatever goes wrong is an InputError.

    Without `options` the file is of a format that is always UTF-8, such as TOML.
    """
    encoding = (options and options.encoding) or "UTF-8"
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        "".encode(codec)  # Refuses a codec that is not for text, such as `zip`.
    except (LookupError, ValueError):
        raise InputError(f"no text encoding is called {encoding!r}") from None
    try:
        with path.open("rb") as file:
            is_gzip = path.suffix.lower() == ".gz"
            content = io.BufferedReader(_Gunzipped(path, file)) if is_gzip else file
            with io.TextIOWrapper(content, codec) as text:
                yield text
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        advice = "save it as UTF-8"
        if options:
            advice += f", or give {options.encoding_flag}, such as gb18030, cp1252 or utf-16"
        raise InputError(f"{path} is not {encoding} text: {advice}") from error


def read_text(path: Path, options: ReadOptions | None = None) -> str:
    """The text of a file that must hold something."""
    with open_text(path, options) as file:
        text = file.read()
    if not text.strip():
        raise InputError(f"{path} is empty")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    with input_errors(f"{path} is not TOML"):
        return tomllib.loads(read_text(path))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_expansion(
    path: Path, size: int, file_bytes: int, always_allowed: int = ALWAYS_ALLOWED_BYTES
) -> None:
    """Refuses a decompression bomb: a file of `file_bytes` whose content has reached `size`."""
    if size > max(always_allowed, MAX_EXPANSION * file_bytes):
        raise InputError(
            f"{path} decompresses to over {always_allowed >> 20:,} MB and over {MAX_EXPANSION} "
            "times its size, which is the limit"
        )


class _Gunzipped(io.RawIOBase):
    """A gzip file's content, up to the limit on decompression."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        import gzip

        self._path, self._file_bytes = path, path.stat().st_size
        self._file = gzip.GzipFile(fileobj=file)
        self._parts = self._files()
        self._part: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        import tarfile

        try:
            self._part = self._part or next(self._parts, io.BytesIO())
            count: int = self._part.readinto(buffer)
            if not count and next(self._parts, None):
                raise InputError(f"{self._path} is an archive of several files: unpack it")
        except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
            raise InputError(f"{self._path} is not a whole gzip file ({error})") from error
        check_expansion(self._path, self._file.tell(), self._file_bytes)
        return count

    def _files(self) -> Iterator[object]:
        """Search-R1's wiki-18.jsonl.gz is a tar archive of one file, whatever its name says."""
        import tarfile

        is_tar = self._file.read(_TAR_MAGIC.stop)[_TAR_MAGIC] == b"ustar"
        self._file.seek(0)
        if is_tar:
            archive = tarfile.TarFile(fileobj=self._file)
            yield from (archive.extractfile(member) for member in archive if member.isfile())
        else:
            yield self._file


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replaces a file durably. After a crash it holds the old content or the new."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # A failed write names no file, and a failed open one that the user has never heard of.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
    sync(path.parent)


def write_array(path: Path, array: "NDArray[Any]") -> None:
    """An array's bare items. numpy's own `tofile` says nothing if its last block finds no room."""
    path.write_bytes(array.ravel().data)


def write_npy(path: Path, array: "NDArray[Any]") -> None:
    """As `numpy.save`, which is kept from `tofile` by being shown no file."""
    import numpy as np

    with path.open("wb") as file:
        np.save(SimpleNamespace(write=file.write), array)


def partials(*folders: Path) -> list[Path]:
    """What `replacing` is writing in these folders, or left there when it was killed."""
    return [path for folder in folders for path in folder.glob(".*.partial")]


def sync(path: Path) -> None:
    """Makes a file's content, or the renames in a folder, outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def cache_root() -> Path:
    """$REPLAYMAP_CACHE, or the user's cache folder. It may be absent or read-only."""
    import platformdirs

    root = os.environ.get("REPLAYMAP_CACHE") or platformdirs.user_cache_dir("replaymap")
    return Path(root).absolute()


def cache_folder(name: str) -> Path:
    """A writable folder for what can be made again: in the cache, or else a temporary one."""
    folder = cache_root() / name
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK | os.X_OK):
            return folder
    folder = _temporary_cache(cache_root()) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _temporary_cache(unwritable: Path) -> Path:
    """One for each user, so that a user's processes still share indexes and locks."""
    import logging
    import tempfile

    problem = f"The cache {unwritable} can't be written"
    advice = "set REPLAYMAP_CACHE to a folder that can"
    with contextlib.suppress(OSError):
        root = Path(tempfile.gettempdir(), f"replaymap-{os.getuid()}")
        root.mkdir(mode=0o700, exist_ok=True)
        found = root.lstat()
        if found.st_uid == os.getuid() and not found.st_mode & 0o077:  # Anyone could have made it.
            logging.getLogger(__name__).info("%s, so %s is used: %s", problem, root, advice)
            return root
    raise InputError(f"{problem}: {advice}")
