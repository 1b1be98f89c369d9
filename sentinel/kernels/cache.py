"""Compiled kernels on disk. Whatever is wrong with the cache costs a compilation, and nothing else.

Numba's own cache overlooks changes outside a kernel's file, fails on a damaged file, and imports its whole
compiler and SciPy to load one: a third of the start-up time. This one has a file for each kernel and
signature, named for all that went into it and led by a checksum.
"""

import hashlib
import logging
import os
import pickle
import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs

from sentinel.core.files import atomic_output
from sentinel.kernels.fingerprint import fingerprint, source_digest

log = logging.getLogger(__name__)

MAX_ENTRIES = 400
MAX_IDLE = 30 * 86400
"""Seconds after its last use that an entry is deleted."""
_ENTRY = re.compile(r"(.*-[0-9a-f]{16})?[0-9a-f]{16}")
_CHECKSUM = hashlib.sha256().digest_size
_KNOWN_NUMBA = numba.version_info.short < (0, 70)
"""Whether this Numba is known to load a kernel without setting up its compiler first."""


def cache_on_disk(dispatcher: Any, options: object) -> None:
    """Give a function from `numba.njit` a cache. `options` are those that it is compiled with."""
    if _fits(dispatcher):
        dispatcher._cache = _Cache(dispatcher.py_func, options)
    else:
        _use_numbas_cache(dispatcher)


def _fits(dispatcher: Any) -> bool:
    """Whether the private parts of Numba that `_Cache` relies on are as it expects."""
    try:
        result, cache = numba.core.compiler.CompileResult, dispatcher._cache
        methods = cache.load_overload, cache.save_overload, result._reduce
        numba.core.serialize.dumps, result._rebuild, numba.core.codegen.JITCPUCodegen.magic_tuple  # noqa: B018
        return [method.__code__.co_argcount for method in methods] == [3, 3, 1]
    except AttributeError:
        return False


def _use_numbas_cache(dispatcher: Any) -> None:
    """In a folder named for the sources of sentinel and of the kernel's package, so that it is not stale."""
    function, usual = dispatcher.py_func, numba.config.CACHE_DIR
    packages = (sys.modules.get(name) for name in ("sentinel", function.__module__.partition(".")[0]))
    folders = [Path(folder) for package in packages for folder in getattr(package, "__path__", ())]
    sources = [source_digest(str(path)) for folder in folders for path in sorted(folder.rglob("*.py"))]
    try:
        with suppress(RuntimeError, OSError):  # nowhere to write: compile on every run
            folder = _folder() / fingerprint(function, sources)[:16]
            numba.config.CACHE_DIR = str(folder)
            dispatcher.enable_caching()
            os.utime(folder)
            _prune(folder.parent)
    finally:
        numba.config.CACHE_DIR = usual


class _Cache:
    """Has the methods that Numba's dispatcher calls."""

    cache_path = None
    _warned = False

    def __init__(self, function: Callable[..., Any], options: object) -> None:
        self._function, self._options = function, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            path = self._path(signature, context)
            content = path.read_bytes()
            checksum, data = content[:_CHECKSUM], content[_CHECKSUM:]
            if checksum != _checksum(path, data):  # damaged machine code would crash, or answer wrongly
                return None
            with suppress(OSError):
                os.utime(path)
            if not _KNOWN_NUMBA:
                context.refresh()
            return numba.core.compiler.CompileResult._rebuild(context, *pickle.loads(data))
        except Exception as error:
            log.debug("Compiling %s: %r", self._function.__qualname__, error)
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            if result.library.has_dynamic_globals or result.lifted:  # it holds addresses in this process
                return
            path = self._path(signature, result.target_context)
            data = numba.core.serialize.dumps(result._reduce())
            path.parent.mkdir(parents=True, exist_ok=True)
            _prune(path.parent)
            with atomic_output(path) as scratch:
                scratch.write_bytes(_checksum(path, data) + data)
        except Exception as error:
            if not _Cache._warned:
                _Cache._warned = True
                log.warning(
                    "The compiled code cannot be kept, so the next run will compile it again: %s. "
                    "Set NUMBA_CACHE_DIR to a folder that you can write to.",
                    str(error).rstrip("."),
                )

    def flush(self) -> None:
        """Nothing here can be stale."""

    def _path(self, signature: Any, context: Any) -> Path:
        config = numba.config
        switches = config.BOUNDSCHECK, repr(config.OPT), config.DEBUGINFO_DEFAULT
        key = fingerprint(self._function, signature, self._options, switches, context.codegen().magic_tuple())
        return _folder() / f"{self._function.__name__.strip('<>')}-{key}"


def _checksum(path: Path, data: bytes) -> bytes:
    """The name is in it, so that one kernel's file cannot pass for another's."""
    return hashlib.sha256(path.name.encode() + data).digest()


def _folder() -> Path:
    chosen = numba.config.CACHE_DIR
    return Path(chosen, "sentinel") if chosen else platformdirs.user_cache_path("sentinel")


def _prune(folder: Path) -> None:
    """Each upgrade and each edit of a plugin leaves entries behind."""
    used = {}
    for path in folder.iterdir():
        if _ENTRY.fullmatch(path.name):
            with suppress(OSError):  # another process may be pruning too
                used[path] = path.lstat().st_mtime
    for rank, path in enumerate(sorted(used, key=used.__getitem__, reverse=True), 1):
        if rank >= MAX_ENTRIES or used[path] < time.time() - MAX_IDLE:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
