import importlib
import os
from unittest import mock

import pytest

from replaymap.cli.main import main


@pytest.fixture(scope="session")
def game():
    """Imported late: transformers must load after the suite has put the Hub offline."""
    return importlib.import_module("tests.training.game")


@pytest.fixture(scope="package", autouse=True)
def _own_environment():
    """Training alone sets a rank's variables, which other tests' children must not inherit."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def isles(game, tmp_path_factory):
    """The snapshot of train/cpu.toml."""
    folder = tmp_path_factory.mktemp("isles") / "snapshot"
    with pytest.raises(SystemExit, match="0"):
        main(["import", str(folder), *map(str, sorted(game.ISLES.glob("*.csv")))])
    return folder


@pytest.fixture(scope="session")
def game_recipe(game, isles, tmp_path_factory):
    """Writes a recipe of the game: `game_recipe(out, family, engine={...}, grpo={...})`."""
    folder = tmp_path_factory.mktemp("game")
    (folder / "photo.jpg").write_bytes(game.noise(0).content)
    rows = (f"{n},Clue {n},{'photo.jpg' * (n == 0)},10,-30" for n in range(6))
    (folder / "tasks.csv").write_text("\n".join(["id,clue,image,lat,lon", *rows]))

    def write(out, family="qwen3-vl", *, grpo=None, options=None, **fields):
        tasks = [{"path": folder / "tasks.csv", "system": game.SYSTEM, "options": options or {}}]
        stage = {"steps": 2, "batch": 4, "group_size": 4, "learning_rate": 1e-3, "tasks": tasks}
        defaults = {"model": game.brief_model(family), "snapshot": isles}
        return game.write_recipe(out, grpo=stage | (grpo or {}), **defaults | fields)

    return write
