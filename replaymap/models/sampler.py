"""Batched sampling from a transformers model, on one prefix tree."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import torch

from replaymap.errors import ReplaymapError
from replaymap.models.chat import Sampling
from replaymap.models.folders import ModelFolder
from replaymap.models.network import EmbeddingCache, Network, Weights
from replaymap.models.tokens import Tokens
from replaymap.models.tree import Branch, NodeStore, PrefixTree, positions, tail

# On a CPU, a pass over more nodes than this no longer fits the caches.
_PASS_NODES = {"cpu": 768}
_DEVICE_PASS_NODES = 16384


class MismatchError(ReplaymapError):
    """The sampler's prompt tokens or weights differ from the trainer's."""

    exit_status = 1


class SampleRequest(NamedTuple):
    """A request for one reply. `sampling.max_tokens` must fit the context."""

    context: Tokens
    sampling: Sampling
    seed: int


class Sampler(Protocol):
    """A generation engine whose weights can be replaced between training steps."""

    loads_checkpoints: bool
    """Whether `load` takes all weights in checkpoint layout, or only the trained ones as is."""

    def sample(self, requests: Sequence[SampleRequest]) -> list[Tokens]:
        """One reply for each request, with its log-probabilities at the request's temperature."""

    def load(self, weights: Weights) -> None:
        """Takes new weights, and clears every cache that was computed with the old ones."""

    def sleep(self) -> None:
        """Frees the accelerator's memory until the next `load`."""


@dataclass
class _Reply:
    sampling: Sampling
    rng: random.Random
    branch: Branch
    start: int
    """The position of its first token."""
    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class TreeSampler:
    """A sampler with prefix caching: the KV cache lasts while some context still needs it.

    Replies that are equal so far share one row of the batch, and finished ones leave it.
    `embedding_cache` may be shared with other users of the same frozen vision encoder.
    """

    loads_checkpoints = False

    def __init__(
        self,
        folder: ModelFolder,
        dtype: torch.dtype,
        device: torch.device,
        embedding_cache: EmbeddingCache | None = None,
    ) -> None:
        model = folder.load(dtype).requires_grad_(False)
        self._host_weights = [weight.data for weight in model.parameters()]
        model.to(device)
        self._own_cache = EmbeddingCache()
        self.network = Network(
            model, folder.chat.image_processor, embedding_cache or self._own_cache
        )
        self._folder, self._device = folder, device
        self._tree, self._store = PrefixTree(), NodeStore()

    def load(self, weights: Weights) -> None:
        parameters = self.network.to(self._device).model.state_dict()
        for name, weight in weights:
            parameters[name].copy_(weight)
        self._own_cache.clear()
        self._tree, self._store = PrefixTree(), NodeStore()

    def sleep(self) -> None:
        self._tree, self._store = PrefixTree(), NodeStore()
        # Nothing need be copied back: `load` brings every weight that has ever changed.
        for weight, on_host in zip(self.network.parameters(), self._host_weights, strict=True):
            weight.data = on_host
        self.network.cpu()

    @torch.no_grad()
    def sample(self, requests: Sequence[SampleRequest]) -> list[Tokens]:
        branches = self._read([request.context for request in requests])
        replies = [
            _Reply(sampling, random.Random(seed), branch, int(positions(context).max()) + 1)
            for (context, sampling, seed), branch in zip(requests, branches, strict=True)
        ]
        unfinished = replies
        while unfinished := self._next_token(unfinished):
            for reply in unfinished:
                position = reply.start + len(reply.ids) - 1
                reply.branch = self._tree.grow(reply.branch, reply.ids[-1], position)
            self._run([reply.branch for reply in unfinished])
        return [Tokens.written(reply.ids, reply.logprobs) for reply in replies]

    def _read(self, contexts: list[Tokens]) -> list[Branch]:
        """Prefill: builds the tree of these contexts, and computes the nodes not yet cached."""
        tree, unread = PrefixTree(), []
        moved: dict[int, int] = {}
        for tokens in contexts:
            branch, known = tree.add(tokens), self._tree.find(tokens)
            moved.update(zip(known.tolist(), branch.path.tolist(), strict=False))
            unread.append(tail(tokens, branch.path, max(len(known), len(tokens) - len(branch))))
        old, new = (self.network.tensor(list(nodes)) for nodes in (moved, moved.values()))
        self._store.move(old, new, len(tree))
        self._tree = tree
        self._run(unread)
        return unread

    def _run(self, branches: list[Branch]) -> None:
        for some in _forward_batches(
            branches, _PASS_NODES.get(self._device.type, _DEVICE_PASS_NODES)
        ):
            self.network.read(some, self._store)

    def _next_token(self, replies: list[_Reply]) -> list[_Reply]:
        """One decoding step. Returns the replies that are not finished."""
        for sampling in dict.fromkeys(reply.sampling for reply in replies):
            alike = [reply for reply in replies if reply.sampling == sampling]
            nodes, rows = np.unique([r.branch.path[-1] for r in alike], return_inverse=True)
            logits = self.network.logits(self._store["hidden"][self.network.tensor(nodes)])
            logprobs = (logits.float() / (sampling.temperature or 1)).log_softmax(-1)
            probs = _filtered_probs(logprobs, sampling, self._folder.suppressed_token_ids)
            # A GPU sums in parallel, and in float32 its rounding could pick a filtered token.
            totals = probs.cumsum(-1, dtype=torch.float64 if probs.is_cuda else None)
            # Inverse CDF sampling with each reply's own RNG, so batching changes no result.
            uniforms = totals.new_zeros((len(nodes), len(alike)))
            picks = self.network.tensor(rows), self.network.tensor(range(len(alike)))
            uniforms[picks] = totals.new_tensor([1 - reply.rng.random() for reply in alike])
            ids = torch.searchsorted(totals, uniforms * totals[:, -1:])[picks]
            for reply, token, logprob in zip(
                alike, ids.tolist(), logprobs[picks[0], ids].tolist(), strict=True
            ):
                reply.ids.append(token)
                reply.logprobs.append(logprob)
        end = self._folder.chat.end_id
        return [r for r in replies if r.ids[-1] != end and len(r.ids) < r.sampling.max_tokens]


def _filtered_probs(
    logprobs: torch.Tensor, sampling: Sampling, suppressed_token_ids: list[int]
) -> torch.Tensor:
    """Unnormalised probabilities, after greedy, top-k and top-p (nucleus) filtering."""
    probs = logprobs.exp()
    probs[:, suppressed_token_ids] = 0
    if sampling.temperature == 0:
        return torch.zeros_like(probs).scatter_(1, probs.argmax(-1, keepdim=True), 1)
    if sampling.top_k and sampling.top_k > 0:
        probs *= probs >= probs.topk(min(sampling.top_k, probs.shape[1])).values[:, -1:]
    if sampling.top_p < 1:
        ranked = probs.sort(descending=True).values
        above = ranked.cumsum(-1) - ranked
        kept = (above < sampling.top_p * ranked.sum(-1, keepdim=True)).sum(-1, keepdim=True)
        probs *= probs >= ranked.gather(1, kept.clamp(min=1) - 1)
    return probs


def _forward_batches(branches: list[Branch], limit: int) -> Iterator[list[Branch]]:
    some: list[Branch] = []
    size = 0
    for branch in filter(len, branches):
        if some and size + len(branch) > limit:
            yield some
            some, size = [], 0
        some.append(branch)
        size += len(branch)
    if some:
        yield some
