"""How kernels are compiled.

Kernels allocate nothing: Python hands them their arrays. That lets Numba leave out reference
counting, which would otherwise cost more than the work done for a packet.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy.typing as npt
from numba.core import event
from numba.extending import register_jitable

from sentinel.kernels.cache import cache_on_disk

log = logging.getLogger(__name__)

Array: TypeAlias = npt.NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Inside a kernel its fields are attributes."""
F = TypeVar("F", bound=Callable[..., Any])

_OUTER = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = {
    "forceinline": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """An entry point that Python calls: cached on disk, and run without the GIL."""
    compiled = numba.njit(function, **_OUTER)
    cache_on_disk(compiled, (_OUTER, _INNER))
    compiled.sentinel_kernel = True
    return cast(F, compiled)


def helper(function: F) -> F:
    """A function that only kernels call."""
    return cast(F, register_jitable(**_INNER)(function))


def parser(function: F) -> F:
    """A helper whose offsets come from input: one out of bounds raises IndexError."""
    return cast(F, register_jitable(boundscheck=True, **_INNER)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and hasattr(started.data["dispatcher"], "sentinel_kernel"):
            self.said = True
            log.info("Compiling for this machine. It takes up to half a minute, on the first run only.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
