"""Every error that replaymap raises on purpose, with the exit status it gives a command."""

import contextlib
from collections.abc import Iterator


class ReplaymapError(Exception):
    """A failure whose one-line message is all that the user needs to see."""

    exit_status = 2


class InputError(ReplaymapError):
    """A file, argument or request that can't be used."""


class SnapshotError(InputError):
    """A snapshot that is missing, damaged or from a later release."""


class MissingExtraError(ReplaymapError):
    """A feature whose optional packages are not installed."""


class ProviderError(ReplaymapError):
    """A live API could not be asked."""

    exit_status = 3


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional feature, says what to install if one is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed: in replaymap's folder, run pip install '.[{extra}]'"
        ) from error


@contextlib.contextmanager
def input_errors(problem: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turns errors of some kinds into an InputError that reads `problem: cause`, on one line.

    By default they are those of a parser, such as msgspec, json or tomllib.
    """
    kinds = kinds or (ValueError, RecursionError)
    try:
        yield
    except kinds as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{problem}: {cause}") from error
