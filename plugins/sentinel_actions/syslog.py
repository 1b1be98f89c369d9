"""EVE events over syslog."""

import os
import socket
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from logging.handlers import SysLogHandler
from typing import Any
from urllib.parse import urlsplit

from sentinel import SentinelError
from sentinel_actions.events import EventNotifier

LEVELS = {1: SysLogHandler.LOG_CRIT, 2: SysLogHandler.LOG_WARNING, 3: SysLogHandler.LOG_NOTICE}
TRANSPORTS = {"udp": socket.SOCK_DGRAM, "tcp": socket.SOCK_STREAM}
REFUSAL = 0.25
"""Seconds to wait for the ICMP error that says that nobody took a UDP datagram."""
BURST = 2.0
"""Seconds for which a collector that did not refuse is sent more without that wait."""


@dataclass
class Syslog(EventNotifier):
    """Sends each EVE event to the local syslog daemon or to a collector."""

    name = "syslog"
    address: str | None = None
    """A socket such as /dev/log, or udp://HOST:PORT or tcp://HOST:PORT."""
    facility: str = "daemon"
    """The syslog facility."""

    def __post_init__(self) -> None:
        self._remote: tuple[socket.SocketKind, str, int] | None = None
        self._udp: socket.socket | None = None
        self._tried = 0.0
        self._lost = 0

    @property
    def enabled(self) -> bool:
        return bool(self.address)

    def open(self) -> None:
        assert self.address
        if self.facility.lower() not in SysLogHandler.facility_names:
            known = ", ".join(SysLogHandler.facility_names)
            raise SentinelError(f'Bad setting "syslog.facility": choose from {known}.')
        if not self.address.startswith("/"):
            try:
                url = urlsplit(self.address)
                self._remote = TRANSPORTS[url.scheme], url.hostname or "", url.port or 514
            except (KeyError, ValueError) as error:
                raise SentinelError(
                    'Bad setting "syslog.address": write /dev/log, udp://HOST:PORT or tcp://HOST:PORT.'
                ) from error

    def write(self, line: bytes, severity: int) -> None:
        priority = SysLogHandler.facility_names[self.facility.lower()] * 8 + LEVELS[severity]
        if self._remote:  # RFC 5424
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            header = f"<{priority}>1 {now} {socket.gethostname()} sentinel {os.getpid()} - - "
        else:  # local daemons expect what the C library sends
            header = f"<{priority}>{time.asctime()[4:19]} sentinel[{os.getpid()}]: "
        message = header.encode() + line
        if self._udp and time.monotonic() - self._tried < BURST:
            try:
                self._udp.send(message)
            except OSError:  # an earlier event was refused, and this one has not left
                self._lost += 1
            else:
                return
        self._end_burst()
        self._deliver(message)
        self._report_lost()

    def close(self) -> None:
        self._end_burst()
        self._report_lost()

    def _end_burst(self) -> None:
        link, self._udp = self._udp, None
        if link:
            with link:
                try:
                    _raise_refusal(link)
                except OSError:
                    self._lost += 1

    def _report_lost(self) -> None:
        """A call that raises counts as one missed event, so this waits for a call that has not failed."""
        if self._lost:
            self._lost -= 1
            raise SentinelError(f"{self.address} refused an earlier event.")

    def _deliver(self, message: bytes) -> None:
        """To the first of the collector's addresses that takes it."""
        *others, last = self._targets()
        for target in others:
            with suppress(OSError):
                return self._send(message, *target)
        return self._send(message, *last)

    def _targets(self) -> list[tuple[socket.AddressFamily, socket.SocketKind, Any]]:
        if not self._remote:  # a daemon may listen on either kind
            return [(socket.AF_UNIX, kind, self.address) for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)]
        kind, host, port = self._remote
        return [(family, kind, target) for family, *_, target in socket.getaddrinfo(host, port, type=kind)]

    def _send(
        self, message: bytes, family: socket.AddressFamily, kind: socket.SocketKind, target: Any
    ) -> None:
        # Events are rare, and a kept TCP connection would swallow the first one after a collector's restart.
        with ExitStack() as stack:
            link = stack.enter_context(socket.socket(family, kind))
            link.settimeout(5)
            link.connect(target)
            link.sendall(message + b"\n" * (kind == socket.SOCK_STREAM))
            if self._remote and kind == socket.SOCK_DGRAM:
                _raise_refusal(link)
                self._udp, self._tried = link, time.monotonic()
                stack.pop_all()


def _raise_refusal(link: socket.socket) -> None:
    link.settimeout(REFUSAL)
    with suppress(TimeoutError):
        link.recv(1)
