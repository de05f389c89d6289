"""Commands for tools and task sets."""

from pathlib import Path
from typing import Annotated

import typer

from replaymap.cli.app import (
    Column,
    Encoding,
    Json,
    Misses,
    Snap,
    Strict,
    TaskDatum,
    TaskImages,
    app,
    check_output,
    pairs,
    read_options,
    say,
    show,
)
from replaymap.errors import InputError


@app.command()
def call(
    snap: Snap,
    tool: Annotated[str, typer.Argument(help="Such as search, or MODULE:ATTRIBUTE.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the image that the tool gives.")
    ] = None,
    strict: Strict = False,
    misses: Misses = None,
    as_json: Json = False,
) -> None:
    """Call one tool, and print what a model would be shown."""
    from replaymap.agent.builtin_tools import tool_named
    from replaymap.agent.tool import ToolContext
    from replaymap.backends.replay import ReplayBackend
    from replaymap.files import write_whole

    check_output(out, ".png", ".jpg", ".jpeg")
    chosen, given = tool_named(tool), pairs(arguments, "NAME=VALUE")
    if not chosen.is_standalone:
        raise InputError(f"{tool} works on an episode's photo or street view, not on its own")
    known = [name for each in chosen.parameters for name in (each.name, *each.aliases)]
    if unknown := given.keys() - known:
        raise InputError(f"{tool} has no argument {min(unknown)}: use {', '.join(known)}")
    with ReplayBackend(snap, strict=strict, misses=misses) as backend:
        observation = chosen.call(ToolContext(backend, chosen.datum), given)
    if observation.error and not observation.receipts:
        raise InputError(observation.text.removeprefix("Error: ").removesuffix("."))
    source, saved = observation.receipts[-1].source if observation.receipts else None, None
    if observation.images and out:
        from replaymap.images import to_jpeg, to_png

        image, saved = observation.images[0], out
        kind, encode = ("png", to_png) if out.suffix.lower() == ".png" else ("jpeg", to_jpeg)
        is_that_kind = image.media_type == f"image/{kind}"
        write_whole(out, image.content if is_that_kind else encode(image.pixels()))
    show(
        {"text": observation.text, "source": source, "image": saved},
        observation.text,
        as_json=as_json,
    )
    if not as_json:
        if source:
            say(f"Source: {source}")
        if observation.images and not out:
            say("--out FILE saves the image.")


@app.command()
def tasks(
    source: Annotated[
        str, typer.Argument(help="A task file or a folder of photos. With --make, a snapshot.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A .jsonl file. With --make, a new folder."),
    ] = None,
    make: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="towns, namesakes, shops, streets or spawns."),
    ] = None,
    train: Annotated[int, typer.Option(min=0, metavar="N", help="How many to make.")] = 0,
    test: Annotated[int, typer.Option(min=0, metavar="N", help="50 if no count is given.")] = 0,
    unsplit: Annotated[
        int, typer.Option("--all", min=0, metavar="N", help="How many to make from every place.")
    ] = 0,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    clues: Annotated[
        bool, typer.Option("--clues", help="Give each sign's words as text too.")
    ] = False,
    datum: TaskDatum = None,
    images: TaskImages = None,
    column: Column = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Check or convert a task set, or make a synthetic one."""
    from replaymap.agent.task import tasks_hash
    from replaymap.agent.task_files import load_tasks, save_tasks

    if make:
        from replaymap.datasets.synthetic import make_task_files
        from replaymap.snapshot.store import open_snapshot

        if out is None:
            raise InputError("--make needs --out FOLDER")
        snapshot = open_snapshot(source)
        test = test if train or test or unsplit else 50
        sets = make_task_files(
            snapshot, make, out, train=train, test=test, unsplit=unsplit, seed=seed, clues=clues
        )
    else:
        loaded = load_tasks(source, datum, images, read_options(column, encoding))
        if out:
            if out.exists():
                raise InputError(f"{out} exists: choose another name, or remove it")
            save_tasks(loaded, out)
        sets = {out or Path(source): loaded}

    summaries = [
        {
            "path": path,
            "n": len(found),
            "hash": tasks_hash(found),
            "datums": sorted({task.datum for task in found}),
            "datum_assumed": any(task.datum_assumed for task in found),
        }
        for path, found in sets.items()
    ]
    lines = (
        f"{path}: {len(found):,} tasks in "
        + ", ".join(sorted({t.datum + " (assumed)" * t.datum_assumed for t in found}))
        for path, found in sets.items()
    )
    show({"sets": summaries}, "\n".join(lines), as_json=as_json)
