"""A capture whose labels are known by construction."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Recording:
    """What the `actors` send is of class `label`. Everything else in the capture is normal."""

    path: Path
    label: str
    actors: list[str]

    def save(self) -> Self:
        self.path.with_suffix(".json").write_text(json.dumps({"label": self.label, "actors": self.actors}))
        return self

    @classmethod
    def load(cls, path: Path) -> Self | None:
        note = path.with_suffix(".json")
        return cls(path, **json.loads(note.read_text())) if note.exists() else None
