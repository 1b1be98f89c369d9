"""Reading a file to its end, or to where it is cut."""

from collections.abc import Iterator
from io import BufferedReader
from typing import cast

from sentinel import InputFile, SentinelError

CHUNK_SIZE = 4 << 20
CUT = "cut short"


class Chunks:
    """A file's bytes in large pieces. After the last, `cut` says whether compressed data ended early."""

    def __init__(self, file: InputFile) -> None:
        self.file, self.cut = file, False

    def __iter__(self) -> Iterator[bytes]:
        gathered = bytearray()
        with self.file.open() as stream:
            try:
                # Not `read`, which drops what it has gathered when it meets the cut.
                while piece := cast(BufferedReader, stream).read1(CHUNK_SIZE - len(gathered)):
                    gathered += piece
                    if len(gathered) == CHUNK_SIZE:
                        yield bytes(gathered)
                        gathered.clear()
            except EOFError:
                self.cut = True
            except Exception as error:  # each decompressor has its own kind
                raise SentinelError(f"Cannot read {self.file.path}: {error}.") from error
        if gathered:
            yield bytes(gathered)
