"""Prints the folder to put on PYTHONPATH."""

from replaymap.integrations.geovista import SHIM

print(SHIM)
