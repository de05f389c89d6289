"""The model and its optimiser, on DeepSpeed."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import deepspeed
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer

from replaymap.models.folders import ModelFolder, write_weights
from replaymap.models.network import EmbeddingCache, no_cudnn_attention
from replaymap.models.stock import StockNetwork, open_network
from replaymap.models.tokens import Tokens
from replaymap.models.tree import PrefixTree
from replaymap.training.ranks import Ranks
from replaymap.training.recipe import Engine, Stage

Loss = Callable[[list[int], torch.Tensor], torch.Tensor]
"""Maps a micro-batch's indexes and log-probabilities to its part of the global loss."""

_ADAPTER = "default"


def deepspeed_config(engine: Engine, max_grad_norm: float) -> dict[str, Any]:
    zero: dict[str, Any] = {"stage": engine.zero}
    if engine.offload:
        # Torch rounds pinned memory up to a power of two, and never gives it back.
        zero["offload_optimizer"] = host = {"device": "cpu", "pin_memory": False}
        if engine.zero == 3:
            zero["offload_param"] = host
    return {
        "zero_optimization": zero,
        "zero_force_ds_cpu_optimizer": False,
        "bf16": {"enabled": engine.bf16},
        "gradient_clipping": max_grad_norm,
        # An update has as many micro-batches as its tokens need, so we call the boundary.
        "managed_gradient_accumulation": False,
        "train_micro_batch_size_per_gpu": 1,
    }


def choose_trained(model: Any, engine: Engine) -> None:
    """Freezes what is not to be trained, and adds LoRA adapters if the recipe has them."""
    scope = model if engine.train_vision else model.get_decoder()
    head = model.get_output_embeddings()
    model.requires_grad_(False)
    if not engine.lora_rank:
        for part in (scope, head):
            part.requires_grad_(True)
        return
    linear = {module for module in scope.modules() if isinstance(module, torch.nn.Linear)} - {head}
    config = LoraConfig(
        r=engine.lora_rank,
        lora_alpha=engine.lora_alpha or 2 * engine.lora_rank,  # type: ignore[arg-type]
        target_modules=[name for name, module in model.named_modules() if module in linear],
    )
    inject_adapter_in_model(config, model, _ADAPTER)


def merged(weight: torch.Tensor, delta: torch.Tensor) -> torch.Tensor:
    """A weight plus its LoRA update, in the weight's type.

    Most of an update is under half a step of bfloat16, and rounding to nearest would erase it.
    Stochastic rounding keeps it on average. The seed is fixed, so all ranks and runs agree.
    """
    if weight.dtype != torch.bfloat16:
        return weight + delta
    bits = (weight.float() + delta).view(torch.int32)
    rng = torch.Generator(bits.device).manual_seed(0)
    # A bfloat16 is the upper 16 bits of a float32.
    bits += torch.empty_like(bits).random_(2**16, generator=rng)
    return (bits & -(2**16)).view(torch.float32).bfloat16()


