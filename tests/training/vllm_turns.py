"""Samples three turns from vLLM, in its own environment, and writes down what that took.

python -m tests.training.vllm_turns SMOLVLM_FOLDER RESULT_FILE
"""

import json
import sys
from pathlib import Path
from unittest import mock

import torch

import replaymap.models.chat
from replaymap.models.chat import Sampling
from replaymap.models.folders import open_model_folder
from replaymap.models.local import open_sampler
from replaymap.models.sampler import SampleRequest
from tests.models.tiny_models import noise, user


def counted(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def main(source, result):
    folder = open_model_folder(source)
    chat, options = folder.chat, {"max_model_len": 512}
    sampler = open_sampler(folder, "vllm", torch.float32, torch.device("cpu"), vllm_options=options)
    contexts, endings = [chat.encode([user("Where?", noise(0))])] * 3, []
    with (
        counted(replaymap.models.chat, "decode") as decode,
        counted(type(chat.image_processor.processor), "preprocess") as preprocess,
    ):
        for turn in (1, 2, 3):
            requests = [
                SampleRequest(context, Sampling(0, max_tokens=limit), 0)
                for context, limit in zip(contexts, (9, 1, 5), strict=True)
            ]
            for index, reply in sampler.stream(requests):
                endings.append([index, sampler._llm.llm_engine.get_num_unfinished_requests()])
                contexts[index] = chat.extend(contexts[index] + reply, [user(noise(turn))])
        by_vllm = preprocess.call_count
        chat.image_processor.batch([image for _, image in contexts[0].images[:3]])
    found = {"endings": endings, "decoded": decode.call_count, "preprocessed_by_vllm": by_vllm}
    Path(result).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
