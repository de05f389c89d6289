"""Backends, which take a `Request` and return a `Reply`, and the ways that clients reach them.

`ReplayBackend` answers from a snapshot, `LiveBackend` from the real APIs, and `RecordingBackend`
from the first and then the second. Batch jobs put a `CircuitBreaker` around the live one. A client
calls a backend directly, over HTTP (`server`), or through its patched HTTP library (`intercept`).
"""
