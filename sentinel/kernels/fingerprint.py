"""A digest of all that goes into a kernel's machine code.

Numba copies helpers and the values of constants into a kernel, from whichever package they come. So this
follows the names that the kernel uses, and those that its helpers use.
"""

import functools
import hashlib
import sys
from collections.abc import Iterator
from enum import EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

_VERSIONS = sys.version, numba.__version__, np.__version__
_LIBRARIES = {"numba", "numpy", *sys.stdlib_module_names}
"""Their versions stand for their functions."""
_PLAIN = int, float, complex, str, bytes, slice, range, np.dtype, type(None)


def fingerprint(*values: Any) -> str:
    """The same in every process, for functions, constants and Numba's types that are the same."""
    digest = _Digest()
    digest.add((_VERSIONS, values), ())
    return digest.hash.hexdigest()[:32]


@functools.cache
def source_digest(path: str) -> bytes:
    try:
        return hashlib.sha256(Path(path).read_bytes()).digest()
    except OSError:  # typed into a notebook
        return b""


class _Digest:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self._seen: set[object] = set()

    def add(self, value: Any, names: tuple[str, ...]) -> None:
        """`names` are those in the code that uses the value: what it may read from a module."""
        if isinstance(value, _PLAIN):
            self.hash.update(f"{value!r},".encode())
            return
        self.hash.update(f"{type(value).__name__}(".encode())
        if isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, np.ndarray | np.generic):
            self.hash.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        else:
            for part in self._parts(value, names):
                self.add(part, names)
        self.hash.update(b")")

    def _function(self, function: FunctionType) -> None:
        self.add(f"{function.__module__}.{function.__qualname__}", ())
        if function in self._seen or str(function.__module__).partition(".")[0] in _LIBRARIES:
            return
        self._seen.add(function)
        code, scope = function.__code__, function.__globals__
        names = tuple(_names(code))
        used = {name: scope[name] for name in names if name in scope}
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        # The source has what the bytecode lacks: the decorators, and their options.
        self.add((source_digest(code.co_filename), code, function.__defaults__, used, enclosed), names)

    def _parts(self, value: Any, names: tuple[str, ...]) -> Iterator[Any]:
        if isinstance(value, tuple | list):
            if hasattr(value, "_fields"):
                yield type(value)
            yield from value
        elif isinstance(value, dict):
            yield repr(list(value))
            yield from value.values()
        elif isinstance(value, frozenset | set):
            yield from sorted(map(repr, value))
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, repr(value.co_names))
        elif isinstance(value, ModuleType):
            if (value, names) not in self._seen:
                self._seen.add((value, names))
                members = vars(value)
                # Which of a library's submodules are there depends on what else has been imported.
                library = value.__name__.partition(".")[0] in _LIBRARIES
                for name in names:
                    if name in members and not (library and isinstance(members[name], ModuleType)):
                        yield name, members[name]
        elif isinstance(value, EnumMeta):
            yield {name: member.value for name, member in dict[str, Any](value.__members__).items()}
        elif isinstance(value, type):
            yield value.__module__, value.__qualname__
            yield getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
        elif isinstance(value, numba.types.Type):  # a named tuple's text lacks the names of its fields
            yield str(value), getattr(value, "instance_class", None), getattr(value, "types", None)
        else:  # another kernel, a built-in function, or a member of an enum
            yield [getattr(value, name, None) for name in ("__wrapped__", "__name__", "_value_")]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
