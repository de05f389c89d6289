"""Commands for tools and task sets."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, say, show
from replaymap.cli.flags import check_output, option, pairs, read_options, read_tasks
from replaymap.errors import InputError


@app.command()
def call(
    snap: flags.Snap,
    tool: Annotated[str, typer.Argument(help="Such as search, or MODULE:ATTRIBUTE.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None,
    out: Annotated[Path | None, option("FILE", "Save the image that the tool gives.")] = None,
    strict: flags.Strict = False,
    misses: flags.Misses = None,
    as_json: flags.Json = False,
) -> None:
    """Call one tool, and print what a model would be shown."""
    from replaymap.agent.builtin_tools import tool_named
    from replaymap.files import write_whole

    check_output(out, ".png", ".jpg", ".jpeg")
    chosen, given = tool_named(tool), pairs(arguments, "NAME=VALUE")
    if not chosen.is_standalone:
        raise InputError(f"{tool} works on an episode's photo or street view, not on its own")
    known = [name for each in chosen.parameters for name in (each.name, *each.aliases)]
    if unknown := given.keys() - known:
        raise InputError(f"{tool} has no argument {min(unknown)}: use {', '.join(known)}")
    with replaymap.ReplayBackend(snap, strict=strict, misses=misses) as backend:
        observation = chosen.call(replaymap.ToolContext(backend, chosen.datum), given)
    if observation.error and not observation.receipts:
        raise InputError(observation.text.removeprefix("Error: ").removesuffix("."))
    source, saved = observation.receipts[-1].source if observation.receipts else None, None
    if observation.images and out:
        from replaymap.images import to_jpeg, to_png

        image, saved = observation.images[0], out
        kind, encode = ("png", to_png) if out.suffix.lower() == ".png" else ("jpeg", to_jpeg)
        is_that_kind = image.media_type == f"image/{kind}"
        write_whole(out, image.content if is_that_kind else encode(image.pixels()))
    result = {"text": observation.text, "source": source, "image": saved}
    show(result, observation.text, as_json=as_json)
    if not as_json:
        if source:
            say(f"Source: {source}")
        if observation.images and not out:
            say("--out FILE saves the image.")


@app.command()
def tasks(
    source: Annotated[
        str, typer.Argument(help="A task file or a folder of photos. With --make, a snapshot too.")
    ],
    out: Annotated[Path | None, option("PATH", "A .jsonl file. With --make, a new folder.")] = None,
    make: Annotated[
        str | None,
        option("KIND", "towns, namesakes, shops, streets, spawns, mapbench or geobench."),
    ] = None,
    train: Annotated[int, option("N", "How many to make.", min=0)] = 0,
    test: Annotated[int, option("N", "50 if no count is given.", min=0)] = 0,
    unsplit: Annotated[int, option("N", "How many to make from every place.", "--all", min=0)] = 0,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    clues: Annotated[
        bool, typer.Option("--clues", help="Give each sign's words as text too.")
    ] = False,
    cities: Annotated[Path | None, option("FILE", "Make a benchmark, evenly over these.")] = None,
    strata: Annotated[
        list[str] | None, option("COLUMN", "Of --cities, to sample evenly over first.")
    ] = None,
    photos: Annotated[Path | None, option("FOLDER", "Geotagged, beside a snapshot's.")] = None,
    min_pixels: Annotated[
        int | None, option("N", "Of an image. For geobench, 1,000,000 by default.", min=0)
    ] = None,
    filter_model: Annotated[
        str | None, option("MODEL", "Drops landmarks, and what can't be placed.", "--filter")
    ] = None,
    tiers: Annotated[
        list[Path] | None, option("RUN", "A reference for the column `tier`. Repeat it.")
    ] = None,
    datum: flags.TaskDatum = None,
    images: flags.TaskImages = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    as_json: flags.Json = False,
) -> None:
    """Check or convert a task set, or make a synthetic one or a benchmark."""
    from replaymap.agent.task import tasks_hash

    if (filter_model or tiers) and (make or not out):
        raise InputError("--filter and --tiers work on a task set: give --out FILE, and no --make")
    is_benchmark = cities or make in ("mapbench", "geobench") or strata or photos or min_pixels
    if is_benchmark and not (make and cities):
        raise InputError("a benchmark needs --make mapbench, geobench or spawns, and --cities FILE")
    if make and out is None:
        raise InputError("--make needs --out FOLDER")
    test = test if train or test or unsplit else 50
    if make and out and cities:
        from replaymap.datasets.benchmarks import Benchmark
        from replaymap.datasets.candidates import open_sources
        from replaymap.datasets.cities import read_cities
        from replaymap.datasets.synthetic import write_splits

        chosen = read_cities(cities, strata or (), read_options(column, encoding))
        candidates = open_sources(source, photos, datum, images, seed)
        benchmark = Benchmark(make, candidates, chosen, out / "images", min_pixels)
        sets = write_splits(out, benchmark.sample, train, test, unsplit)
    elif make and out:
        from replaymap.datasets.synthetic import make_tasks, write_splits

        snapshot, folder = replaymap.open(source), out / "images"
        maker = partial(make_tasks, snapshot, make, folder=folder, seed=seed, clues=clues)
        sets = write_splits(out, maker, train, test, unsplit)
    else:
        loaded = read_tasks(source, datum, images, column, encoding)
        if out:
            if out.exists():
                raise InputError(f"{out} exists: choose another name, or remove it")
            if filter_model or tiers:
                from replaymap.evaluation.curation import curated

                check_output(out, ".jsonl")
                verdict_log = out.with_suffix(".verdicts.jsonl")
                loaded = curated(loaded, tiers or (), filter_model, verdict_log)
            replaymap.save_tasks(loaded, out)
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
