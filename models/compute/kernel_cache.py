"""Where compiled kernels are kept on disk, and when a kept one is out of date.

numba notices a change to a kernel's own file only, and would run stale copies of helpers from other
files. Here each version of all the sources that a kernel can reach has a folder of its own.
"""

import ast
import hashlib
import os
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from numba.core.caching import CompileResultCacheImpl, FunctionCache

_PACKAGE = "flaneur.models"
_SOURCES = Path(__file__).parents[1]


class _Locator:
    """numba's interface for finding a function's cache. The checkout's path plays no part."""

    def __init__(self, function: Callable[..., Any]) -> None:
        config: Any = numba.config
        root = Path(config.CACHE_DIR or platformdirs.user_cache_path("flaneur") / "kernels")
        version = source_digest(function.__module__, Path(function.__code__.co_filename))
        # numba's own key leaves out whether indexes are checked.
        self._folder = root / f"{version}{'-checked' if config.BOUNDSCHECK else ''}"
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> Self:
        return cls(function)

    def get_cache_path(self) -> str:
        return os.fspath(self._folder)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return str(self._line)


class KernelCache(FunctionCache):
    """Reads a read-only folder too. A kernel that cannot be saved is compiled at each start."""

    class _impl_class(CompileResultCacheImpl):  # noqa: N801
        _locator_classes: list[Any] = [_Locator]  # noqa: RUF012

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            self.disable()


@cache
def source_digest(module: str, file: Path, sources: Path = _SOURCES) -> str:
    """A digest of a module and of the engine's modules that it imports, directly or not."""
    reached, waiting = {module: file}, [module]
    while waiting:
        name = waiting.pop()
        for imported, path in _imports(name, reached[name], sources):
            if imported not in reached:
                reached[imported] = path
                waiting.append(imported)
    return hashlib.sha256(b"".join(_read(reached[name]) for name in sorted(reached))).hexdigest()[
        :16
    ]


@cache
def _read(file: Path) -> bytes:
    return file.read_bytes()


@cache
def _imports(module: str, file: Path, sources: Path) -> list[tuple[str, Path]]:
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    found = []
    for name in _imported_names(ast.parse(_read(file)), package):
        if name.startswith(f"{_PACKAGE}."):
            base = sources.joinpath(*name.removeprefix(f"{_PACKAGE}.").split("."))
            paths = (base.with_suffix(".py"), base / "__init__.py")
            found += [(name, path) for path in paths if path.is_file()]
    return found


def _imported_names(tree: ast.Module, package: str) -> Iterator[str]:
    """Kernels see only a module's globals, so imports inside functions do not matter."""
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            yield parent
            yield from (f"{parent}.{alias.name}" for alias in node.names)
