"""Reading users' text files, and writing files whole or not at all."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO

from replaymap.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file. Whatever keeps it from being read is an InputError."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def read_text(path: Path) -> str:
    """The text of a UTF-8 file that must hold something."""
    with open_text(path) as file:
        text = file.read()
    if not text.strip():
        raise InputError(f"{path} is empty")
    return text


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


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again, under $REPLAYMAP_CACHE or the user's cache."""
    import platformdirs

    root = os.environ.get("REPLAYMAP_CACHE") or platformdirs.user_cache_dir("replaymap")
    folder = Path(root).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
