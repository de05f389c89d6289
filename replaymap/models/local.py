"""Chat models that run in this process, on transformers or vLLM."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import torch
from msgspec.structs import replace

from replaymap.errors import needs_extra
from replaymap.models.chat import Completion, Prompt, Usage, room_to_reason
from replaymap.models.folders import ModelFolder, open_model_folder
from replaymap.models.network import EmbeddingCache
from replaymap.models.sampler import Sampler, SampleRequest, TransformersSampler
from replaymap.models.tokens import ChatFormat, Tokens

Engine = Literal["transformers", "vllm"]


def open_sampler(
    folder: ModelFolder,
    engine: Engine,
    dtype: torch.dtype,
    device: torch.device,
    *,
    embedding_cache: EmbeddingCache | None = None,
    vllm_options: Mapping[str, Any] | None = None,
) -> Sampler:
    if engine == "transformers":
        return TransformersSampler(folder, dtype, device, embedding_cache)
    with needs_extra("vllm"):
        from replaymap.models.vllm import VllmSampler

    return VllmSampler(folder, dtype, device, vllm_options or {})


def stream_replies(
    sampler: Sampler, chat: ChatFormat, requests: Mapping[int, SampleRequest], context_tokens: int
) -> Iterator[tuple[int, Tokens]]:
    """Each request's key and reply, as soon as that ends.

    A reply is truncated where the context ends, and empty if the context is full.
    """
    keys, fitting, again = [], [], {}
    for key, (context, sampling, seed) in requests.items():
        if (room := min(sampling.max_tokens, context_tokens - len(context))) > 0:
            keys.append(key)
            fitting.append(SampleRequest(context, replace(sampling, max_tokens=room), seed))
        else:
            yield key, Tokens()
    for index, reply in sampler.stream(fitting):
        request = requests[keys[index]]
        if roomier := room_to_reason(request.sampling, completion(chat, request.context, reply)):
            again[keys[index]] = request._replace(sampling=roomier)
        else:
            yield keys[index], reply
    if again:
        yield from stream_replies(sampler, chat, dict(sorted(again.items())), context_tokens)


def completion(chat: ChatFormat, context: Tokens, reply: Tokens) -> Completion:
    usage = Usage(len(context), len(reply))
    return Completion(chat.text(reply), truncated=not chat.is_closed(reply), usage=usage)


class LocalChat:
    """A chat model loaded from `source`: a folder, or a name on the Hugging Face Hub.

    It runs in bfloat16 on a GPU if there is one, else in float32 on the CPU. Models with the same
    vision encoder and image size can share an `embedding_cache`.
    """

    workers = 1

    def __init__(
        self,
        source: str,
        engine: Engine = "transformers",
        *,
        max_pixels: int | None = None,
        embedding_cache: EmbeddingCache | None = None,
    ) -> None:
        self.name = f"{engine}:{source}"
        self.batch_size = 256 if engine == "vllm" else 32
        self.folder = open_model_folder(source, max_pixels)
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        dtype = torch.float32 if device.type == "cpu" else torch.bfloat16
        self.sampler = open_sampler(
            self.folder, engine, dtype, device, embedding_cache=embedding_cache
        )

    def complete(self, prompts: Sequence[Prompt]) -> list[Completion]:
        chat = self.folder.chat
        requests = {
            n: SampleRequest(chat.encode(prompt.messages), prompt.sampling, prompt.seed)
            for n, prompt in enumerate(prompts)
        }
        replies = dict(stream_replies(self.sampler, chat, requests, self.folder.context_tokens))
        return [completion(chat, request.context, replies[n]) for n, request in requests.items()]
