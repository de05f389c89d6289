"""The distributed process group: one process, or those that `torchrun` or `deepspeed` start."""

import fcntl
import gc
import os
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlparse

import deepspeed
import torch
import torch.distributed

from replaymap.errors import InputError

T = TypeVar("T")

# One rank may still be sampling long episodes, or writing a large model, while the others wait.
_TIMEOUT = timedelta(hours=3)
_START_TIMEOUT_S = 1800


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
    # A process that has trained alone hands its rank to its children, but no address to meet at.
    is_inherited = os.environ.get("WORLD_SIZE") == "1" and "MASTER_ADDR" not in os.environ
    if "WORLD_SIZE" not in os.environ or (is_inherited and not torch.distributed.is_initialized()):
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
        if rendezvous and rendezvous.startswith("file://"):
            renew_rendezvous(Path(urlparse(rendezvous).path), is_main=index == 0)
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


def renew_rendezvous(path: Path, *, is_main: bool) -> None:
    """Returns once rank 0 has deleted an earlier run's file, whose dead addresses would hang all.

    Rank 0 says so by taking a lock, which it holds for as long as it lives.
    """
    lock = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o666)

    def is_held() -> bool:
        try:
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
        fcntl.lockf(lock, fcntl.LOCK_UN)
        return False

    if is_main:
        if is_held():
            raise InputError(f"another `train` meets in {path}: name another --rendezvous")
        path.unlink(missing_ok=True)
        fcntl.lockf(lock, fcntl.LOCK_EX)
        return
    deadline = time.monotonic() + _START_TIMEOUT_S
    while not is_held():
        if time.monotonic() > deadline:
            raise InputError(f"rank 0 did not come to {path}: is it on a shared file system?")
        time.sleep(0.1)


def _leave() -> None:
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
