"""A system that a random model can play: any reply is a look at an image, a search or a guess.

So episodes differ in turns, images and rewards from the first step. Run as a module, it takes
whole command lines of replaymap, and runs each in turn.
"""

import functools
import json
import sys
import tempfile
import zlib
from pathlib import Path

import safetensors.torch
import torch

import replaymap
from replaymap.agent.answers import Guess
from replaymap.agent.syntax import Line
from replaymap.agent.tool import ToolCall
from replaymap.cli.main import main
from replaymap.core.messages import Reply
from replaymap.files import cache_folder
from replaymap.geo.point import Point
from replaymap.models.folders import open_model_folder
from replaymap.models.tiny import write_tiny
from tests.models.tiny_models import noise

SYSTEM = Path(__file__).with_suffix(".toml")
ISLES = Path(__file__).parents[2] / "train" / "isles"


def roll(text, sides):
    return zlib.crc32(text.encode()) % sides


class Dice(Line):
    def read(self, reply, tools):
        look, search = ToolCall("look", {"at": roll(reply, 97)}), ToolCall("search", {})
        found = ToolCall("search", {"query": f"Isle 00{roll(reply, 7)}"})
        return (look, look, search, found, None, None, None)[roll(reply, 7)] if reply else None


class Searches(Line):
    def read(self, reply, tools):
        search = ToolCall("search", {"query": f"Isle 00{roll(reply, 9)}"})
        return search if reply and roll(reply, 2) else None


DICE, SEARCHES = Dice(), Searches()
SEARCHING = {"syntax": "tests.training.game:SEARCHES"}
"""Options for the system, under which every other reply is one of nine searches."""


def nominatim(request):
    """A stand-in that finds any isle."""
    name = request.params["q"]
    hit = {"osm_type": "node", "osm_id": int(name[-1]) + 1, "lat": "10", "lon": "-30", "name": name}
    return Reply.of_json([hit | {"display_name": name}])


def recording(server, budget):
    """The keys of `[grpo]` that record from this server."""
    return {"record": True, "budget": budget, "upstreams": {"nominatim": server.url}}


@replaymap.tool
def look(at: float):
    """Look.

    Args:
        at: Where.
    """
    return "Seen.", noise(at, (64, 32 + 32 * (int(at) % 2)))


def read_guess(reply):
    return Guess(Point(10 + roll(reply, 11) ** 2 / 50, -30))


@functools.cache
def brief_model(family):
    """A tiny random model that ends its reply after two or three tokens."""
    folder = Path(tempfile.mkdtemp(dir=cache_folder("tiny-models")))
    write_tiny(family, folder)
    state = weights(folder)
    (embeddings,) = (weight for name, weight in state.items() if "embed_tokens" in name)
    embeddings[:, 0] = 0.5
    state["lm_head.weight"][2, 0] = 0.65  # The row of <|im_end|>.
    if family != "text":
        # An image's token is never sampled. vLLM leaves its odds out, so they must be slight.
        state["lm_head.weight"][open_model_folder(str(folder)).suppressed_token_ids, 0] = -2
    safetensors.torch.save_file(state, folder / "model.safetensors", {"format": "pt"})
    return folder


def weights(folder):
    return {
        k: v.clone() for k, v in safetensors.torch.load_file(folder / "model.safetensors").items()
    }


def identical(one, other):
    first, second = weights(one), weights(other)
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def change(start, end):
    """How far training moved each weight, as one vector."""
    before, after = weights(start), weights(end)
    return torch.cat([(after[name].float() - before[name]).flatten() for name in sorted(before)])


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, default=str)


def write_recipe(out, **fields):
    path = out.with_suffix(".toml")
    path.write_text("\n".join(f"{k} = {toml(v)}" for k, v in ({"out": out} | fields).items()))
    return path


def train(*arguments):
    run("train", *arguments)


def run(*arguments):
    try:
        main(list(map(str, arguments)))
    except SystemExit as stopped:
        if stopped.code:
            raise


if __name__ == "__main__":
    for job in sys.argv[1:]:
        run(*job.split())
