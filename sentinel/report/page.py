"""Fills the templates. Every value is escaped, and the page may load nothing and run only its own script."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sentinel.core.text import counted, printable, span

_EARLIEST, _LATEST = (datetime(year, 1, 2, tzinfo=UTC).timestamp() for year in (1, 9999))


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("sentinel.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        # Direction marks could make one address read as another.
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters.update(counted=counted, span=span, moment=moment, size=size, number="{:,}".format)
    style, script = (
        (resources.files("sentinel.report") / "templates" / name).read_text("utf-8")
        for name in ("style.css", "script.js")
    )
    page = environment.get_template(template).render(
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=version("sentinel-ids"),
        **values,
    )
    path.write_text(page, "utf-8")


def moment(seconds: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return format(datetime.fromtimestamp(min(max(seconds, _EARLIEST), _LATEST), UTC), form)


def size(count: float) -> str:
    for unit, scale in ("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count:.0f} B"
