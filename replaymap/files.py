"""Reading users' text files, and writing files whole or not at all."""

import os
import uuid
from pathlib import Path

from replaymap.errors import InputError


def read_text(path: Path) -> str:
    """The text of a UTF-8 file that must hold something."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    if not text.strip():
        raise InputError(f"{path} is empty")
    return text


def write_whole(path: Path, content: bytes) -> None:
    """Replaces a file durably. After a crash it holds the old content or the new."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync(path.parent)


def partials(*folders: Path) -> list[Path]:
    """What `write_whole` is writing in these folders, or left there when it was killed."""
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
