"""The decorators that every numba kernel is compiled with."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit
_MODELS = Path(__file__).parent
_IMPORT = re.compile(r"^from flaneur\.models\.?([\w.]*) import \(?([\w, ]*)", re.MULTILINE)
# Everything but the licence to assume there is no NaN or infinity, which the model gate looks for.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}


def kernel(function: Function) -> Function:
    """Compile to serial machine code that releases the GIL, and keep it on disk."""
    return _cached(function, _nrt=True)


def lean(function: Function) -> Function:
    """A kernel that allocates nothing, and so is spared counting references to its arrays."""
    return _cached(function, _nrt=False)


def part(function: Function) -> Function:
    """A piece of a lean kernel. Only kernels can call it, which makes it quicker to compile."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, _njit(**options, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small helper into its callers, so that their loops still vectorise."""
    return cast(Function, _njit(forceinline=True, **_OPTIONS)(function))


class Direct:
    """Calls a kernel that is always given the same types, without checking them each time.

    For a kernel that takes dozens of arrays, the check costs more than the call.
    """

    def __init__(self, compiled: Any) -> None:
        self._kernel = compiled
        self._entry: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._entry is None:
            self._entry = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        return self._entry(*arguments)


def _cached(function: Function, **options: bool) -> Function:
    # numba would notice a change to the kernel's own file only, and run stale copies of helpers
    # from other files. A folder per version of all the sources it can reach prevents that.
    config: Any = numba.config
    chosen = config.CACHE_DIR
    root = Path(chosen or platformdirs.user_cache_path("flaneur") / "kernels")
    config.CACHE_DIR = str(root / _version(Path(function.__code__.co_filename)))
    try:
        compile_ = _njit(cache=True, no_cfunc_wrapper=True, **options, **_OPTIONS)
        return cast(Function, compile_(function))
    finally:
        config.CACHE_DIR = chosen


@cache
def _version(path: Path) -> str:
    """A digest of a source file and of the model files it imports, directly or not."""
    source = path.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for module, names in _IMPORT.findall(source):
        base = _MODELS.joinpath(*module.split("."))
        for imported in (base, *(base / name.strip() for name in names.split(","))):
            if (file := imported.with_suffix(".py")).is_file():
                digest.update(_version(file).encode())
    return digest.hexdigest()[:16]
