"""Messages to people, through Apprise."""

import logging
import re
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any, Literal

from sentinel import Decision, Incident, Notifier, SentinelError, Status, Verdict
from sentinel_actions.events import timestamp

log = logging.getLogger(__name__)

WINDOW = 60.0
PAUSES = (0, 1, 4)
"""Seconds before each attempt to send a message."""


@dataclass
class Notify(Notifier):
    """Sends alerts to mail, chat or a pager: any service that Apprise has a URL for."""

    name = "notify"
    urls: tuple[str, ...] = field(default=(), repr=False)
    """Apprise URLs."""
    threshold: Literal["suspicious", "malicious"] = "malicious"
    """The least verdict that is sent."""
    per_minute: int = 5
    """Messages a minute, and as many again on verified evidence. The rest are summed up in one."""
    clear_passwords: bool = False
    """Accept URLs that send their password to another host without encryption."""

    def __post_init__(self) -> None:
        if self.per_minute < 1:
            raise SentinelError('Bad setting "notify.per_minute": it must be at least 1.')
        self._services: list[Any] = []
        # Proven attacks and blocks have an allowance of their own, which forged scans cannot use up.
        self._sent = {proven: deque[float](maxlen=self.per_minute) for proven in (False, True)}
        self._held: Counter[str] = Counter()
        self._told_blocked: deque[str] = deque(maxlen=100)
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    @property
    def enabled(self) -> bool:
        return bool(self.urls)

    def open(self) -> None:
        import apprise

        # A URL holds a secret, and Apprise's own messages quote it. Ours give its number.
        logging.getLogger("apprise").disabled = True
        for position, url in enumerate(self.urls, 1):
            service = apprise.Apprise()
            if not service.add(url):
                raise SentinelError(
                    f'Bad setting "notify.urls": Apprise does not understand URL number {position}.'
                )
            if not self.clear_passwords and any(map(_exposes_password, service)):
                raise SentinelError(
                    f'Bad setting "notify.urls": URL number {position} would send its password unencrypted. '
                    "Use the scheme with TLS, such as mailtos:// or jsons://, without mode=insecure. "
                    "On a network that you trust, set notify.clear_passwords = true."
                )
            self._services.append(service)

    def on_incident(self, incident: Incident) -> None:
        if incident.stage == "ended" or not self._wanted(incident.verdict):
            return
        if incident.action.startswith("blocked"):
            self._told_blocked.append(incident.id)
        source = incident.node or f"{incident.sources:,} sources"
        target = f" to {incident.dst_ip}" if incident.dst_ip else ""
        same = incident.label.lower() == incident.verdict
        kind = incident.verdict if same else f"{incident.verdict} {incident.label}"
        self._offer(
            kind,
            f"{kind} from {source}{target}",
            [*incident.reasons, f"Action: {incident.action}", f"Incident {incident.id}"],
            incident.time,
            incident.verified,
        )

    def on_decision(self, decision: Decision) -> None:
        verdict = {Status.BLOCKED: Verdict.MALICIOUS, Status.WAITING: Verdict.SUSPICIOUS}.get(decision.status)
        if decision.incident and decision.incident in self._told_blocked:
            self._told_blocked.remove(decision.incident)
        elif verdict and self._wanted(verdict):
            until = timestamp(decision.expires_at) if decision.expires_at else "released"
            title = f"{decision.node} is {decision.status}"
            self._offer("block", title, [decision.reason, f"Until {until}"], decision.time, True)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if refused := self._send_summary(self._take_held()):
            raise SentinelError(_refusal(refused))

    def _wanted(self, verdict: Verdict) -> bool:
        return verdict in (Verdict.MALICIOUS, self.threshold)

    def _offer(self, kind: str, title: str, lines: list[str], when: float, proven: bool) -> None:
        with self._lock:
            now, sent = time.monotonic(), self._sent[proven]
            if len(sent) == self.per_minute and now - sent[0] < WINDOW:
                self._hold(Counter([kind]), sent[-1] + WINDOW - now)
                return
            sent.append(now)
        if refused := self._send(title, [*lines, timestamp(when)]):
            raise SentinelError(_refusal(refused))

    def _hold(self, kinds: Counter[str], seconds: float) -> None:
        """Keep these for a summary, due in so many seconds unless one is due already. Needs the lock."""
        if not self._held:
            self._timer = threading.Timer(seconds, self._summary_is_due)
            self._timer.daemon = True
            self._timer.start()
        self._held += kinds

    def _take_held(self) -> Counter[str]:
        with self._lock:
            held, self._held = self._held, Counter()
        return held

    def _summary_is_due(self) -> None:
        held = self._take_held()
        if refused := self._send_summary(held):
            log.warning("The summary of held-back messages failed: %s", _refusal(refused))
        if len(refused) == len(self._services):  # or those that work would get it again every minute
            with self._lock:
                self._hold(held, WINDOW)

    def _send_summary(self, held: Counter[str]) -> list[int]:
        lines = [f"{count:,} x {kind}" for kind, count in held.most_common(20)]
        return self._send(f"{held.total():,} more, held back by the rate limit", lines) if held else []

    def _send(self, title: str, lines: list[str]) -> list[int]:
        """Gives the numbers of the URLs that did not take the message. One that did is not asked again."""
        message = {"title": f"sentinel: {_inert(title)}", "body": "\n".join(map(_inert, lines))}
        waiting = dict(enumerate(self._services, 1))
        for pause in PAUSES:
            time.sleep(pause if waiting else 0)
            for number, service in list(waiting.items()):
                if service.notify(**message, notify_type="warning", body_format="text"):
                    del waiting[number]
        return list(waiting)


def _exposes_password(service: Any) -> bool:
    """A service with a single scheme chooses its own transport: the hosted ones always use HTTPS."""
    optional_tls = (
        service.protocol and service.secure_protocol and service.protocol != service.secure_protocol
    )
    clear = (optional_tls and not service.secure) or getattr(service, "secure_mode", None) == "insecure"
    if not (service.password and clear) or getattr(service, "mode", None) == "cloud":
        return False
    host = getattr(service, "smtp_host", None) or service.host or ""
    try:
        return not ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() != "localhost"


def _refusal(numbers: list[int]) -> str:
    return (
        f"URL number {', '.join(map(str, numbers))} refused a message, or was out of reach, "
        f"{len(PAUSES)} times. `apprise -vv -b test URL` shows why."
    )


def _inert(text: str) -> str:
    """Text from packets must not become a header, a link or a mention in someone's chat."""
    line = "".join(char if char.isprintable() else " " for char in text)
    return re.sub(r"(@|<|\]|:(?=//))", "\\1\N{ZERO WIDTH SPACE}", line)
