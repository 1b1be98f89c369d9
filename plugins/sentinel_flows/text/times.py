"""The times that flow tools print."""

import logging
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.compute as pc

from sentinel import SentinelError
from sentinel_flows.columns import EARLIEST, LATEST, Array
from sentinel_flows.text.rows import Rows, by_value, floats, mask, only

log = logging.getLogger(__name__)

EPOCH = r"^\d{1,10}(\.\d+)?$"
PARTS = r"^(?P<minute>.*?\d:\d\d):(?P<second>[0-6]\d(?:\.\d+)?)(?P<rest>.*)$"
YEAR_FIRST = re.compile(r"^(\d{4})[-/](\d\d)[-/](\d\d)[ T.]")


class Clock:
    """Reads seconds since the epoch, dates with the year first, or dates in `pattern`."""

    def __init__(self, source: str, zone: str | None = None, pattern: str | None = None) -> None:
        try:
            self._zone = ZoneInfo(zone) if zone else None
        except (LookupError, ValueError, OSError) as error:
            raise SentinelError(
                f'Bad setting "{source}.timezone": write a name such as "UTC" or "Europe/Prague".'
            ) from error
        self._source, self._pattern, self._said = source, pattern, False
        for short, long in (".%f", ""), ("%T", "%H:%M:%S"), ("%D", "%m/%d/%y"), ("%F", "%Y-%m-%d"):
            self._pattern = self._pattern and self._pattern.replace(short, long)

    def read(self, rows: Rows, names: tuple[str, ...], advice: str = "") -> Array:
        text = rows.text(*names)
        times = floats(text, EPOCH)
        if (dated := np.isnan(times) & mask(text.is_valid())).any():
            # Python parses each distinct minute, with its zone, and the seconds are added to that.
            minute, second, rest = pc.extract_regex(only(text, dated), PARTS).flatten()
            minutes = by_value(pc.binary_join_element_wise(minute, rest, ":00"), self._parse)
            times = np.where(dated, minutes + floats(second, EPOCH), times)
        if rows.name(*names):
            rows.refuse(~((times >= EARLIEST) & (times < LATEST)), names, "a full date and time", advice)
        return times

    def _parse(self, text: str) -> float:
        if self._pattern:
            moment = datetime.strptime(text, self._pattern)
        else:
            moment = datetime.fromisoformat(YEAR_FIRST.sub(r"\1-\2-\3T", text))
        if not (moment.tzinfo or self._zone or self._said):
            self._said = True
            log.info(
                'These times name no zone, so they are read in this machine\'s (%s). To change it, set "%s".',
                moment.astimezone().tzname(),
                f"{self._source}.timezone",
            )
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).timestamp()
