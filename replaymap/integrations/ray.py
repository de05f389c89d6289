"""An executor that runs each call on a Ray cluster."""

import contextlib
import functools
import logging
import os
import platform
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from typing import Any, Final, ParamSpec, TypeVar

from replaymap import __version__
from replaymap.errors import InputError, ReplaymapError, input_errors, needs_extra

with needs_extra("ray"):
    import ray
    from ray.exceptions import RayError, RayTaskError

P = ParamSpec("P")
T = TypeVar("T")

_RETRIES: Final = 5
"""For a call whose worker or node is lost."""


class ClusterError(ReplaymapError):
    """The cluster could not be reached, or kept losing its workers."""

    exit_status = 3


class RayExecutor(Executor):
    """Joins a running cluster, unless this process has already. Each call takes `gpus` GPUs."""

    def __init__(self, address: str = "auto", *, gpus: float = 0) -> None:
        self._joined = not ray.is_initialized()
        if self._joined:
            _join(address)
        if gpus > ray.cluster_resources().get("GPU", 0):
            self.shutdown()
            raise InputError(f"a worker is to have {gpus:g} GPUs, and the cluster has fewer")
        # A worker with a GPU would otherwise end after each call, and load its model again.
        self._run = ray.remote(num_gpus=gpus, max_calls=0, max_retries=_RETRIES)(_run)

    @property
    def cores(self) -> int:
        return max(1, int(ray.cluster_resources().get("CPU", 1)))

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        # Used while it is not connected, Ray starts a cluster of its own.
        if not ray.is_initialized():
            raise RuntimeError("this executor has left its cluster")
        future: Future[T] = Future()
        task = self._run.remote(__version__, functools.partial(function, *args, **kwargs))
        future.add_done_callback(functools.partial(_cancel, task))
        task.future().add_done_callback(functools.partial(_settle, future))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Leaves the cluster, which ends any calls still under way."""
        if self._joined:
            ray.shutdown()


def _join(address: str) -> None:
    # A cluster started as a side effect would listen on every interface, without a password.
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if not address or address == "local":
        raise InputError("start a cluster with `ray start --head`, and give its address or `auto`")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise ClusterError(f"no Ray cluster answers at {address}: {error}") from error


def _run(release: str, call: Callable[[], Any]) -> Any:
    with input_errors(f"on the node {platform.node()}", InputError):
        if release != __version__:
            raise InputError(f"replaymap is {__version__}, and this run needs {release}")
        return call()


def _cancel(task: Any, future: Future[T]) -> None:
    if future.cancelled() and ray.is_initialized():
        ray.cancel(task)


def _settle(future: Future[T], done: Future[T]) -> None:
    """Gives a call's own exception, as a local executor would, and not Ray's wrapping of it."""
    with contextlib.suppress(InvalidStateError):  # It was cancelled.
        match error := done.exception():
            case None:
                future.set_result(done.result())
            case RayTaskError(cause=ReplaymapError() as cause):
                future.set_exception(cause)
            case RayError() if not isinstance(error, RayTaskError):
                future.set_exception(ClusterError(f"Ray gave up on a call: {error}"))
            case _:
                future.set_exception(error)
