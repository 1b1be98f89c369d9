"""A login that works after guessing. It is a fact that needs no judgement, so it is a rule."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from sentinel import PAYLOAD, Detector, Evidence, Traits, Verdict

if TYPE_CHECKING:
    import pandas as pd


class BreakIn(Detector):
    name = "break-in"
    needs = ("guesses_before_login", "guessing_began")
    traits: ClassVar[Mapping[str, Traits]] = {
        "break-in": Traits(Verdict.MALICIOUS, blames="sender", rank=1, needs=(PAYLOAD,))
    }

    def detect(self, rows: pd.DataFrame) -> Iterator[Evidence]:
        guesses, began = (rows[name].to_numpy() for name in self.needs)
        for row in (guesses > 0).nonzero()[0].tolist():
            reason = f"logged in after {guesses[row]:,.0f} refused passwords"
            yield Evidence(
                row, "break-in", reason, Verdict.MALICIOUS, forgeable=False, failures_since=float(began[row])
            )
