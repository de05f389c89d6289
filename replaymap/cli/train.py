"""The command that trains a model."""

from pathlib import Path
from typing import Annotated

import typer

from replaymap.cli.app import Json, app, pairs, show
from replaymap.errors import needs_extra


@app.command()
def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML file, such as train/cpu.toml.")],
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as grpo.steps=10."),
    ] = None,
    rendezvous: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where ranks meet, such as file:///shared/new-file."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a model by SFT, GRPO or both, against a snapshot. Run it again to resume."""
    from replaymap.training.plan import make_plan
    from replaymap.training.recipe import read_recipe

    plan = make_plan(read_recipe(recipe, pairs(changes, "--set KEY=VALUE")))
    with needs_extra("train"):
        from replaymap.training import trainer
        from replaymap.training.ranks import join_ranks

    model = trainer.train(plan, ranks := join_ranks(rendezvous))
    if ranks.leads:
        show({"model": model}, f"The model is in {model}", as_json=as_json)
