"""Checkpoints and training logs under `kill -9` and a full disk."""

import shutil

from replaymap.models.provenance import CheckpointInfo
from replaymap.training.checkpoints import newest_checkpoint, save_checkpoint
from replaymap.training.metrics import read_log
from replaymap.training.ranks import Ranks
from tests.support.faults import full_disk, kills
from tests.training.conftest import _own_environment, game, game_recipe, isles  # noqa: F401


def test_kill_9_at_any_step_leaves_a_whole_checkpoint(tmp_path):
    stage, names = tmp_path / "stage", ("weights", "optimizer")

    def save(step):
        def write(folder):
            folder.mkdir(parents=True)
            for name in names:
                (folder / name).write_text(str(step))

        info = CheckpointInfo(step=step, snapshot=None, settings={}, tasks=[])
        save_checkpoint(stage, write, info, Ranks(0, 1, None))

    def restore():
        shutil.rmtree(stage, ignore_errors=True)
        save(1)

    steps = set()
    for _ in kills(lambda: save(2), restore):
        folder, step = newest_checkpoint(stage)
        assert [(folder / name).read_text() for name in names] == [str(step)] * 2
        steps.add(step)
        save(step + 1)
        assert list(stage.iterdir()) == [stage / f"checkpoint-{step + 1}"]
    assert steps == {1, 2}


def test_a_full_disk_is_one_line_and_the_run_resumes(game_recipe, cli, tmp_path):  # noqa: F811
    recipe, stage = game_recipe(tmp_path / "out", "text"), tmp_path / "out/grpo"
    assert cli("train", recipe, "--set", "grpo.steps=1").status == 0
    log_bytes = (stage / "log.jsonl").stat().st_size
    for room_bytes in (log_bytes + 50, 20_000):  # It fills within the log, then the checkpoint.
        with full_disk(room_bytes):
            result = cli("train", recipe)
        assert (result.status, "Traceback" in result.err) == (2, False), result.err
        assert newest_checkpoint(stage)[1] == 1
    assert cli("train", recipe).status == 0
    assert [row["step"] for row in read_log(stage)] == [1, 2]
