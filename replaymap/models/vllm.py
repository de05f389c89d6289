"""Sampling replies from vLLM, in this process and on this process's device."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from replaymap.models.folders import ModelFolder
from replaymap.models.network import Weights
from replaymap.models.sampler import MismatchError, Sampler, SampleRequest
from replaymap.models.tokens import Tokens

# Weights are handed over in memory, so the engine has to be in this process.
os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"
os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1")
os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")
os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")

import vllm
from vllm.model_executor.layers.fused_moe.routed_experts import RoutedExperts
from vllm.model_executor.layers.vocab_parallel_embedding import ParallelLMHead

# A garbage-collected engine destroys the default process group, even one that it did not make.
_KEPT_ENGINES: list[Any] = []

_CPU_OPTIONS = {
    "enforce_eager": True,
    "kv_cache_memory_bytes": 2**29,
    "gpu_memory_utilization": 0.05,
    "max_num_batched_tokens": 2048,
}


class VllmSampler(Sampler):
    """A `Sampler` on vLLM, colocated with the trainer. `options` are those of `vllm.LLM`."""

    loads_checkpoints = True

    def __init__(
        self,
        folder: ModelFolder,
        dtype: torch.dtype,
        device: torch.device,
        options: Mapping[str, Any],
    ) -> None:
        self._folder, self._on_cpu, self._asleep = folder, device.type == "cpu", False
        in_training = torch.distributed.is_initialized()
        defaults: dict[str, Any] = {
            "dtype": dtype,
            "distributed_executor_backend": "external_launcher" if in_training else "uni",
            "enable_sleep_mode": in_training and not self._on_cpu,
            "logprobs_mode": "processed_logprobs",
            "use_tqdm_on_load": False,
        }
        if image_processor := folder.chat.image_processor:
            defaults["mm_processor_kwargs"] = image_processor.vllm_settings
            image_processor.cache_decoded()
            if hasattr(folder.config, "video_token_id"):
                # Or vLLM would keep memory back for the model's longest video.
                defaults["limit_mm_per_prompt"] = {"video": 0}
        self._release_cache()
        self._llm = vllm.LLM(
            folder.source, **defaults | (_CPU_OPTIONS if self._on_cpu else {}) | dict(options)
        )
        if in_training:
            _KEPT_ENGINES.append(self._llm)

    def stream(self, requests: Sequence[SampleRequest]) -> Iterator[tuple[int, Tokens]]:
        queued = self._llm.enqueue(
            [self._prompt(request.context) for request in requests],
            [self._parameters(request) for request in requests],
            use_tqdm=False,
        )
        # An output has its request's id without the random suffix.
        indexes = {name.partition("-")[0]: index for index, name in enumerate(queued)}
        while self._llm.llm_engine.has_unfinished_requests():
            for output in self._llm.llm_engine.step():
                if output.finished:
                    index = indexes[output.request_id]
                    yield index, _reply(requests[index], output)

    def load(self, weights: Weights) -> None:
        if self._asleep:
            self._release_cache()
            self._llm.wake_up(tags=["weights"])
        self._llm.collective_rpc("reload_weights", kwargs={"weights_iterator": weights})
        if self._on_cpu:
            self._llm.apply_model(_repack)
        if self._asleep:
            self._release_cache()
            self._llm.wake_up(tags=["kv_cache"])
        self._asleep = False
        self._llm.reset_prefix_cache()
        self._llm.reset_mm_cache()
        self._llm.llm_engine.reset_encoder_cache()

    def sleep(self) -> None:
        if not self._on_cpu:
            self._llm.sleep(level=2)
            self._asleep = True

    def _release_cache(self) -> None:
        """vLLM takes memory from the driver, and can't use what torch has cached."""
        if not self._on_cpu:
            torch.accelerator.empty_cache()

    def _prompt(self, tokens: Tokens) -> dict[str, Any]:
        """Collapses each image to one placeholder token, which vLLM expands itself."""
        ids = list(tokens.ids)
        if not (reader := self._folder.chat.image_processor) or not tokens.images:
            return {"prompt_token_ids": ids}
        for at, image in reversed(tokens.images):
            ids[at : at + len(image.ids)] = [reader.token_id]
        images = [image.image for _, image in tokens.images]
        return {
            "prompt_token_ids": ids,
            "multi_modal_data": {"image": list(map(reader.decode, images))},
            # Or vLLM would hash all pixels of each request to look them up in its caches.
            "multi_modal_uuids": {"image": [image.digest for image in images]},
        }

    def _parameters(self, request: SampleRequest) -> Any:
        return vllm.SamplingParams(
            temperature=request.sampling.temperature,
            top_p=request.sampling.top_p,
            top_k=request.sampling.top_k or 0,
            max_tokens=request.sampling.max_tokens,
            seed=request.seed,
            logprobs=0,
            ignore_eos=True,
            stop_token_ids=self._folder.chat.stop_ids,
            logit_bias=dict.fromkeys(self._folder.suppressed_token_ids, -100.0) or None,
            detokenize=False,
        )


def _reply(request: SampleRequest, output: Any) -> Tokens:
    if tuple(output.prompt_token_ids) != request.context.ids:
        raise MismatchError(
            f"vLLM made {len(output.prompt_token_ids)} tokens of a prompt, which are not "
            f"our {len(request.context)}: it preprocesses images differently"
        )
    ids, probs = output.outputs[0].token_ids, output.outputs[0].logprobs
    logprobs = [each[token].logprob for token, each in zip(ids, probs, strict=True)]
    return Tokens.written(ids, logprobs)


def _repack(model: torch.nn.Module) -> None:
    """vLLM's CPU kernels use packed weights, and a reload packs no tied head or experts."""
    for module in model.modules():
        if isinstance(module, ParallelLMHead):
            module.quant_method.process_weights_after_loading(module)
        elif isinstance(module, RoutedExperts):
            module.quant_method.moe_kernel.fused_experts.process_weights_after_loading(module)
