import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sentinel
from tests.commands import run
from tests.report.browser import find, overflows, show, texts

HOSTILE = "<img src=x>$\\frac$"


def area(path):
    """Under a curve as it is drawn."""
    x, y = np.array(re.findall(r"[ML] (\S+) (\S+)", path.get_attribute("d")), float).T / 432
    return abs(np.trapezoid(1 - y, x))


def test_the_matrix_and_the_drawn_curves_agree_with_the_figures(browser):
    chance = np.random.default_rng(0)
    codes = chance.integers(2, size=900)
    rows = pd.DataFrame(chance.normal(5 + codes[:, None], 1, (900, 2)), columns=["a", "b"])
    rows["label"] = np.array(["normal", HOSTILE])[codes]
    rows[300:].to_csv("test.csv", index=False)
    sentinel.train(rows[:300].assign(label=rows["label"][:40]), learner="st").save("m.model")
    result = json.loads(run("evaluate", "m.model", "test.csv", "--report", "e.html", "--json").stdout)

    show(browser, Path("e.html"), width=360)
    assert texts(browser, ".matrix [scope=row]") == list(result["classes"]) and not overflows(browser)
    cells = [
        cell.get_attribute("textContent") for cell in browser.find_elements("css selector", ".matrix td")
    ]
    assert all(cell.startswith(str(n)) for cell, n in zip(cells, np.ravel(result["confusion"]), strict=True))
    panel = next(
        p for p in browser.find_elements("css selector", ".plots .panel") if texts(p, "h3") == [HOSTILE]
    )
    roc, precision = panel.find_elements("css selector", "figure")
    for side, figures in ("model", result), ("labels_only", result["labels_only"]):
        assert area(find(roc, f".{side} path")) == pytest.approx(figures["roc_auc"], abs=0.003)
        assert area(find(precision, f".{side} path")) == pytest.approx(
            figures["average_precision"], abs=0.003
        )