class Learner:
    """Scores sequences and updates the weights. Each method is collective: all ranks call it."""

    def __init__(
        self, folder: ModelFolder, engine: Engine, stage: Stage, ranks: Ranks, *, seed: int
    ) -> None:
        self.folder, self.ranks, self._options = folder, ranks, engine
        self.dtype = torch.bfloat16 if engine.bf16 else torch.float32
        self.embedding_cache = None if engine.train_vision or engine.zero == 3 else EmbeddingCache()
        """None if the vision encoder is trained, or sharded so that all ranks must run it."""
        self._config = deepspeed_config(engine, stage.max_grad_norm)
        self.model = folder.load(self.dtype)
        torch.manual_seed(seed)
        choose_trained(self.model, engine)
        _turn_off_noise(self.model)
        if engine.gradient_checkpointing and self.model.supports_gradient_checkpointing:
            # The new name is not in the releases of transformers that vLLM accepts.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                self.model.gradient_checkpointing_enable({"use_reentrant": False})
            # That also asks for the gradient of every input, even through a frozen encoder.
            self.model.disable_input_require_grads()
        trained = [weight for weight in self.model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(trained, weight_decay=stage.weight_decay, fused=True)
        self._engine = self._start(self.model, self._config, optimizer)
        self._engine.train()
        if isinstance(self._engine.module, StockNetwork):
            self._engine.module.check(self._engine)
        self._reference: Any = None

    @no_cudnn_attention()  # Gradient checkpointing runs attention again in the backward pass.
    def update(
        self,
        sequences: Sequence[Tokens],
        loss: Loss,
        learning_rate: float,
        temperature: float = 1.0,
    ) -> float:
        """One optimiser step, unless no rank has a sequence. Returns the gradient norm."""
        batches = self._micro_batches(sequences)
        if not batches:
            return 0.0
        repeatable = self._options.repeatable and self.ranks.on_gpu
        with _repeatable() if repeatable else contextlib.nullcontext():
            for indexes, batch in batches:
                logprobs = self._engine(batch, temperature)
                part = loss(indexes, logprobs) if indexes else logprobs.sum() * 0
                # DeepSpeed takes the mean of the ranks' gradients, and the parts are to be summed.
                self._engine.backward(part * self.ranks.count)
        for group in self._engine.optimizer.param_groups:
            group["lr"] = learning_rate
        self._engine.step()
        return float(self._engine.get_global_grad_norm())

    @torch.no_grad()
    def logprobs(
        self, sequences: Sequence[Tokens], temperature: float, *, reference: bool = False
    ) -> list[torch.Tensor]:
        """Each sequence's token log-probabilities, under the policy or the reference model."""
        results: list[torch.Tensor] = []
        with self._as_reference() if reference else contextlib.nullcontext(self._engine) as network:
            for indexes, batch in self._micro_batches(sequences):
                logprobs = network(batch, temperature).split([len(t.loss_positions) for t in batch])
                results += logprobs[: len(indexes)]
        return results

    def weights(self, *, frozen: bool = False) -> Iterator[tuple[str, torch.Tensor]]:
        """Each trained weight, gathered and with LoRA merged. Every rank must exhaust it."""
        adapted = {n: m for n, m in self.model.named_modules() if isinstance(m, LoraLayer)}
        for name, weight in self.model.named_parameters():
            layer: Any = adapted.get(name.removesuffix(".base_layer.weight"))
            if ".lora_" in name or not (frozen or layer or weight.requires_grad):
                continue
            with deepspeed.zero.GatheredParameters(list(layer.parameters()) if layer else [weight]):
                delta = layer.get_delta_weight(_ADAPTER).detach() if layer else None
                whole = weight.detach().clone() if delta is None else merged(weight.detach(), delta)
            yield name.replace(".base_layer", ""), whole

    def save_model(self, folder: Path) -> None:
        """A folder that `from_pretrained` loads, with no need of DeepSpeed or PEFT."""
        weights = [(name, w.cpu()) for name, w in self.weights(frozen=True) if self.ranks.is_main]
        if self.ranks.is_main:
            # The starting model's top_k and penalties would become a server's defaults.
            start = self.model.generation_config
            kept = {k: getattr(start, k) for k in ("bos_token_id", "pad_token_id", "do_sample")}
            stop_ids = self.folder.chat.stop_ids
            kept["eos_token_id"] = stop_ids if len(stop_ids) > 1 else stop_ids[0]
            self.model.generation_config = type(start)(**kept)
            write_weights(self.model, weights, folder)
            self.folder.save(folder)

    def save_state(self, folder: Path) -> None:
        """The trained weights and the optimiser. The frozen ones are in the starting model."""
        self._engine.save_checkpoint(
            folder.parent, folder.name, save_latest=False, exclude_frozen_parameters=True
        )

    def load_state(self, folder: Path) -> None:
        self._engine.load_checkpoint(folder.parent, folder.name, load_module_strict=False)

    def close(self) -> None:
        for engine in filter(None, (self._engine, self._reference)):
            engine.destroy()
            # DeepSpeed never lets go of a sharded model, so the weights are dropped by hand.
            for weight in engine.parameters():
                weight.data, weight.ds_tensor = weight.new_empty(0), None

    def _start(self, model: Any, config: dict[str, Any], optimizer: Any = None) -> Any:
        network = open_network(model, self.folder.chat.image_processor, self.embedding_cache)
        if config["zero_optimization"]["stage"] == 3:
            # Shards one weight at a time, so the device never holds them all. Transformers can
            # shard as it loads, but then leaves Qwen3-VL's experts transposed.
            deepspeed.zero.Init(module=model, config_dict_or_path=config)
        return deepspeed.initialize(model=network, optimizer=optimizer, config=config)[0]

    @contextlib.contextmanager
    def _as_reference(self) -> Iterator[Any]:
        adapters = [module for module in self.model.modules() if isinstance(module, LoraLayer)]
        if not adapters and self._reference is None:
            model = self.folder.load(self.dtype).requires_grad_(False)
            zero = self._config["zero_optimization"] if self._options.zero == 3 else {"stage": 0}
            self._reference = self._start(model, self._config | {"zero_optimization": zero})
        for adapter in adapters:
            adapter.set_scale(_ADAPTER, 0)
        yield self._engine if adapters else self._reference
        for adapter in adapters:
            adapter.set_scale(_ADAPTER, 1)

    def _micro_batches(self, sequences: Sequence[Tokens]) -> list[tuple[list[int], list[Tokens]]]:
        """Equally many on every rank: one with fewer adds dummy batches, with no indexes."""
        # Off the tree each sequence is a pass, and the ranks must make equally many.
        is_stock = isinstance(self._engine.module, StockNetwork)
        packed = pack(sequences, 0 if is_stock else self._options.micro_batch_tokens)
        packed += [[]] * (max(self.ranks.gather([len(packed)])) - len(packed))
        filler = Tokens((self.folder.chat.end_id,) * 2, loss_positions=(1,))
        return [(indexes, [sequences[i] for i in indexes] or [filler]) for indexes in packed]


def _turn_off_noise(model: torch.nn.Module) -> None:
    """With dropout or router jitter, the policy in the loss is not the one that was sampled."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        for name, value in list(vars(module).items()):
            if isinstance(value, float) and ("drop" in name or "jitter" in name):
                setattr(module, name, 0.0)


@contextlib.contextmanager
def _repeatable() -> Iterator[None]:
    """Deterministic kernels. By default a GPU sums gradients in no fixed order."""
    options: Any = torch.utils.deterministic
    before, filled = torch.are_deterministic_algorithms_enabled(), options.fill_uninitialized_memory
    options.fill_uninitialized_memory = False
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)
        options.fill_uninitialized_memory = filled


def pack(sequences: Sequence[Tokens], limit: int) -> list[list[int]]:
    """Packs sequences into micro-batches whose prefix trees have at most `limit` nodes.

    A longer sequence gets a micro-batch to itself.
    """
    batches: list[list[int]] = []
    tree = PrefixTree()
    for index, tokens in enumerate(sequences):
        context = tokens.context()
        if not batches or len(tree) + len(context) - len(tree.find(context)) > limit:
            batches.append([])
            tree = PrefixTree()
        tree.add(context)
        batches[-1].append(index)
    return batches
