"""Tools for Numba kernels, public so that a plugin can be as fast as the host."""

from sentinel.kernels.jit import Array, Record, helper, kernel, parser
from sentinel.kernels.records import to_frame, to_records
from sentinel.kernels.table import SEED, Table, acquire, find, grown, mix, new_table, release

__all__ = [
    "SEED",
    "Array",
    "Record",
    "Table",
    "acquire",
    "find",
    "grown",
    "helper",
    "kernel",
    "mix",
    "new_table",
    "parser",
    "release",
    "to_frame",
    "to_records",
]
