"""EVE events over syslog."""

import os
import socket
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from logging.handlers import SysLogHandler
from urllib.parse import urlsplit

from sentinel import SentinelError
from sentinel_actions.events import EventNotifier

LEVELS = {1: SysLogHandler.LOG_CRIT, 2: SysLogHandler.LOG_WARNING, 3: SysLogHandler.LOG_NOTICE}
TRANSPORTS = {"udp": socket.SOCK_DGRAM, "tcp": socket.SOCK_STREAM}


@dataclass
class Syslog(EventNotifier):
    """Sends each EVE event to the local syslog daemon or to a collector."""

    name = "syslog"
    address: str | None = None
    """A socket such as /dev/log, or udp://HOST:PORT or tcp://HOST:PORT."""
    facility: str = "daemon"
    """The syslog facility."""
    _remote: tuple[socket.SocketKind, str, int] | None = field(init=False, default=None)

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
        family: socket.AddressFamily
        if self._remote:  # RFC 5424
            kind, host, port = self._remote
            family, _, _, _, target = socket.getaddrinfo(host, port, type=kind)[0]
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            header = f"<{priority}>1 {now} {socket.gethostname()} sentinel {os.getpid()} - - "
        else:  # local daemons expect what the C library sends
            family, kind = socket.AF_UNIX, socket.SOCK_DGRAM
            header = f"<{priority}>{time.asctime()[4:19]} sentinel[{os.getpid()}]: "
        # Events are rare, and a kept connection would swallow the first one after a collector's restart.
        with socket.socket(family, kind) as link:
            link.settimeout(5)
            link.connect(target if self._remote else str(self.address))
            link.sendall(header.encode() + line + b"\n" * (kind == socket.SOCK_STREAM))
