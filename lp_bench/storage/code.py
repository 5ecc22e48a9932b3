"""Hashes of source code, so that nothing stored is reused once the code that made it has changed.

No module is imported to hash it, so a sweep finds its finished jobs without loading torch.
"""

import ast
import hashlib
import importlib.util
import inspect
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# These use results and compute none.
_PRESENTING = ("cli", "reports", "serving")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")

#: For each imported module, its specification and its hash when it was first asked for.
_first_seen: dict[str, tuple[ModuleSpec, str]] = {}


@cache
def own_digest() -> str:
    """A hash of the source of lp_bench that computes results."""
    files = sorted(_PACKAGE.rglob("*.py"))
    computing = [file for file in files if file.relative_to(_PACKAGE).parts[0] not in _PRESENTING]
    return _hash(file.read_bytes() for file in computing)


def plugin_digests(names: Iterable[str]) -> dict[str, str]:
    """A hash for each of the dotted `names`, of classes, functions or modules, that is not ours."""
    return {name: _plugin_digest(name) for name in names if _top_module(name) != "lp_bench"}


def changed_plugins(recorded: dict[str, str]) -> list[str]:
    """The names in an earlier `plugin_digests` whose modules are imported, and are other code now.

    A script that trains and one that predicts may both define a class, so scripts are left out.
    """
    imported = [name for name in recorded if name in sys.modules and name != "__main__"]
    return [name for name, now in plugin_digests(imported).items() if now != recorded[name]]


def code_digest(names: Iterable[str]) -> str:
    """One hash of our code and of the code behind the dotted `names`."""
    digests = [own_digest(), *sorted(plugin_digests(names).values())]
    return _hash(digest.encode() for digest in digests)


def _top_module(name: str) -> str:
    return name.partition(".")[0]


def _plugin_digest(name: str) -> str:
    module = _top_module(name)
    if module == "__main__":
        return _script_digest()
    if module not in sys.modules:
        return _source_digest(module)
    # An edit to a module that is already imported takes effect only when it is reloaded,
    # and that gives it a new specification.
    spec = sys.modules[module].__spec__
    if spec is None:
        return uuid.uuid4().hex[:16]
    if module not in _first_seen or _first_seen[module][0] is not spec:
        _first_seen[module] = (spec, _source_digest(module))
    return _first_seen[module][1]


def _script_digest() -> str:
    """Code from the running script is hashed with it. That of a notebook is never the same."""
    script = sys.modules["__main__"]
    try:
        source = inspect.getsource(script).encode()
    except (OSError, TypeError):
        return uuid.uuid4().hex[:16]
    imported = sorted(filter(_is_local, _imported_modules(source)))
    return _hash([source, *(_source_digest(module).encode() for module in imported)])


def _source_digest(module: str) -> str:
    """Hash a top-level module or package, with the user's other modules that it imports."""
    sources: dict[str, list[bytes]] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = [file.read_bytes() for file in _source_files(name)]
            for source in sources[name]:
                waiting += filter(_is_local, _imported_modules(source))
    return _hash(source for name in sorted(sources) for source in sources[name])


def _find(module: str) -> list[Path]:
    """The file of a top-level module or the folders of a package, if it can be imported."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec.origin and spec.has_location else []


def _source_files(module: str) -> Iterator[Path]:
    for place in _find(module):
        yield from sorted(place.rglob("*.py")) if place.is_dir() else [place]


def _is_local(module: str) -> bool:
    """Whether the module is the user's own: not ours, not Python's and not an installed library."""
    if module == "lp_bench" or module in sys.stdlib_module_names:
        return False
    standard_library = sysconfig.get_path("stdlib")
    return any(
        not place.is_relative_to(standard_library) and not set(place.parts) & set(_LIBRARY_FOLDERS)
        for place in _find(module)
    )


def _imported_modules(source: bytes) -> Iterator[str]:
    """The top-level modules that the source imports by absolute name."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Importing it will report that.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (_top_module(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield _top_module(node.module)


def _hash(parts: Iterable[bytes]) -> str:
    state = hashlib.sha256()
    for part in parts:
        state.update(hashlib.sha256(part.replace(b"\r\n", b"\n")).digest())
    return state.hexdigest()[:16]
