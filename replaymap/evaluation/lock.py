"""The conditions of a run, as `lock.json` keeps them."""

import importlib.metadata
import platform
from collections.abc import Iterable
from typing import Any, Final

import msgspec

from replaymap import __version__, plugins
from replaymap.agent.data_gaps import DataGaps
from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.providers.registry import add_installed, plugin_providers
from replaymap.snapshot.store import Snapshot

FORMAT: Final = 1

_IMAGING: Final = ("pillow", "numpy", "shapely")
_PACKAGES: Final = (*_IMAGING, "rapidfuzz", "torch", "transformers", "vllm")
_CONDITIONS: Final = (
    "record", "strict", "snapshot", "simulator", "tasks", "system", "protocol", "samples", "seed",
    "verifier", "judge", "plugins",
)  # fmt: skip
_UNRECORDED_DEFAULTS: Final = {
    "map_zoom": 19, "satellite_zoom": 19, "max_episode_tokens": None, "reward_beta": 2.0,
}  # fmt: skip
"""What a system's fields were in runs whose locks lack them."""


class Lock(msgspec.Struct, frozen=True, kw_only=True):
    """A later release may add fields with defaults, and changes none."""

    format: int = FORMAT

    snapshot: str
    """The version's id. After recording, that of the version which holds the run's replies."""
    simulator: int
    strict: bool = False
    record: bool = False
    """Whether the run asked live APIs for what the snapshot lacked."""
    terms: dict[str, Terms] = {}
    """Of each origin in the snapshot."""

    tasks: str
    """The hash of the task set."""
    system: dict[str, Any]
    """Prompts included. Plain data, so that a run opens even when its tools no longer exist."""
    plugins: dict[str, str] = {}
    """The source hash of each part of the system that is not built in, by `module:attribute`."""
    providers: dict[str, str] = {}
    """The same for the providers that its episodes called."""
    protocol: str
    samples: int = 1
    seed: int = 0

    model: str
    policy: dict[str, str] = {}
    """As `plugins`, for a policy that was named as `module:attribute`."""
    verifier: str = ""
    judge: str = ""
    geocoder: str = ""

    tasks_recorded_for: int = 0
    """For how many of the tasks the snapshot recorded data, which may leak their labels."""
    tasks_trained_on: int | None = None
    """How many the model was trained on, if its checkpoint says."""
    no_data: DataGaps | None = None
    """For how many the tools had no data. None if no tool reads the snapshot."""
    packages: dict[str, str] = {}

    @property
    def release(self) -> str:
        return self.packages.get("replaymap", "")

    def conditions(self) -> dict[str, Any]:
        """All that must be equal for two models' scores to be comparable."""
        system = _UNRECORDED_DEFAULTS | self.system
        return {name: getattr(self, name) for name in _CONDITIONS} | {"system": system}

    def differences(self, other: "Lock") -> str:
        """The conditions in which two runs differ, as a list in words."""
        theirs = other.conditions()
        return ", ".join(name for name, value in self.conditions().items() if value != theirs[name])

    def other_imaging_packages(self) -> dict[str, str | None]:
        """The run's version of each package that draws images, if another is installed."""
        then, now = self.packages, package_versions()
        return {name: then.get(name) for name in _IMAGING if then.get(name) != now.get(name)}


def check_snapshot(lock: Lock, snapshot: Snapshot) -> None:
    if snapshot.version != lock.snapshot:
        is_here = lock.snapshot in snapshot.folder.catalogue().versions
        advice = f": name it as SNAP@{lock.snapshot[:12]}" if is_here else ""
        raise InputError(
            f"the run used snapshot version {lock.snapshot[:12]} (with replaymap {lock.release}), "
            f"and this is {snapshot.version[:12]}{advice}"
        )


def check_providers(lock: Lock) -> None:
    """Refuses, and imports nothing, unless the user has loaded or installed the run's providers."""
    if lock.providers:
        add_installed()
        if absent := lock.providers.keys() - plugin_providers().values():
            raise plugins.UnnamedPluginError(min(absent))


def package_versions() -> dict[str, str]:
    versions = {"replaymap": __version__, "python": platform.python_version()}
    for name in _PACKAGES:
        if found := next(iter(importlib.metadata.distributions(name=name)), None):
            versions[name] = found.version
    return versions


def first_difference(
    old: Any, new: Any, path: Iterable[object] = (), tolerance: float = 0
) -> tuple[str, Any, Any] | None:
    """Where two JSON values first differ, and what each has there. Keys new in `new` are let be."""
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [(key, value, new.get(key)) for key, value in old.items()]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = list(zip(range(len(old)), old, new, strict=True))
    else:
        is_close = type(old) is type(new) is float and abs(old - new) <= tolerance
        return None if is_close or old == new else (".".join(map(str, path)), old, new)
    found = (first_difference(one, other, (*path, key), tolerance) for key, one, other in parts)
    return next(filter(None, found), None)
