"""When a flow started and how long it lasted, from whichever time fields its exporter sends."""

from typing import NamedTuple

import numpy as np

from sentinel_flows.columns import Array, first_known, known_if
from sentinel_flows.netflow.fields import Records
from sentinel_flows.netflow.templates import REVERSE

SECONDS, MILLISECONDS, MICROSECONDS, NANOSECONDS, BEFORE_EXPORT = 150, 152, 154, 156, 158
"""The start's fields. The end's follow them."""
START_UPTIME, END_UPTIME, BOOT_TIME, EVENT_TIME = 22, 21, 160, 323
DURATION_MS, DURATION_US = 161, 162
NTP_EPOCH = 2_208_988_800
UPTIME_WRAP = 2**32 / 1000
TOLERANCE = 60
"""Seconds by which two clocks may differ."""


class Sent(NamedTuple):
    """For each record, seconds since the epoch by its exporter's clock."""

    exported: Array
    boot: Array
    """NaN if it is not known."""


def start_and_duration(records: Records, sent: Sent) -> tuple[Array, Array]:
    start, end = moment(records, sent), moment(records, sent, end=True)
    end = np.fmax(end, moment(records, sent, end=True, side=REVERSE))
    start = np.fmin(start, moment(records, sent, side=REVERSE))
    duration = first_known(
        end - start,
        records.number(DURATION_MS) / 1e3,
        records.number(DURATION_US) / 1e6,
        _wrapped((records.number(END_UPTIME) - records.number(START_UPTIME)) / 1e3),
    )
    duration = known_if(duration > -1, np.maximum(duration, 0))
    end = first_known(end, records.filled(EVENT_TIME) / 1e3, sent.exported)
    return first_known(start, end - np.nan_to_num(duration)), duration


def moment(records: Records, sent: Sent, end: bool = False, side: int = 0) -> Array:
    """When one direction started or ended. NaN if the record does not say."""
    shift, uptime = side + end, side + (END_UPTIME if end else START_UPTIME)
    boot = first_known(records.filled(BOOT_TIME) / 1e3, sent.boot)
    since_boot = (records.filled(uptime) if side else records.number(uptime)) / 1e3
    return first_known(
        _ntp(records, NANOSECONDS + shift),
        _ntp(records, MICROSECONDS + shift),
        records.filled(MILLISECONDS + shift) / 1e3,
        sent.exported - records.number(BEFORE_EXPORT + shift) / 1e6,
        records.filled(SECONDS + shift),
        sent.exported - _wrapped(sent.exported - boot - since_boot),
    )


def _wrapped(seconds: Array) -> Array:
    """The time between two uptimes, whose counter starts again after 49 days."""
    return np.asarray((seconds + TOLERANCE) % UPTIME_WRAP - TOLERANCE)


def _ntp(records: Records, number: int) -> Array:
    if (field := records.bytes_of(number, 8, 8)) is None:
        return records.number()
    seconds, fraction = np.ascontiguousarray(field).view(">u4").astype(float).T
    return known_if(seconds > 0, (seconds - NTP_EPOCH) % 2**32 + fraction / 2**32)
