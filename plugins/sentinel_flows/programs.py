"""Running the program that reads a binary format. It gets the file as standard input, never by name."""

import logging
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import IO, BinaryIO, cast

from sentinel import InputFile, Reading, SentinelError
from sentinel_flows.streams import CUT, Chunks

log = logging.getLogger(__name__)


def find_program(name: str, package: str, file: InputFile) -> str:
    if found := shutil.which(name):
        return found
    raise SentinelError(
        f"{file.path} is a binary file that only `{name}` can read, and that is not installed. "
        f"Install it (on Debian, the package {package}), or give sentinel its CSV output."
    )


@contextmanager
def plain_file(file: InputFile, reading: Reading) -> Iterator[IO[bytes]]:
    """The file on disk, or a scratch copy if it is compressed or is a pipe."""
    if file.path.is_file():
        with file.path.open("rb", buffering=0) as stored:
            if stored.read(16) == file.head[:16]:
                stored.seek(0)
                yield stored
                return
    with tempfile.TemporaryFile() as scratch:
        chunks = Chunks(file)
        scratch.writelines(chunks)
        if chunks.cut:
            reading.skipped[CUT] += 1
        scratch.seek(0)
        yield scratch


@contextmanager
def output_of(command: Sequence[str], stdin: IO[bytes], file: InputFile) -> Iterator[InputFile]:
    """What the command prints, under the name of the file that it reads."""
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            yield InputFile(file.path, b"", lambda: nullcontext(cast(BinaryIO, process.stdout)))
        except BaseException:
            process.kill()
            raise
        code = process.wait()
        errors.seek(0)
        said = " ".join(errors.read(300).decode(errors="replace").split())
    if code:
        raise SentinelError(
            f"{command[0]} cannot read {file.path}: {said or f'it ended with code {code}'}. "
            "The file is damaged, or needs a newer version of that program."
        )
    if said:  # both programs end with code 0 after giving up on a damaged file
        log.warning("%s may be read only in part. %s said: %r", file.path, command[0], said)
