"""Snapshots on the Hugging Face Hub: `hf://datasets/USER/NAME`, optionally `@VERSION`.

A repository is a snapshot's folder. A version is fetched once, verified, and kept in the cache.
"""

import contextlib
import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from msgspec import structs

from replaymap.errors import InputError, ProviderError, SnapshotError, needs_extra
from replaymap.files import cache_folder
from replaymap.snapshot.manifest import CATALOGUE, Catalogue, Folder, Manifest

log = logging.getLogger(__name__)

_NAME: Final = re.compile(r"hf:/+datasets/(\w[\w.-]*/\w[\w.-]*)/?(?:@([\w.+-]+))?")
_CARD: Final = "README.md"
_DOWNLOADS_AT_ONCE: Final = 8


def parse(name: str) -> tuple[str, str | None]:
    """The repository's id, and the tag or version."""
    if not (match := _NAME.fullmatch(name)):
        raise InputError(f"{name} is not of the form hf://datasets/USER/NAME or …/NAME@VERSION")
    return match[1], match[2]


def fetch(name: str) -> tuple[Folder, str]:
    """A folder with the version named, and its id. An id that is in the cache needs no network."""
    from filelock import FileLock

    repo, ref = parse(name)
    root = cache_folder("hub") / repo
    if ref and re.fullmatch(r"[0-9a-f]{12,32}", ref) and (paths := list(root.glob(f"{ref}*"))):
        return Folder(paths[0]), paths[0].name
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"), _hub_errors(name):
        catalogue = _catalogue(repo, "main")
        if catalogue is None:
            raise SnapshotError(f"{name} is not a snapshot: it has no {CATALOGUE}")
        version = catalogue.resolve(ref)
        held = Folder(root / version)
        if not held.path.exists():
            log.info("Fetching %s, version %s", repo, version[:12])
            _download(repo, version, partial := Folder(root / f".{version}"))
            _verify(name, partial)
            partial.path.rename(held.path)
        else:
            _update_terms(repo, version, held)
    return held, version


def publish(folder: Folder, name: str, card: str, *, private: bool) -> None:
    """Makes a folder's version the repository's default, in one commit. Earlier ones stay."""
    with _hub_errors(name):
        from huggingface_hub import CommitOperationAdd, HfApi

        api, repo, version = HfApi(), parse(name)[0], folder.catalogue().head
        api.create_repo(repo, repo_type="dataset", private=private, exist_ok=True)
        info = api.dataset_info(repo)
        if private and not info.private:
            raise InputError(f"{name} is public, and this export must be private: name another")
        before = _catalogue(repo, info.sha or "main")
        others = {file.rfilename for file in info.siblings or ()} - {".gitattributes", _CARD}
        if before is None and others:
            raise InputError(f"{name} holds something other than a snapshot: name a new one")
        if before:
            versions = tuple(dict.fromkeys((*before.versions, version)))
            folder.save(structs.replace(before, head=version, versions=versions))
        files = [
            CommitOperationAdd(path, folder.path / path)
            for path in (CATALOGUE, *_paths(folder.manifest(version)))
        ]
        api.create_commit(
            repo,
            [*files, CommitOperationAdd(_CARD, card.encode())],
            commit_message=f"Version {version}",
            repo_type="dataset",
            parent_commit=info.sha,  # Or another's version could drop out of the catalogue.
        )


def data_paths(manifest: Manifest) -> dict[str, list[str]]:
    """By table, its files' paths in the repository."""
    return {
        table: [str(Folder(Path()).data_path(table, file)) for file in state.files]
        for table, state in manifest.tables.items()
        if state.files
    }


def _paths(manifest: Manifest) -> list[str]:
    data = {path for paths in data_paths(manifest).values() for path in paths}
    return [str(Folder(Path()).manifest_path(manifest.id)), *sorted(data)]


def _catalogue(repo: str, revision: str) -> Catalogue | None:
    from huggingface_hub.errors import RemoteEntryNotFoundError

    with tempfile.TemporaryDirectory() as temporary:
        try:
            _download_file(repo, folder := Folder(Path(temporary)), CATALOGUE, revision)
        except RemoteEntryNotFoundError:
            return None
        return folder.catalogue()


def _download(repo: str, version: str, folder: Folder) -> None:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        paths = _paths(_manifest(repo, version, folder))[1:]
        list(pool.map(lambda path: _download_file(repo, folder, path), paths))
    folder.save(Catalogue(version, (version,)))


def _update_terms(repo: str, version: str, held: Folder) -> None:
    """A version's id covers neither its terms nor its tasks, so a later export can change them."""
    with tempfile.TemporaryDirectory() as temporary:
        latest = _manifest(repo, version, Folder(Path(temporary)))
    held.save(structs.replace(latest, tables=held.manifest(version).tables))


def _manifest(repo: str, version: str, folder: Folder) -> Manifest:
    _download_file(repo, folder, str(Folder(Path()).manifest_path(version)))
    return folder.manifest(version)


def _download_file(repo: str, folder: Folder, path: str, revision: str = "main") -> None:
    from huggingface_hub import hf_hub_download

    hf_hub_download(repo, path, repo_type="dataset", revision=revision, local_dir=folder.path)


def _verify(name: str, folder: Folder) -> None:
    """Hashes each file and each row, so that the version's id vouches for the content."""
    from replaymap.snapshot.verify import verify

    if problems := verify(folder.path):
        shutil.rmtree(folder.path)
        raise SnapshotError(problems[0].replace(str(folder.path), name))


@contextlib.contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    with needs_extra("hub"):
        from huggingface_hub import errors
    try:
        yield
    except errors.RepositoryNotFoundError:
        raise InputError(f"{name} does not exist, or needs a token: set HF_TOKEN") from None
    except errors.RemoteEntryNotFoundError:
        raise SnapshotError(f"{name} lacks one of its version's files") from None
    except errors.HFValidationError as error:
        raise InputError(f"{name}: {error}") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        advice = ": set HF_TOKEN to a token that may do this" if status in (401, 403) else ""
        raise ProviderError(f"{name}: the Hub answered HTTP {status}{advice}") from None
    except Exception as error:
        # The library lets through the errors of its HTTP client, which depends on its release.
        library = type(error).__module__
        if not library.startswith(("huggingface_hub", "httpx", "requests")):
            raise
        raise ProviderError(
            f"{name}: the Hub can't be reached ({type(error).__name__}). A version that was "
            "fetched before opens without it, if it is named by its id"
        ) from None
