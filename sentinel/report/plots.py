"""Plots as inline SVG. They hold no text: the page labels them, so that they fit any width and theme."""

import io
import re
from collections.abc import Mapping

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sentinel.kernels import Array


def bars(counts: Array, name: str) -> str:
    """On a logarithmic scale, or one flood would flatten the rest."""
    axes = _axes()
    axes.stairs(np.log1p(counts), fill=True, gid=name, clip_on=False)
    axes.set(xlim=(0, len(counts)), ylim=(0, np.log1p(counts.max())))
    return _svg(axes)


def curves(lines: Mapping[str, tuple[Array, Array]]) -> str:
    """Lines in the unit square, by the names that the style sheet knows them by."""
    axes = _axes()
    for name, (x, y) in lines.items():
        axes.plot(x, y, gid=name, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return _svg(axes)


def _axes() -> Axes:
    axes = Figure(figsize=(6, 6)).add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    return axes


def _svg(axes: Axes) -> str:
    """Stripped of colours and sizes, and with classes for ids, since a page holds several."""
    text = io.StringIO()
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(text, format="svg", transparent=True, bbox_inches=figure.bbox_inches)
    shapes = re.sub(r' style="[^"]*"', "", text.getvalue().partition("</defs>")[2]).replace(
        ' id="', ' class="'
    )
    return Markup('<svg viewBox="0 0 432 432" preserveAspectRatio="none" aria-hidden="true">' + shapes)
