"""The distributed process group: one process, or those that `torchrun` or `deepspeed` start."""

import gc
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import deepspeed
import torch
import torch.distributed

T = TypeVar("T")

# One rank may still be sampling long episodes, or writing a large model, while the others wait.
_TIMEOUT = timedelta(hours=3)


@dataclass(frozen=True)
class Ranks:
    index: int
    count: int
    device: torch.device

    @property
    def is_main(self) -> bool:
        return self.index == 0

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def share(self, items: Sequence[T]) -> list[T]:
        """This rank's shard of the items."""
        return list(items[self.index :: self.count])

    def gather(self, items: Sequence[T]) -> list[T]:
        """All-gather: every rank's items, in order of rank. All ranks must call it."""
        if self.count == 1:
            return list(items)
        parts: list[Sequence[T]] = [()] * self.count
        torch.distributed.all_gather_object(parts, items)
        return [item for part in parts for item in part]

    def wait(self) -> None:
        self.gather([])

    def free_memory(self) -> None:
        """Frees a finished stage's GPU memory, which DeepSpeed holds in reference cycles."""
        if self.on_gpu:
            gc.collect()
            torch.cuda.empty_cache()

    def peak_gib(self) -> float:
        """The peak GPU memory allocated on any rank since the last call."""
        peak = torch.cuda.max_memory_allocated() / 2**30
        torch.cuda.reset_peak_memory_stats()
        return max(self.gather([peak]))


def join_ranks(rendezvous: str | None = None) -> Ranks:
    """`rendezvous` is a file:// or tcp:// URL to meet at, in place of the launcher's address."""
    accelerator = deepspeed.get_accelerator()
    if "WORLD_SIZE" not in os.environ:
        # Alone, there is no launcher, and no reason to listen on the network.
        os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1")
        os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
        # The folder must outlast the group: NCCL polls its file, and waits for it if it is gone.
        weakref.finalize(torch, shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
        rendezvous = f"file://{folder}/rendezvous"
    index, count, local = (int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
    # This CPU-only shortcut would need a compiler and a minute, and leak shared memory.
    vars(sys.modules["deepspeed.comm.torch"])["build_shm_op"] = lambda: None
    if not torch.distributed.is_initialized():
        accelerator.set_device(local)
        deepspeed.init_distributed(
            init_method=rendezvous,
            rank=index,
            world_size=count,
            auto_mpi_discovery=False,
            timeout=_TIMEOUT,
        )
        # Finalizers run last to first, so vLLM can close its own groups before this one goes.
        weakref.finalize(torch, _leave)
    return Ranks(index, count, torch.device(accelerator.device_name(local)))


def _leave() -> None:
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
