"""Rewrite the reference in docs/settings.md from the declarations in the code.

python -m scripts.settings_reference
"""

import ast
import dataclasses
import inspect
import json
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from scripts.feature_reference import table
from sentinel import Host
from sentinel.host.settings import Settings

PAGE = Path(__file__).parent.parent / "docs/settings.md"
MARK = "<!-- The rest is written by: python -m scripts.settings_reference -->\n"
_LIMITS = {"ge": "at least", "gt": "over", "le": "at most"}


def page() -> str:
    sections = {name: list(_own(field.annotation)) for name, field in Settings.model_fields.items()}
    titles = dict.fromkeys(sections, "")
    for plugin in Host(config=Path(os.devnull)).plugins:
        for component in plugin.components if plugin.distribution.startswith("sentinel-ids ") else ():
            sections[component.name] = list(_of_component(component))
            titles[component.name] = (component.__doc__ or "").partition("\n")[0] + "\n\n"
    tables = (
        f"\n## `[{name}]`\n\n{titles[name]}{table(['Setting', 'Default', 'Meaning'], rows)}"
        for name, rows in sections.items()
        if rows
    )
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(tables)


def _own(section: Any, prefix: str = "") -> Iterator[list[str]]:
    for name, field in section.model_fields.items():
        limits = [
            f"{words} {getattr(limit, key):,}"
            for limit in field.metadata
            for key, words in _LIMITS.items()
            if hasattr(limit, key)
        ]
        note = f" {', '.join(limits).capitalize()}." if limits else ""
        yield _row(prefix + (field.alias or name), field.default, field.description, note)
        for inner in get_args(field.annotation):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from _own(inner, f"{name}[].")


def _of_component(component: type) -> Iterator[list[str]]:
    """A field's meaning is the string under it, which only the source keeps."""
    if not dataclasses.is_dataclass(component):
        return
    meanings = {
        ast.unparse(field.target): " ".join(ast.literal_eval(text.value).split())
        for base in reversed(component.__mro__)
        if dataclasses.is_dataclass(base)
        for field, text in pairwise(next(ast.iter_child_nodes(ast.parse(inspect.getsource(base)))).body)  # type: ignore[attr-defined]
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }
    for field in dataclasses.fields(component):
        if field.init:
            choices = get_args(field.type) if get_origin(field.type) is Literal else ()
            note = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
            yield _row(field.name, field.default, meanings.get(field.name), note)


def _row(name: str, default: object, meaning: str | None, note: str) -> list[str]:
    if not meaning:
        raise ValueError(f'The setting "{name}" says nothing of what it means.')
    return [f"`{name}`", "unset" if default is None else f"`{json.dumps(default)}`", meaning + note]


if __name__ == "__main__":
    PAGE.write_text(page())
