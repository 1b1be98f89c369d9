"""Tells what the user has given: captures, a source's logs, or tables. This is the one place that chooses."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from sentinel.capture.magic import files_in, is_capture, is_pipe
from sentinel.core.errors import SentinelError
from sentinel.core.files import file_key
from sentinel.core.text import counted
from sentinel.host.host import Host
from sentinel.host.source import Source
from sentinel.sources.files import InputFile

log = logging.getLogger(__name__)

TABLE = "table"
"""As a source's name: read a log as a plain table, with its own columns."""


@dataclass
class Logs:
    source: Source
    files: list[InputFile] = field(default_factory=list)


@dataclass
class Recognised:
    captures: list[Path] = field(default_factory=list)
    """Files, pipes and folders."""
    logs: Logs | None = None
    tables: list[Path] = field(default_factory=list)
    listed: set[Path] = field(default_factory=set)
    """The tables that were found in a folder."""

    def as_tables(self) -> "Recognised":
        """The same, with the logs read as plain tables."""
        logs = [file.path for file in self.logs.files] if self.logs else []
        return Recognised(self.captures, None, [*self.tables, *logs], self.listed)

    def require_one_kind(self) -> None:
        kinds = sum(map(bool, (self.captures, self.logs, self.tables)))
        if kinds > 1:
            raise SentinelError("Give captures, logs or tables, and not two of these kinds at once.")
        if not kinds:
            raise SentinelError("The folder is empty: there is nothing to read.")


def recognise(
    paths: Iterable[Path], host: Host, source: str | None = None, or_unreadable: bool = False
) -> Recognised:
    """`source` names the one to use. With `or_unreadable`, a file that cannot be read counts as a capture."""
    forced = source not in (None, TABLE)
    sources = [host.create(Source, source or "")] if forced else [] if source else host.create_all(Source)
    found, seen = Recognised(), set[object]()
    for path in paths:
        if forced and not path.is_dir():
            _add(found, sources[0], InputFile.from_pipe(path) if is_pipe(path) else InputFile.at(path))
        elif not forced and is_capture(path, or_unreadable):
            found.captures.append(path)
            _tell_of_exports(path, sources)
        else:
            files = files_in(path) if path.is_dir() else [path]
            files = [file for file in files if (file_key(file) or file) not in seen]
            seen.update(file_key(file) or file for file in files)
            _sort_files(found, path, files, sources, forced)
    if forced and not found.logs:
        raise SentinelError(f'The source "{source}" recognises none of the files. Leave out --source.')
    return found


def _sort_files(
    found: Recognised, path: Path, files: list[Path], sources: list[Source], forced: bool
) -> None:
    others = []
    for file in map(InputFile.at, files):
        shown = file.with_head() if sources else file
        takers = (
            s for s in sources if _asks(s, "recognises", shown) or (forced and _asks(s, "carried_in", shown))
        )
        if taker := next(takers, None):
            _add(found, taker, file)
        else:
            others.append(file.path)
    if len(others) == len(files) and not forced:
        found.tables += others
        found.listed.update(others if path.is_dir() else ())
    elif others:
        names = ", ".join(file.name for file in others[:3]) + ", ..." * (len(others) > 3)
        log.info(
            "Passed over %s in %s, as no log of the same kind: %s.", counted(len(others), "file"), path, names
        )


def _add(found: Recognised, source: Source, file: InputFile) -> None:
    logs = found.logs = found.logs or Logs(source)
    if logs.source is not source:  # two programs that saw the same traffic would count it twice
        raise SentinelError(
            f'{logs.files[0].path} is from "{logs.source.name}" and {file.path} from "{source.name}". '
            "Give one kind at a time, or choose one in a folder with --source."
        )
    logs.files.append(file)


def _asks(source: Source, question: str, file: InputFile) -> bool:
    """A source that fails on a file which is not its own must not stop the command."""
    try:
        return bool(getattr(source, question)(file))
    except SentinelError:
        raise
    except Exception as error:
        log.warning('The source "%s" failed to look at %s: %r', source.name, file.path, error)
        return False


def _tell_of_exports(capture: Path, sources: list[Source]) -> None:
    if sources and capture.is_file():
        try:
            file = InputFile.at(capture).with_head()
        except SentinelError:  # the reader of captures will say so
            return
        for source in sources:
            if _asks(source, "carried_in", file):
                log.warning(
                    "%s holds exported flow records. To judge those flows, and not the packets that carry "
                    "them, add --source %s.",
                    *(capture, source.name),
                )
