"""Answering unmodified Python code's HTTP requests from a backend, without a server."""
