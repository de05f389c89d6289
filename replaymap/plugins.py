"""Loading a user's own part, named `module:attribute`: a tool, reward, policy, provider and so on.

Only a name that the user gave may reach `load`. Names that come from a run or a snapshot are
resolved within `no_new_imports`, or not at all.
"""

import contextlib
import hashlib
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, Final, NamedTuple, TypeVar

from replaymap.errors import InputError, ReplaymapError

T = TypeVar("T")

_NAME: Final = re.compile(r"(?!\d)\w+(\.\w+)*:\w+")
_FOLDERS: Final = ContextVar[tuple[Path, ...]]("folders", default=())
_MAY_IMPORT: Final = ContextVar("may_import", default=True)
_MODULES: Final[dict[str, ModuleType]] = {}
"""Those that the user has named."""
_LOADED: Final[dict[str, tuple[object, "Plugin"]]] = {}


class Plugin(NamedTuple):
    """All that another process needs to load the same part."""

    name: str
    folder: str
    """The one from which its module is imported."""
    sha256: str
    """Of the source of the named module and, if it is another of that package, the defining one."""


def is_plugin(name: str) -> bool:
    return ":" in name and bool(_NAME.fullmatch(name))


def find(kind: str, name: str, built_in: Mapping[str, T], fits: Callable[[Any], object]) -> T:
    """A built-in part, or a user's own that passes the test `fits`."""
    if name in built_in:
        return built_in[name]
    if not is_plugin(name):
        raise InputError(
            f"no {kind} is called {name!r}: use {', '.join(built_in)} or MODULE:ATTRIBUTE"
        )
    part: T = load(name)
    if not fits(part):
        raise InputError(f"{name} is no {kind}: docs/extending.md says how to write one")
    return part


def load(name: str) -> Any:
    """The object that `module:attribute` names, or else the module."""
    module_name, _, attribute = name.partition(":")
    module = _MODULES.get(module_name)
    if module is None and not _MAY_IMPORT.get():
        raise UnnamedPluginError(name)
    if module is None or _FOLDERS.get():
        module = _MODULES[module_name] = _import(module_name)
    if not attribute:
        return module
    if (part := getattr(module, attribute, None)) is None:
        raise InputError(f"the module {module_name} has no {attribute}")
    # Hashed on first use, so that a later edit is not taken for the code that is running.
    if name not in _LOADED or _LOADED[name][0] is not part:
        _LOADED[name] = part, Plugin(name, _root(module), _source_hash(module, part))
    return part


class UnnamedPluginError(InputError):
    """A run uses code that the user has not named."""

    def __str__(self) -> str:
        name = self.args[0]
        return f"the run uses {name}: if you have that code and trust it, add --plugin {name}"


def describe(names: Iterable[str]) -> list[Plugin]:
    """Loads each of the names that is not a built-in's."""
    own = sorted(set(filter(is_plugin, names)))
    for name in own:
        load(name)
    return [_LOADED[name][1] for name in own]


def hashes(names: Iterable[str]) -> dict[str, str]:
    return {plugin.name: plugin.sha256 for plugin in describe(names)}


def restore(plugin: Plugin) -> Any:
    """Loads a part that another process described, and refuses different source."""
    with searching(Path(plugin.folder)):
        part = load(plugin.name)
    if _LOADED[plugin.name][1].sha256 != plugin.sha256:
        raise InputError(f"the source of {plugin.name} has changed since this job was set up")
    return part


def name_of(part: object) -> str:
    """The name by which any process can load an object."""
    module = inspect.getmodule(_definition(part))
    for attribute, value in vars(module).items() if module else ():
        if module and value is part and not attribute.startswith("__"):
            return f"{module.__name__}:{attribute}"
    raise InputError(f"{_definition(part)!r} must be defined at the top level of a module")


def searching(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Within this, a module is looked for in `folder` first: that of the file which names it."""
    return _setting(_FOLDERS, (folder.absolute(), *_FOLDERS.get()))


def no_new_imports() -> contextlib.AbstractContextManager[None]:
    """Within this, a module that the user has not named before is refused, and never runs."""
    return _setting(_MAY_IMPORT, value=False)


def raised_by_plugin(error: BaseException) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") in _MODULES for frame, _ in frames)


@contextlib.contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _import(name: str) -> ModuleType:
    if name == "__main__":
        return sys.modules[name]
    top = name.partition(".")[0]
    importlib.invalidate_caches()
    folders = [str(folder) for folder in (*_FOLDERS.get(), Path.cwd())]
    folder = next((each for each in folders if PathFinder.find_spec(top, [each])), None)
    path = sys.path[:]
    sys.path[:0] = [folder] if folder else []
    try:
        module = importlib.import_module(name)
    except ReplaymapError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"no module {name} is installed, or in {folders[0]}") from None
        frames = traceback.extract_tb(error.__traceback__)
        own = [f" ({f.filename}:{f.lineno})" for f in frames if f.name == "<module>"]
        cause = f"{type(error).__name__}: {error}{''.join(own[:1])}"
        raise InputError(f"importing {name} raised {cause}") from error
    finally:
        if folder:
            # It stays, for the module's own later imports, but last, so as to hide no library.
            sys.path.remove(folder)
            sys.path += [] if folder in path else [folder]
    wanted = folder and PathFinder.find_spec(top, [folder])
    found = getattr(sys.modules[top], "__file__", None)
    if wanted and wanted.origin and not (found and Path(found).samefile(wanted.origin)):
        raise InputError(f"rename {wanted.origin}: the module {top} is already {found or 'taken'}")
    return module


def _root(module: ModuleType) -> str:
    if not (file := getattr(module, "__file__", None)):
        return ""
    depth = module.__name__.count(".") + hasattr(module, "__path__")
    return str(Path(file).absolute().parents[depth])


def _definition(part: object) -> Any:
    return getattr(part, "run", part) if hasattr(part, "parameters") else part  # A tool's function.


def _source_hash(module: ModuleType, part: object) -> str:
    home = inspect.getmodule(_definition(part)) or module
    is_related = home.__name__.partition(".")[0] == module.__name__.partition(".")[0]
    # A notebook has no file, but can give the source of a function.
    sources = [*dict.fromkeys((module, home if is_related else module))]
    digest = hashlib.sha256()
    for source in sources if hasattr(module, "__file__") else [_definition(part)]:
        with contextlib.suppress(OSError, TypeError):
            digest.update(inspect.getsource(source).encode())
    return digest.hexdigest()
