"""Finding the line that names a log's columns."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sentinel import InputFile, SentinelError

DELIMITERS = ",\t;| "
LINES_SEARCHED = 10


def key(name: str) -> str:
    """A column's name as it is compared."""
    return name.strip(' \t"').lower().replace("_", "-")


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    """As `key` spells them."""
    delimiter: str
    lines: int = 0
    """How many lines come before the first record."""

    def require(self, file: InputFile, needed: Iterable[tuple[str, ...]], advice: str) -> None:
        """Each of `needed` has the names that one column may go by."""
        for choices in needed:
            if not any(key(name) in self.names for name in choices):
                raise SentinelError(f'{file.path} lacks the column "{choices[0]}". {advice}')


def first_lines(file: InputFile) -> list[str]:
    lines = file.head.splitlines()[:LINES_SEARCHED]
    return [line.decode("utf-8-sig", "replace") for line in lines]


def find_header(file: InputFile, fits: Callable[[set[str]], bool]) -> Header | None:
    for number, line in enumerate(first_lines(file), 1):
        for delimiter in DELIMITERS:
            names = tuple(map(key, line.split() if delimiter == " " else line.split(delimiter)))
            # A record that merely mentions the names, such as a line of JSON, is no header.
            if fits(set(names)) and not any(re.search(r'^[{\d]|["=]', name) for name in names):
                return Header(names, delimiter, number)
    return None
