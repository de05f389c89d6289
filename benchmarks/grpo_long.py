"""Episodes of the papers' shape for `benchmarks.grpo`, which a tiny random model can play.

Each opens with 3,000 tokens, of which a synthetic 2-megapixel photo is 1,900. The model writes five
replies of 160 random tokens. After each but the last, the zoom tool shows a quarter of the photo,
which the reply's hash picks. So a group's episodes share nothing after their prompt.
"""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import safetensors.torch

from replaymap.agent.episode import Episode
from replaymap.agent.syntax import Hermes
from replaymap.agent.task import Task
from replaymap.agent.tool import Tool, ToolCall
from replaymap.models.folders import open_model_folder
from replaymap.models.tiny import write_tiny
from replaymap.training.recipe import TaskSet

PHOTO_SIZE = (1600, 1216)
MAX_PIXELS = 2_000_000
CLUE_TOKENS = 99
OPTIONS = {
    "tools": ["image_zoom_in_tool"],
    "syntax": "benchmarks.grpo_long:ZOOMS",
    "reward": "benchmarks.grpo_long:reward",
    "max_turns": 5,
    "sampling": {"max_tokens": 160},
}


class Zooms(Hermes):
    """Reads any reply as a zoom. Every corner has three digits, so all results are as long."""

    def read(self, reply: str, tools: Sequence[Tool]) -> ToolCall:
        left, top = (100 + n for n in divmod(zlib.crc32(reply.encode()) % 400**2, 400))
        return ToolCall(tools[0].name, {"bbox_2d": [left, top, left + 500, top + 500]})


ZOOMS = Zooms()


def score(reply: str) -> float:
    """No two are equal, so every episode has an advantage and is trained on."""
    return zlib.crc32(reply.encode()) / 2**32


def reward(episode: Episode, task: Task) -> float:
    return score(episode.turns[-1].reply)


def write_model(family: str, folder: Path) -> None:
    """A tiny model that never writes a special token, so that each reply runs to its limit."""
    write_tiny(family, folder)
    opened = open_model_folder(str(folder), MAX_PIXELS)
    opened.save(folder)
    state: dict[str, Any] = safetensors.torch.load(
        (path := folder / "model.safetensors").read_bytes()
    )
    (embeddings,) = (weight for name, weight in state.items() if "embed_tokens" in name)
    embeddings[:, 0] = 0.5
    state["lm_head.weight"][list(opened.chat.tokenizer.added_tokens_decoder), 0] = -5
    safetensors.torch.save_file(state, path, {"format": "pt"})


def write_tasks(count: int, folder: Path) -> TaskSet:
    rows = ["image,clue,lat,lon"]
    for number in range(count):
        # Enlarged noise makes a JPEG of a photo's size.
        noise = np.random.default_rng(number).integers(256, size=(152, 200, 3), dtype=np.uint8)
        PIL.Image.fromarray(noise).resize(PHOTO_SIZE).save(folder / f"{number}.jpg", quality=92)
        rows.append(f"{number}.jpg,{'x' * CLUE_TOKENS},60.17,24.94")
    (path := folder / "tasks.csv").write_text("\n".join(rows))
    return TaskSet(path=str(path), system="thinking-with-map", options=OPTIONS)
