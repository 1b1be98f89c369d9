"""Records with fields of variable length, which must be walked one by one (RFC 7011, section 7)."""

from sentinel.kernels import Array, kernel

LONG = 255
"""In place of a length: the next two bytes hold it."""


@kernel
def copy_fixed_fields(data: Array, sizes: Array, out: Array) -> tuple[int, int]:
    """Copy whole records without the fields whose size is -1. Returns the bytes read and written.

    `out` is as long as `data`, and some size is above 0.
    """
    at = written = 0
    while True:
        whole = at, written
        for size in sizes:
            if size >= 0:
                if at + size > len(data):
                    return whole
                for index in range(size):
                    out[written + index] = data[at + index]
                at += size
                written += size
            elif at < len(data) and data[at] != LONG:
                at += 1 + int(data[at])
            elif at + 3 <= len(data):
                at += 3 + int(data[at + 1]) * 256 + int(data[at + 2])
            else:
                return whole
        if at > len(data):
            return whole
