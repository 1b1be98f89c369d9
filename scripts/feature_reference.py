"""Rewrite the tables in docs/features.md from the declarations in the code.

python -m scripts.feature_reference
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sentinel import Column
from sentinel.connections.rows import ROW_COLUMNS
from sentinel_behaviour.columns import COLUMNS as BEHAVIOUR
from sentinel_kdd import columns as kdd

PAGE = Path(__file__).parent.parent / "docs/features.md"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headers, ["---"] * len(headers), *rows])


def described(columns: Iterable[Column]) -> str:
    return table(["Column", "Meaning", "Unit"], ([f"`{c.name}`", c.meaning, c.unit] for c in columns))


def page() -> str:
    tables = {
        "basic": described(kdd.BASIC),
        "content": described(kdd.CONTENT),
        "windows": described(kdd.WINDOWS),
        "behaviour": described(BEHAVIOUR),
        "tracker": table(
            ["Column", "Meaning"],
            ([f"`{names.replace(', ', '`, `')}`", text] for names, text in ROW_COLUMNS.items()),
        ),
    }
    return re.sub(
        r"(<!-- table: (\w+) -->\n)(\|.*\n)*", lambda found: found[1] + tables[found[2]], PAGE.read_text()
    )


if __name__ == "__main__":
    PAGE.write_text(page())
