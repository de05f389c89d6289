"""A Ray cluster on loopback: two nodes of one worker each.

Prints its address, and runs until standard input closes.
"""

import os
import sys

LOOPBACK_ONLY = {
    # Without this, Ray finds its own address by connecting a socket towards a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Nor may a call made outside a cluster start one.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": "for-this-test-cluster",
}
PATIENCE = {
    "agent_register_timeout_ms": 300_000,
    "worker_register_timeout_seconds": 300,
    "raylet_start_wait_time_s": 300,
    "health_check_failure_threshold": 100,
    "memory_monitor_refresh_ms": 0,
}
"""On a busy machine, Ray must not give up a slow node, or kill a worker for others' memory."""

if __name__ == "__main__":
    os.environ.update(LOOPBACK_ONLY)
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Even with the dashboard and usage statistics off, this process asks the clouds' metadata
    # addresses which cloud it is on. Running tasks doesn't need it.
    assert Node.start_api_server
    Node.start_api_server = lambda *arguments, **options: None

    cluster = Cluster()
    options = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_log_monitor": False}
    cluster.add_node(include_dashboard=False, no_monitor=True, _system_config=PATIENCE, **options)
    cluster.add_node(**options)
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
