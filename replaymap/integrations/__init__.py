"""Adapters for other trainers and agent frameworks. Each imports its library only when it is used.

`trl` and `verl` train on a system's tools and reward, through `hosting`, and `openenv` serves whole
episodes to any trainer. `mcp`, `thinking_with_map` and `geovista` serve tools to other agents.
`ray` runs an evaluation's episodes on a cluster, and `pytest_plugin` replays a snapshot in tests.
"""
