"""The application, and the printing that its commands share.

A command parses its flags (`flags`), calls the library and prints the result. It reaches the
library through the lazy `replaymap.NAME`, or imports in its body, which keeps `--help` quick.
"""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import typer

app = typer.Typer(
    help="Record map APIs once, then train, evaluate and audit geolocalization agents offline.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def show(result: object, text: str, *, as_json: bool) -> None:
    """Prints a command's result on standard output."""
    if as_json:
        import msgspec

        print(msgspec.json.encode(result, enc_hook=str).decode())
    elif text:
        print(_without_controls(text))


def say(message: str) -> None:
    """Prints a message on standard error."""
    print(_without_controls(message), file=sys.stderr)


def table(rows: Iterable[Sequence[object]]) -> str:
    """Rows as aligned columns."""
    from rich.cells import cell_len, set_cell_size

    cells = [[" ".join(str(cell).splitlines()) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = (map(set_cell_size, row, widths) for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in padded)


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal's standard error. Yields a function that takes (done, total)."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


# A place's name must not be able to drive the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {9, 10}, "\ufffd")


def _without_controls(text: str) -> str:
    return text.translate(_CONTROLS)
