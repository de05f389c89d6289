"""Sampling from a transformers model: in batches on one prefix tree, where the model allows."""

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
from replaymap.models.stock import StockNetwork, open_network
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

    def stream(self, requests: Sequence[SampleRequest]) -> Iterator[tuple[int, Tokens]]:
        """Each request's index and reply, as soon as that ends. It must be read to its end.

        A reply has its log-probabilities at the request's temperature.
        """

    def load(self, weights: Weights) -> None:
        """Takes new weights, and clears every cache that was computed with the old ones."""

    def sleep(self) -> None:
        """Frees the accelerator's memory until the next `load`."""


@dataclass
class _Reply:
    index: int
    sampling: Sampling
    rng: random.Random
    branch: Branch
    start: int
    """The position of its first token."""
    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class TransformersSampler(Sampler):
    """A sampler with prefix caching: the KV cache lasts while some context still needs it.

    Replies that are equal so far share one row of the batch, and finished ones leave it.
    `embedding_cache` may be shared with other users of the same frozen vision encoder.
    A model that can't run on a tree answers one request at a time, with the same random numbers.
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
        cache = embedding_cache or self._own_cache
        self.network = open_network(model, folder.chat.image_processor, cache)
        if isinstance(self.network, StockNetwork):
            self.network.check(self.network)
        self._folder, self._device = folder, device
        self._suppressed_token_ids = folder.suppressed_token_ids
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
    def stream(self, requests: Sequence[SampleRequest]) -> Iterator[tuple[int, Tokens]]:
        if isinstance(network := self.network, StockNetwork):
            yield from enumerate(self._generate(network, request) for request in requests)
            return
        branches = self._read(network, [request.context for request in requests])
        unfinished = [
            _Reply(n, sampling, random.Random(seed), branches[n], int(positions(context).max()) + 1)
            for n, (context, sampling, seed) in enumerate(requests)
        ]
        stop_ids = self._folder.chat.stop_ids
        while replies := unfinished:
            self._next_token(network, replies)
            unfinished = []
            for reply in replies:
                if reply.ids[-1] in stop_ids or len(reply.ids) >= reply.sampling.max_tokens:
                    yield reply.index, Tokens.written(reply.ids, reply.logprobs)
                    continue
                position = reply.start + len(reply.ids) - 1
                reply.branch = self._tree.grow(reply.branch, reply.ids[-1], position)
                unfinished.append(reply)
            self._run(network, [reply.branch for reply in unfinished])

    def _generate(self, network: StockNetwork, request: SampleRequest) -> Tokens:
        rng, drawn = random.Random(request.seed), list[tuple[int, float]]()

        def choose(logits: torch.Tensor) -> int:
            drawn.extend(self._draw(logits, [0], [rng], request.sampling))
            return drawn[-1][0]

        stop_ids = self._folder.chat.stop_ids
        network.generate(request.context, choose, request.sampling.max_tokens, stop_ids)
        # On a GPU, `generate` may see a stop token some steps late.
        count = next((n for n, (token, _) in enumerate(drawn, 1) if token in stop_ids), len(drawn))
        return Tokens.written(*zip(*drawn[:count], strict=True))

    def _read(self, network: Network, contexts: list[Tokens]) -> list[Branch]:
        """Prefill: builds the tree of these contexts, and computes the nodes not yet cached."""
        tree, unread = PrefixTree(), []
        moved: dict[int, int] = {}
        for tokens in contexts:
            branch, known = tree.add(tokens), self._tree.find(tokens)
            moved.update(zip(known.tolist(), branch.path.tolist(), strict=False))
            unread.append(tail(tokens, branch.path, max(len(known), len(tokens) - len(branch))))
        old, new = (network.tensor(list(nodes)) for nodes in (moved, moved.values()))
        self._store.move(old, new, len(tree))
        self._tree = tree
        self._run(network, unread)
        return unread

    def _run(self, network: Network, branches: list[Branch]) -> None:
        for some in _forward_batches(
            branches, _PASS_NODES.get(self._device.type, _DEVICE_PASS_NODES)
        ):
            network.read(some, self._store)

    def _next_token(self, network: Network, replies: list[_Reply]) -> None:
        """One decoding step."""
        for sampling in dict.fromkeys(reply.sampling for reply in replies):
            alike = [reply for reply in replies if reply.sampling == sampling]
            nodes, rows = np.unique([r.branch.path[-1] for r in alike], return_inverse=True)
            logits = network.logits(self._store["hidden"][network.tensor(nodes)])
            drawn = self._draw(logits, rows.tolist(), [reply.rng for reply in alike], sampling)
            for reply, (token, logprob) in zip(alike, drawn, strict=True):
                reply.ids.append(token)
                reply.logprobs.append(logprob)

    def _draw(
        self, logits: torch.Tensor, rows: list[int], rngs: list[random.Random], sampling: Sampling
    ) -> list[tuple[int, float]]:
        """For each RNG, a token from its row of the logits, with the token's log-probability."""
        logprobs = (logits.float() / (sampling.temperature or 1)).log_softmax(-1)
        probs = _filtered_probs(logprobs, sampling, self._suppressed_token_ids)
        # A GPU sums in parallel, and in float32 its rounding could pick a filtered token.
        totals = probs.cumsum(-1, dtype=torch.float64 if probs.is_cuda else None)
        # Inverse CDF sampling with each reply's own RNG, so batching changes no result.
        uniforms = totals.new_zeros((len(logits), len(rngs)))
        picks = tuple(torch.tensor([rows, range(len(rngs))], device=logits.device))
        uniforms[picks] = totals.new_tensor([1 - rng.random() for rng in rngs])
        ids = torch.searchsorted(totals, uniforms * totals[:, -1:])[picks]
        return list(zip(ids.tolist(), logprobs[picks[0], ids].tolist(), strict=True))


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
