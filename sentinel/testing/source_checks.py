"""The contract of a source, as a check that raises AssertionError."""

import gzip
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from sentinel import InputFile
from sentinel.capture.magic import is_capture
from sentinel.core.errors import SentinelError
from sentinel.host.source import Reading, Source
from sentinel.testing.flow_records import Record, checked_records
from sentinel.testing.follow_checks import check_following
from sentinel.testing.row_checks import require
from sentinel.testing.rows import host_with, sample_capture

_TRIES = 25
"""How many cut copies are read, and how many damaged ones."""
_FOREIGN = {
    "noise.bin": random.Random(0).randbytes(4096),
    "notes.txt": b"The uplink was down from ten until noon.\nNobody knows why.\n",
    "table.csv": b"size,colour,label\n1,red,normal\n2,blue,attack\n",
    "events.json": b'{"level": "info", "message": "started"}\n{"level": "info", "message": "stopped"}\n',
}
_LAST_VALUE = re.compile(rb"[\w.:=-]+\r?(\n|\Z)")


def check_source(
    kind: type[Source],
    sample: Path | str,
    *companions: Path | str,
    keep: Sequence[str] = (),
    watch: str | None = None,
    add: Callable[[int], object] | None = None,
    replays: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Hold a source to its contract, and return the records of `sample`, a file that it reads.

    `companions` are read with it, such as a DNS log. `keep` names some of the sample's own columns.
    A live source also needs `watch`, a target that it follows, and `add(port)`, which makes a record with
    that `dst_port` arrive there. `replays=False` says that records sent during a stop are gone, as over UDP.
    """
    host = host_with(kind, **settings)
    paths = [Path(sample), *map(Path, companions)]
    source: Source = host.create(Source, kind.name)
    for path in paths:
        require(_takes(source, path), f"It does not recognise {path}.")
        first = next(other.name for other in host.create_all(Source) if _takes(other, path))
        require(first == kind.name, f'The source "{first}" takes {path} first. Mark your hook `tryfirst`.')
    records = _read(source, paths, Reading())
    require(records, f"It reads no record from {sample}.")
    require(_read(source, paths, Reading()) == records, "Its records differ between two reads.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        _check_foreign_files(source, folder)
        _check_compressed(source, paths, records, folder)
        _check_cut(source, paths[0], folder)
        _check_damaged(source, paths, folder)
    kept = _check_keep(source, paths, records, keep)
    if watch and add:
        check_following(lambda: host.create(Source, kind.name), watch, add, replays)
    else:
        require(kind.follow is Source.follow, "It has `follow`: give the check `watch` and `add`.")
    return pd.DataFrame(kept)


def _takes(source: Source, path: Path) -> bool:
    file = InputFile.at(path)
    return source.recognises(file) or (is_capture(path) and source.carried_in(file))


def _read(source: Source, paths: Sequence[Path], reading: Reading, damaged: bool = False) -> list[Record]:
    tables = source.read([InputFile.at(path) for path in paths], reading)
    return [record for table in tables for record in checked_records(table, reading.keep, damaged)]


def _content(path: Path) -> bytes:
    with InputFile.at(path).open() as stream:
        return stream.read()


def _saved(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path


def _check_foreign_files(source: Source, folder: Path) -> None:
    paths = [_saved(folder / name, content) for name, content in _FOREIGN.items()]
    for path in *paths, _saved(folder / "empty", b""), sample_capture().write(folder / "traffic.pcap"):
        try:
            require(not _takes(source, path), f"It recognises {path.name}, which is none of its files.")
        except (SentinelError, ValueError, LookupError) as error:
            raise AssertionError(f"Asked about {path.name}, it raises {error!r}. Return False.") from error


def _check_compressed(source: Source, paths: list[Path], records: list[Record], folder: Path) -> None:
    packed = [_saved(folder / f"{path.name}.gz", gzip.compress(_content(path))) for path in paths]
    advice = "Use `file.head` and `file.open()`, and not the path."
    require(all(_takes(source, path) for path in packed), f"It misses a compressed file. {advice}")
    try:
        same = _read(source, packed, Reading()) == records
    except (SentinelError, ValueError) as error:
        raise AssertionError(f"On a compressed file it raises {error!r}. {advice}") from error
    require(same, f"Its records differ when the files are compressed. {advice}")


def _check_cut(source: Source, sample: Path, folder: Path) -> None:
    """Without companions, whose lines may become records of their own once their connection is cut away."""
    records = _read(source, [sample], Reading())
    content, whole = _content(sample), Counter(map(_key, records))
    for size in sorted(random.Random(0).sample(range(len(content)), min(_TRIES, len(content)))):
        # Such a cut cannot be told from a file that was saved without its last newline.
        if _LAST_VALUE.match(content, size):
            continue
        fault, reading = f"cut after {size} of {len(content)} bytes", Reading()
        cut = _saved(folder / sample.name, content[:size])
        if (found := _read_faulty(source, [cut], reading, fault)) is None:
            continue
        invented = [dict(key) for key in Counter(map(_key, found)) - whole]
        require(not invented, f"From a file {fault} it gives what the whole file does not: {invented[:1]}")
        may_be_empty = size < 0.9 * len(content) or len(records) < 4 or reading.skipped.total()
        require(found or may_be_empty, f"From a file {fault} it gives nothing, and counts nothing skipped.")


def _check_damaged(source: Source, paths: list[Path], folder: Path) -> None:
    content, chance = _content(paths[0]), random.Random(0)
    for turn in range(_TRIES):
        at = chance.randrange(len(content))
        # Digits and signs leave a line readable, and take its values out of range.
        noise = chance.randbytes(8) if turn % 2 else chance.choice([b"99999999", b"-1"])
        damaged = _saved(folder / paths[0].name, content[:at] + noise + content[at + len(noise) :])
        _read_faulty(source, [damaged, *paths[1:]], Reading(), f"with {noise!r} at byte {at}")


def _read_faulty(source: Source, paths: list[Path], reading: Reading, fault: str) -> list[Record] | None:
    """The records, or None if the file is refused as it may be."""
    try:
        return _read(source, paths, reading, damaged=True) if _takes(source, paths[0]) else None
    except SentinelError:
        return None
    except AssertionError as error:
        raise AssertionError(f"On a file {fault}: {error}") from error
    except Exception as error:
        raise AssertionError(
            f"On a file {fault} it raises {error!r}. Skip and count the record, or raise SentinelError."
        ) from error


def _check_keep(
    source: Source, paths: list[Path], records: list[Record], keep: Sequence[str]
) -> list[Record]:
    """Returns the records with the kept columns."""
    absent = "no_such_column"
    for names in [name.swapcase() for name in keep], keep:
        kept = _read(source, paths, Reading([*names, absent]))
        present = {name for record in kept for name in record}
        for name in names:
            require(name in present, f'Asked to keep "{name}", it gives no values under that name.')
        rest = [{name: value for name, value in record.items() if name not in names} for record in kept]
        require(rest == records, "`reading.keep` changes more than the columns that the log has.")
    return kept


def _key(record: Record) -> tuple[tuple[str, Any], ...]:
    return tuple(sorted(record.items()))
