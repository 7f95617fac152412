"""The decorators that every numba kernel is compiled with."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

from flaneur.models.compute.kernel_cache import KernelCache

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit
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
    dispatcher = _njit(no_cfunc_wrapper=True, **options, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)  # what `cache=True` does with numba's own
    return cast(Function, dispatcher)
