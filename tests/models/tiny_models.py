"""Tiny random models and synthetic conversations for the tests of models and of training."""

import functools
import random
import tempfile

import PIL.Image
import torch

from replaymap.files import cache_folder
from replaymap.models.chat import Image, Message
from replaymap.models.folders import open_model_folder
from replaymap.models.tiny import write_tiny


@functools.cache
def tiny(family):
    folder = tempfile.mkdtemp(dir=cache_folder("tiny-models"))
    write_tiny(family, folder)
    return open_model_folder(folder)


def noise(seed, size=(64, 64)):
    pixels = random.Random(seed).randbytes(3 * size[0] * size[1])
    return Image.of_pixels(PIL.Image.frombytes("RGB", size, pixels))


def user(*parts):
    return Message("user", parts)


def reply(text):
    return Message("assistant", (text,))


def conversations():
    """Shared openings, with three, one and no images of different shapes."""
    rules = Message("system", ("Find the place.",))
    opening = [rules, user("Where?", noise(1, (96, 64)))]
    shown = user("Maps:", noise(2, (32, 96)), "and", noise(3), "end")
    return [
        [*opening, reply("look"), shown, reply("north")],
        [*opening, reply("look"), shown, reply("nowhere")],
        [*opening, reply("lost")],
        [rules, user("Where?", noise(4, (96, 64))), reply("look")],
        [rules, user("No image"), reply("pass"), user("Again"), reply("pass")],
    ]


def stock_inputs(folder, tokens):
    """One sequence as the arguments of the unchanged transformers model."""
    inputs = {"input_ids": torch.tensor([tokens.ids])}
    if tokens.images:
        reader = folder.chat.image_processor
        inputs |= reader.batch([image for _, image in tokens.images])
        if reader.uses_mrope:
            inputs["mm_token_type_ids"] = (inputs["input_ids"] == reader.token_id).int()
    return inputs


def stock_logprobs(folder, model, tokens, temperature=1.0):
    logits = model(**stock_inputs(folder, tokens), use_cache=False).logits[0] / temperature
    own = torch.tensor(tokens.loss_positions)
    return logits.log_softmax(-1)[own - 1, torch.tensor(tokens.ids)[own]]


def sample(sampler, requests):
    """The replies, in the order of the requests."""
    return [reply for _, reply in sorted(sampler.stream(requests), key=lambda pair: pair[0])]
