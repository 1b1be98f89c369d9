"""Reading a file to its end, or to where it is cut."""

from collections.abc import Iterator

from sentinel import InputFile

CHUNK_SIZE = 4 << 20
CUT = "cut short"


class Chunks:
    """A file's bytes in large pieces. After the last, `cut` says whether compressed data ended early."""

    def __init__(self, file: InputFile) -> None:
        self.file, self.cut = file, False

    def __iter__(self) -> Iterator[bytes]:
        gathered = bytearray()
        try:
            for piece in self.file.pieces(CHUNK_SIZE):
                gathered += piece
                if len(gathered) >= CHUNK_SIZE:
                    yield bytes(gathered[:CHUNK_SIZE])
                    del gathered[:CHUNK_SIZE]
        except EOFError:
            self.cut = True
        if gathered:
            yield bytes(gathered)
