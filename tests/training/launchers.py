"""Starts real ranks, on one or several nodes, that play the game."""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "DS_ACCELERATOR": "cpu"}


def environment():
    """This process's, less the rank that it took if it has trained alone."""
    alone = ("RANK", "LOCAL_RANK", "WORLD_SIZE")
    kept = {name: value for name, value in os.environ.items() if name not in alone}
    return kept | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def launch(folder, nodes, commands, python=sys.executable):
    """Runs `python -m LAUNCHER` for each node's launcher and variables, side by side."""
    logs, processes = [folder / f"node-{n}.log" for n in range(len(nodes))], []
    with contextlib.ExitStack() as stack:
        for (launcher, variables), log in zip(nodes, logs, strict=True):
            process = subprocess.Popen(
                [python, "-m", *launcher.split(), "tests.training.game", *commands],
                cwd=Path(__file__).parents[2],
                env=environment() | variables,
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.terminate)
        for process, log in zip(processes, logs, strict=True):
            assert process.wait() == 0, log.read_text()[-6000:]


def torchrun(*sizes):
    """A launcher for each node, with this many ranks. The nodes meet on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    meeting = f"--master-addr 127.0.0.1 --local-addr 127.0.0.1 --master-port {port}"
    return [
        f"torch.distributed.run {meeting} --nnodes {len(sizes)} --node-rank {node} "
        f"--nproc-per-node {size} --module"
        for node, size in enumerate(sizes)
    ]
