"""Tools for Numba kernels, public so that a plugin can be as fast as the host."""

from sentinel.kernels.jit import Array, Record, helper, kernel, parser

__all__ = ["Array", "Record", "helper", "kernel", "parser"]
