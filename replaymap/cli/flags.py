"""The arguments and flags that several commands take, and parsing their values."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import replaymap
from replaymap.errors import InputError

if TYPE_CHECKING:
    from replaymap.integrations.ray import RayExecutor


def option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    """A flag that takes a value, with its help `text`."""
    return typer.Option(*names, metavar=metavar, help=text, **limits)


Snap = Annotated[
    str,
    typer.Argument(metavar="SNAP", help="A folder or hf:// name, optionally @version, or `demo`."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Upstream = Annotated[
    list[str] | None, option("PROVIDER=URL", "Ask this server, not the provider's public host.")
]
Rate = Annotated[
    float | None, option("N", "Requests a second. Default: a public host's published limit.")
]
Record = Annotated[
    bool, typer.Option("--record", help="Ask live for what the snapshot lacks, and keep it.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Replay recordings only: no simulation.")]
Misses = Annotated[Path | None, option("FILE", "Log the requests that had no recording.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count the live calls, and make none.")]
Budget = Annotated[int | None, option("N", "Make at most this many live calls.", min=0)]
TaskDatum = Annotated[
    str | None, option("wgs84|gcj02|bd09", "The datum of labels that state none.", "--datum")
]
TaskImages = Annotated[
    Path | None, option("FOLDER", "The photos, if not beside the task file.", "--images")
]
Area = Annotated[str | None, option("W,S,E,N|FILE", "A box, or GeoJSON polygons.")]
Tasks = Annotated[Path, option("FILE", "A task set, or a folder of geotagged photos.")]
Limit = Annotated[int | None, option("N", "Only the first tasks.", min=1)]
Without = Annotated[list[str] | None, option("TOOL", "Leave this tool out.")]
Settings = Annotated[
    list[str] | None, option("KEY=VALUE", "Such as max_turns=4 or sampling.temperature=0.", "--set")
]
RunFolder = Annotated[Path, option("RUN", "A new folder, or an interrupted run to resume.")]
Port = Annotated[int, option("N", "0 picks a free one.", min=0, max=65535)]
Column = Annotated[
    list[str] | None, option("FIELD=NAME", "The column that holds a field. FIELD= for none.")
]
Ray = Annotated[str | None, option("ADDRESS", "A running Ray cluster, or auto.")]
Encoding = Annotated[str | None, option("NAME", "Of a text file that is not UTF-8.")]


def pairs(texts: Iterable[str] | None, form: str) -> dict[str, str]:
    """NAME=VALUE arguments by name."""
    split = [text.partition("=") for text in texts or ()]
    for name, equals, value in split:
        if not (name and equals):
            given = name + equals + value
            raise InputError(f"expected {form}, not {given[:40]!r}: quote a value that has spaces")
    return {name: value for name, _, value in split}


def listed(texts: list[str] | None) -> list[str]:
    """The names in a flag that may be repeated, or have commas."""
    return [name.strip() for text in texts or () for name in text.split(",") if name.strip()]


def check_output(path: Path | None, *endings: str) -> None:
    """Fails before any work is paid for. The endings keep a typo from replacing other files."""
    if path:
        if path.suffix.lower() not in endings:
            raise InputError(f"{path} must end in {endings[0]}")
        path.parent.mkdir(parents=True, exist_ok=True)


def live_options(
    upstream: list[str] | None, rate: float | None, *, scheduled: bool = False
) -> "replaymap.LiveOptions":
    return replaymap.LiveOptions(pairs(upstream, "--upstream PROVIDER=URL"), rate, scheduled)


def read_options(
    column: list[str] | None, encoding: str | None, flag_prefix: str = "--"
) -> "replaymap.ReadOptions":
    columns = pairs(column, f"{flag_prefix}column FIELD=NAME")
    return replaymap.ReadOptions(columns, encoding, flag_prefix)


def read_tasks(
    path: str | Path, datum: TaskDatum, images: TaskImages, column: Column, encoding: Encoding
) -> "list[replaymap.Task]":
    return replaymap.load_tasks(path, datum, images, read_options(column, encoding))


def ray_cluster(
    address: Ray, gpus: float = 0
) -> "contextlib.AbstractContextManager[RayExecutor | None]":
    if not address:
        return contextlib.nullcontext()
    from replaymap.integrations.ray import RayExecutor

    return RayExecutor(address, gpus=gpus)
