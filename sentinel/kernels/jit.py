"""How kernels are compiled and cached.

Kernels allocate nothing: Python hands them their arrays. That lets Numba leave out reference
counting, which would otherwise cost more than the work done for a packet.
"""

import functools
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy.typing as npt
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

log = logging.getLogger(__name__)

Array: TypeAlias = npt.NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Inside a kernel its fields are attributes."""
F = TypeVar("F", bound=Callable[..., Any])

_INNER = {
    "forceinline": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """An entry point that Python calls: cached on disk, and run without the GIL."""
    compiled = numba.njit(function, nogil=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(Path(function.__code__.co_filename).parent)
    try:
        with suppress(RuntimeError):  # nowhere to write: compile on every run
            compiled._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = usual
    compiled.sentinel_kernel = True
    return cast(F, compiled)


def helper(function: F) -> F:
    """A function that only kernels call."""
    return cast(F, register_jitable(**_INNER)(function))


def parser(function: F) -> F:
    """A helper whose offsets come from input: one out of bounds raises IndexError."""
    return cast(F, register_jitable(boundscheck=True, **_INNER)(function))


@functools.cache
def _cache_folder(package: Path) -> str:
    """Numba notices changes only in a kernel's own file, so the folder is named for its neighbours too."""
    sources = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return str(Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("sentinel")) / digest[:16])


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """As Numba's, without first importing its whole compiler and SciPy: a third of the start-up time."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and hasattr(started.data["dispatcher"], "sentinel_kernel"):
            self.said = True
            log.info("Compiling for this machine. It takes up to half a minute, on the first run only.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
