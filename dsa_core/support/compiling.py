"""Compile loops with Numba, and keep the machine code wherever it can be written."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, overload

import numba

from dsa_core.support.stores import home

Function = TypeVar("Function", bound=Callable)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Callable | None = None, /, **options: Any) -> Callable:
    """Decorate a function that is compiled on its first call, and runs without the GIL.

    Numba keeps the result beside the source or in the user's cache folder. A service account may
    be able to write to neither. It then goes to `DSA_HOME`, or else is compiled in each process.

    Its first user waits for the compiler. An array assigned to a slice, or a call such as
    `np.diff`, adds seconds to that, where a plain loop adds next to nothing.

    Args:
        function: Given when the decorator is used without brackets.
        options: Further options of `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    config: Any = numba.config
    usual = config.CACHE_DIR
    try:
        for folder in (usual, str(home() / "compiled")):
            config.CACHE_DIR = folder
            with suppress(RuntimeError):
                return numba.njit(function, cache=True, nogil=True, **options)
    finally:
        config.CACHE_DIR = usual
    return numba.njit(function, nogil=True, **options)
