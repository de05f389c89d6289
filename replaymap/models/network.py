"""The forward pass of a transformers model over a prefix tree."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cachetools
import numpy as np
import torch
from torch.utils.checkpoint import checkpoint

from replaymap.errors import InputError
from replaymap.models.tokens import Tokens
from replaymap.models.tree import ATTENTION, Branch, NodeStore, PrefixTree, TreeAttentionMask
from replaymap.models.varlen import VARLEN_ATTENTION
from replaymap.models.vision import ImageProcessor, ProcessedImage, QwenImageProcessor

Weights = Iterable[tuple[str, torch.Tensor]]

MODEL_ERRORS = (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
"""What transformers' code raises when it is called in a way that it doesn't expect."""

_CACHE_BYTES = 2**30
_SOFTMAX_ROWS = 256
# Token ids that share a prefix. The second must not attend to the rest of the first.
_PROBES = ((70, 71, 72, 73, 74), (70, 71, 80, 81, 82))


class TreeMismatchError(InputError):
    """On a prefix tree, this model would not give the logits of its own forward pass."""


@contextlib.contextmanager
def no_cudnn_attention() -> Iterator[None]:
    """cuDNN builds a plan for each new shape, and no two passes over a tree have the same."""
    before = torch.backends.cuda.cudnn_sdp_enabled()  # type: ignore[no-untyped-call]
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(before)


class EmbeddingCache:
    """An LRU cache of image embeddings. It is valid only while the vision encoder is frozen."""

    def __init__(self) -> None:
        self._cache = cachetools.LRUCache[str, torch.Tensor](_CACHE_BYTES, lambda each: each.nbytes)

    @cachetools.cachedmethod(lambda self: self._cache, lambda self, image, _: image.image.digest)
    @torch.no_grad()
    def get(self, image: ProcessedImage, network: "Network") -> torch.Tensor:
        """On the CPU."""
        return network.encode_images([image]).cpu()

    def clear(self) -> None:
        self._cache.clear()


class Network(torch.nn.Module):
    """Wraps a model to run on a prefix tree. Raises TreeMismatchError if it can't.

    Without an `embedding_cache`, each pass runs the vision encoder exactly once, even with no
    images. Training the encoder needs that, and so does ZeRO 3, whose ranks must stay in step.
    """

    def __init__(
        self,
        model: Any,
        image_processor: ImageProcessor | None,
        embedding_cache: EmbeddingCache | None,
    ) -> None:
        super().__init__()
        self.model, self.image_processor = model, image_processor
        # With a cache, the check below need not run the vision encoder.
        self.embedding_cache: EmbeddingCache | None = EmbeddingCache()
        config = model.get_decoder().config
        self._logit_scale, attention = 1.0, config._attn_implementation
        try:
            self._adopt_tree_attention(config)
        except (*MODEL_ERRORS, InputError) as error:
            config._attn_implementation = attention
            cause = str(error).partition("\n")[0]
            raise TreeMismatchError(
                f"This {model.config.model_type} model can't run on a prefix tree: {cause}"
            ) from error
        self.embedding_cache = embedding_cache
        if isinstance(image_processor, QwenImageProcessor):
            model.config.vision_config._attn_implementation = VARLEN_ATTENTION

    @torch.no_grad()
    def _adopt_tree_attention(self, config: Any) -> None:
        """Switches the model to tree attention, and checks it against its own forward pass.

        Granite, Cohere and others scale the head's logits, by a factor that is measured here.
        """
        if set(getattr(config, "layer_types", None) or ()) - {"full_attention"}:
            raise ValueError("not all of its layers have full attention")
        if self.image_processor and not self.image_processor.fits_tree:
            raise ValueError("only its own forward pass can place its images")
        head_outputs: list[torch.Tensor] = []
        head = self.model.get_output_embeddings()
        with head.register_forward_hook(lambda _, __, output: head_outputs.append(output.clone())):
            stock = self.model(input_ids=self.tensor([_PROBES[1]]), use_cache=False).logits[0]
        stock, unscaled = stock.double(), head_outputs[0][0].double()
        self._logit_scale = float(f"{(stock * unscaled).sum() / unscaled.square().sum():.6g}")
        is_rounded = head_outputs[0].dtype != torch.float32
        is_capped = getattr(config, "final_logit_softcapping", None)
        if is_capped or not _is_near(unscaled * self._logit_scale, stock, 0.01):
            raise ValueError("its logits are not a multiple of the head's")

        config._attn_implementation = ATTENTION
        tree, store = PrefixTree(), NodeStore()
        branches = [tree.add(Tokens(ids)) for ids in _PROBES]
        self.read(branches, store)
        ours = self.logits(store["hidden"][self.tensor(branches[1].path)])
        if not _is_near(ours, stock, 0.2 if is_rounded else 1e-3):
            raise ValueError("it gives other logits than its own forward pass")

    @property
    def device(self) -> torch.device:
        return torch.device(self.model.device)

    def forward(self, sequences: Sequence[Tokens], temperature: float = 1.0) -> torch.Tensor:
        """The log-probability of each token at a loss position, concatenated over sequences."""
        tree = PrefixTree()
        branches = [tree.add(tokens.context()) for tokens in sequences]
        before = [
            b.path[np.array(t.loss_positions) - 1] for b, t in zip(branches, sequences, strict=True)
        ]
        written = [tokens.ids[index] for tokens in sequences for index in tokens.loss_positions]
        pairs, rows = np.unique([np.concatenate(before), written], axis=1, return_inverse=True)
        nodes, ids = self.tensor(pairs)
        logits = self.logits(self.read(branches)[nodes])
        return token_logprobs(logits, ids, temperature)[self.tensor(rows)]

    @no_cudnn_attention()
    def read(self, branches: Sequence[Branch], store: NodeStore | None = None) -> torch.Tensor:
        """The last hidden state of each new node. `store` is the KV cache, which keeps them too."""
        branches = [branch for branch in branches if len(branch)]
        tree_mask = TreeAttentionMask(branches, self.device, store)
        ids = self.tensor([token for branch in branches for token in branch.ids])
        positions = self.tensor(np.concatenate([branch.positions for branch in branches], axis=1))
        uses_mrope = self.image_processor and self.image_processor.uses_mrope
        hidden: torch.Tensor = self.model.get_decoder()(
            **self._embed(ids, [image for branch in branches for image in branch.images]),
            position_ids=positions[:, None] if uses_mrope else positions[:1],
            use_cache=False,
            tree_mask=tree_mask,
        ).last_hidden_state[0]
        if store is not None:
            store.write("hidden", tree_mask.nodes, tree_mask.size, hidden)
        return hidden

    def logits(self, hidden: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model.get_output_embeddings()(hidden)
        return logits if self._logit_scale == 1 else logits * self._logit_scale

    def encode_images(self, images: list[ProcessedImage]) -> torch.Tensor:
        """Shape (levels, tokens, width). Later levels are Qwen3-VL's DeepStack features."""
        assert self.image_processor
        inputs = self.image_processor.batch(images, self.device)
        output = self.model.get_image_features(**inputs, return_dict=True)
        levels = [output.pooler_output, *(getattr(output, "deepstack_features", None) or ())]
        return torch.stack(
            [
                level.flatten(0, -2) if isinstance(level, torch.Tensor) else torch.cat(list(level))
                for level in levels
            ]
        )

    def tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self.device)

    def _embed(self, ids: torch.Tensor, images: list[ProcessedImage]) -> dict[str, Any]:
        embeddings = self.model.get_input_embeddings()(ids)
        if not self.image_processor or (self.embedding_cache and not images):
            return {"inputs_embeds": embeddings[None]}
        if self.embedding_cache:
            cached = [self.embedding_cache.get(image, self).to(self.device) for image in images]
            levels = torch.cat(cached, dim=1)
        elif images:
            levels = self.encode_images(images)
        else:
            # A dummy image adds no token, but gives the encoder a zero gradient to all-reduce.
            levels = self.encode_images([self.image_processor.blank()])[:, :0]
        slots = ids == self.image_processor.token_id
        inputs = {"inputs_embeds": embeddings.index_put((slots,), levels[0])[None]}
        if len(levels) > 1:
            inputs |= {"visual_pos_masks": slots[None], "deepstack_visual_embeds": levels[1:]}
        return inputs


def _is_near(found: torch.Tensor, expected: torch.Tensor, tolerance: float) -> bool:
    return bool((found - expected).norm() <= tolerance * expected.norm())


def token_logprobs(logits: torch.Tensor, ids: torch.Tensor, temperature: float) -> torch.Tensor:
    """The log-probability of one id in each row of logits."""
    # A float32 copy of every logit would be the largest tensor of the whole pass.
    parts = zip(torch.split(logits, _SOFTMAX_ROWS), torch.split(ids, _SOFTMAX_ROWS), strict=True)
    return torch.cat(
        [checkpoint(_logprobs, *part, temperature, use_reentrant=False) for part in parts]
    )


def _logprobs(logits: torch.Tensor, ids: torch.Tensor, temperature: float) -> torch.Tensor:
    """Log-softmax in float32, as bfloat16 would round a likely token's gradient to zero."""
    return (logits.float() / temperature).log_softmax(-1).gather(1, ids[:, None])[:, 0]
