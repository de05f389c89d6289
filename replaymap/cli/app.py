"""The application, and the arguments and printing that its commands share.

Commands import the library inside their bodies, which keeps `--help` quick.
"""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replaymap.errors import InputError

if TYPE_CHECKING:
    from replaymap.backends.live import LiveOptions
    from replaymap.files import ReadOptions

app = typer.Typer(
    help="Record map APIs once, then train, evaluate and audit geolocalization agents offline.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Snap = Annotated[
    str,
    typer.Argument(metavar="SNAP", help="A folder or hf:// name, optionally @version, or `demo`."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Upstream = Annotated[
    list[str] | None,
    typer.Option(metavar="PROVIDER=URL", help="Ask this server, not the provider's public host."),
]
Rate = Annotated[
    float | None,
    typer.Option(metavar="N", help="Requests a second. Default: a public host's published limit."),
]
Record = Annotated[
    bool, typer.Option("--record", help="Ask live for what the snapshot lacks, and keep it.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Replay recordings only: no simulation.")]
Misses = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Log the requests that had no recording.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count the live calls, and make none.")]
Budget = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Make at most this many live calls.")
]
TaskDatum = Annotated[
    str | None,
    typer.Option(
        "--datum", metavar="wgs84|gcj02|bd09", help="The datum of labels that state none."
    ),
]
TaskImages = Annotated[
    Path | None,
    typer.Option("--images", metavar="FOLDER", help="The photos, if not beside the task file."),
]
Column = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=NAME", help="The column that holds a field. FIELD= for none."),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of a text file that is not UTF-8.")
]


def pairs(texts: Iterable[str] | None, form: str) -> dict[str, str]:
    """NAME=VALUE arguments by name."""
    split = [text.partition("=") for text in texts or ()]
    if not all(name and equals for name, equals, _ in split):
        raise InputError(f"expected {form}, with an equals sign")
    return {name: value for name, _, value in split}


def check_output(path: Path | None, *endings: str) -> None:
    """Fails before any work is paid for. The endings keep a slip from replacing other files."""
    if path:
        if path.suffix.lower() not in endings:
            raise InputError(f"{path} must end in {endings[0]}")
        path.parent.mkdir(parents=True, exist_ok=True)


def live_options(
    upstream: list[str] | None, rate: float | None, *, scheduled: bool = False
) -> "LiveOptions":
    from replaymap.backends.live import LiveOptions

    return LiveOptions(pairs(upstream, "--upstream PROVIDER=URL"), rate, scheduled)


def read_options(
    column: list[str] | None, encoding: str | None, flag_prefix: str = "--"
) -> "ReadOptions":
    from replaymap.files import ReadOptions

    return ReadOptions(pairs(column, f"{flag_prefix}column FIELD=NAME"), encoding, flag_prefix)


def show(result: object, text: str, *, as_json: bool) -> None:
    """Prints a command's result on standard output."""
    if as_json:
        import msgspec

        print(msgspec.json.encode(result, enc_hook=str).decode())
    elif text:
        print(_harmless(text))


def say(message: str) -> None:
    """Prints a message on standard error."""
    print(_harmless(message), file=sys.stderr)


def table(rows: Iterable[Sequence[object]]) -> str:
    """Rows as aligned columns."""
    from rich.cells import cell_len

    cells = [[" ".join(str(cell).splitlines()) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    )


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


def _harmless(text: str) -> str:
    return text.translate(_CONTROLS)
