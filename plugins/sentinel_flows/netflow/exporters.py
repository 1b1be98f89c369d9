"""What is remembered of one observation domain of an exporter: its clock, and its count of what it sent."""

import logging
from datetime import UTC, datetime
from math import isnan, nan

from sentinel_flows.columns import EARLIEST, LATEST
from sentinel_flows.netflow.messages import IPFIX, V9, Message
from sentinel_flows.netflow.times import TOLERANCE

log = logging.getLogger(__name__)

LARGEST_GAP = 1 << 20
"""A sequence number further off than this is a restart."""
BOOT_JITTER = 2
YEAR = 365 * 86400


class Domain:
    def __init__(self, exporter: str) -> None:
        self.exporter = exporter
        self.boot = nan
        """When its uptime was 0, by its own clock."""
        self.correction = 0.0
        """Seconds to add to its times."""
        self.last_hash: int | None = None
        self._sequence: int | None = None
        self._count = self._missing = 0
        self._said: set[str] = set()

    def warn(self, text: str, *values: object) -> None:
        """Once for each kind of warning."""
        if text not in self._said:
            self._said.add(text)
            log.warning("%s " + text, self.exporter, *values)

    def note_sampling(self, rate: float) -> None:
        if rate > 1:
            self.warn(
                "samples 1 packet in %s. Most short connections are missing, and the others lack packets.",
                f"{rate:,.0f}",
            )

    def set_clock(self, message: Message, arrived: float | None, live: bool) -> None:
        if message.uptime is not None:
            # v9's export time is in whole seconds. Holding on to one estimate keeps flows in their order.
            boot = message.exported - message.uptime / 1000
            if isnan(self.boot) or abs(boot - self.boot) > BOOT_JITTER:
                self.boot = boot
        if arrived is None or not EARLIEST <= arrived < LATEST:
            return
        error = arrived - message.exported
        if abs(error) <= TOLERANCE:
            self.correction = 0
        elif abs(error - self.correction) > TOLERANCE:
            # A capture's own clock may be the wrong one, or the exports may have been replayed.
            wrong = live or message.exported < EARLIEST + 11 * YEAR or error < -YEAR
            self.correction = error if wrong else 0
            self.warn(
                "said that it was %s at %s. Check its clock. "
                + ("Its flows are moved to the time of arrival." if wrong else "Its flows keep its times."),
                _spelt(message.exported),
                _spelt(arrived),
            )

    def lost_before(self, message: Message, count: int | None) -> int:
        """By the sequence number: datagrams for v9, or else records. Below 0 when some came after all.

        `count` is the message's records, or None if a template is missing.
        """
        if count is None and message.version == IPFIX:
            self._sequence = None
            return 0
        last, before, count = self._sequence, self._count, count or 0
        step = 0 if last is None else (message.sequence - last + 2**31) % 2**32 - 2**31
        size = 1 if message.version == V9 else count
        if -LARGEST_GAP < step < 0 and size <= self._missing and -step <= 100 * size:
            self._missing -= size
            return -size
        self._sequence, self._count = message.sequence, count
        # Some IPFIX exporters count this message's records too.
        if not 0 < step < LARGEST_GAP or (message.version == IPFIX and step == count):
            self._missing *= step >= 0
            return 0
        lost = max(step - (1 if message.version == V9 else before), 0)
        self._missing += lost
        return lost


def _spelt(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
