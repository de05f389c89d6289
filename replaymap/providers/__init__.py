"""Adapters between each API's wire format and the provider-neutral types of `core`.

A `base.Provider` computes a request's cache key, removes credentials, and classifies a live reply
as one to store, retry, skip or stop at. It also translates both ways: request to query, reply to
records, and back. So the simulator can answer in any API's format from any source's data.
`registry` finds the provider for a URL; `tavily` is the shortest complete example.
"""
