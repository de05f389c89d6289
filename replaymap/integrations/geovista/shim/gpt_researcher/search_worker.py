"""The two names that GeoVista imports."""

from pprint import pp as _print_results

from replaymap.integrations.geovista import run_search

__all__ = ["_print_results", "run_search"]
