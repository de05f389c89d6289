"""Record map APIs once, then train, evaluate and audit geolocalization agents offline.

`__init__.pyi` lists the public names. Each is imported on first use, so that `import replaymap`
loads no heavy library.
"""

import functools
import importlib
from typing import Any

__version__ = "0.1.0"


@functools.cache
def _exports() -> dict[str, tuple[str, str]]:
    """Each public name's module and attribute, from the stub that type checkers read too."""
    import ast
    from pathlib import Path

    stub = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
    imports = (node for node in stub.body if isinstance(node, ast.ImportFrom))
    homes = {one.name: (str(node.module), one.name) for node in imports for one in node.names}
    homes["open"] = homes.pop("open_snapshot")
    return homes


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted(_exports())
    if name not in _exports():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _exports()[name]
    value = globals()[name] = getattr(importlib.import_module(module), attribute)
    return value


def __dir__() -> list[str]:
    return sorted([*_exports(), "__version__"])
